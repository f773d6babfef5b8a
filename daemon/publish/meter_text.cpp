#include "daemon/publish/meter_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "pipeline/core/event_log.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

std::string score_text(const v1::MeterDay::Score& score) {
  return fmt::format("{} where {} was expected (spread {})", rough_amount(score.value(), "kW"),
                     rough_amount(score.expected()), rough_amount(score.spread()));
}

std::string parx_text(const google::protobuf::RepeatedPtrField<v1::Meter::Parx>& models) {
  double squares = 0;
  double rows = 0;
  for (const v1::Meter::Parx& model : models) {
    squares += std::pow(model.rmse(), 2) * model.rows();
    rows += model.rows();
  }
  return rough_amount(std::sqrt(squares / rows), "kWh");
}

}  // namespace

std::optional<LoadShape> load_shape(const v1::Meter& meter) {
  if (!meter.p10().has_lines() || meter.percentiles().empty()) return std::nullopt;
  const v1::Meter::Lines& low = meter.p10().lines();
  const double at_knot2 = low.value_at_knot1() + low.slope_mid() * (low.knot2_c() - low.knot1_c());
  const double base =
      std::min({low.value_at_knot1(), at_knot2,
                low.value_at_knot1() + low.slope_cold() * (meter.percentiles(0).centre_c() - low.knot1_c()),
                at_knot2 + low.slope_hot() * (meter.percentiles().rbegin()->centre_c() - low.knot2_c())});
  // A line may dip below all that it was fitted to.
  const float least = std::ranges::min_element(meter.percentiles(), {}, &v1::Meter::Bin::p10)->p10();
  return LoadShape{std::max<double>(base, least), 0 - low.slope_cold(), low.slope_hot()};
}

std::vector<std::string> describe_meter(const v1::Meter& meter) {
  std::vector<std::string> lines{
      fmt::format("{}: {} in {}{}, which make {}.", meter.name(), rough_amount(meter.metered_kwh(), "kWh"),
                  count_of(meter.readings(), "reading"),
                  meter.estimated_readings() > 0 ? fmt::format(" ({} estimated)", meter.estimated_readings()) : "",
                  count_of(meter.valid_hours(), "valid hour"))};
  if (meter.has_odd_hour())
    lines.push_back("Far beyond its other hours, and perhaps a placeholder: " + format_time(time_of(meter.odd_hour())) +
                    ".");
  if (meter.has_last_day()) {
    lines.push_back(meter.excess_days() == 0
                        ? "No excess use."
                        : fmt::format("Excess use: {} on {}.", rough_amount(meter.excess_kwh(), "kWh"),
                                      count_of(meter.excess_days(), "day")));
    lines.push_back("Last scored: " + meter_day_text(meter.last_day()) + ".");
  } else {
    lines.emplace_back("No day has been scored.");
  }
  if (const v1::Meter::Histogram& histogram = meter.histogram(); meter.has_histogram()) {
    lines.push_back(fmt::format("Its hours run from {} to {}; in each tenth of that range are {}.",
                                rough_amount(histogram.min()), rough_amount(histogram.max(), "kWh"),
                                fmt::join(histogram.counts(), ", ")));
  }
  if (const auto shape = load_shape(meter)) {
    lines.push_back(fmt::format(
        "Base load {}. Each degree colder adds {} below {:.0f} °C, and each degree warmer {} above {:.0f} °C.",
        rough_amount(shape->base, "kW"), rough_amount(shape->heating, "kW"), meter.p10().lines().knot1_c(),
        rough_amount(shape->cooling, "kW"), meter.p10().lines().knot2_c()));
  }
  if (!meter.parx().empty()) {
    lines.push_back(
        fmt::format("The last three hours predict the next to within {}{}.", parx_text(meter.parx()),
                    meter.parx_temp().empty() ? "" : ", or " + parx_text(meter.parx_temp()) + " with the temperature"));
  }
  std::vector<std::string> peers;
  for (const v1::Meter::Peer& peer : meter.peers())
    peers.push_back(fmt::format("{} ({:.4f})", peer.name(), peer.cosine()));
  if (!peers.empty()) lines.push_back(fmt::format("Nearest by cosine: {}.", fmt::join(peers, ", ")));
  if (meter.has_dissimilarity())
    lines.push_back(fmt::format("Dissimilarity from its usual peers in the last week: {:.3g}.", meter.dissimilarity()));
  return lines;
}

std::string meter_day_text(const v1::MeterDay& day) {
  return fmt::format("{} on {}{}{}", day.meter(), day.date(), day.has_day() ? ", day " + score_text(day.day()) : "",
                     day.has_night() ? ", night " + score_text(day.night()) : "");
}

std::vector<std::string> ranking_lines(std::span<const v1::Meter> meters) {
  std::size_t width = 5;
  for (const v1::Meter& meter : meters) width = std::max(width, meter.name().size());
  const bool shapes = std::ranges::any_of(meters, [](const v1::Meter& meter) { return load_shape(meter).has_value(); });
  std::vector<std::string> lines{
      fmt::format("  {:<{}}  excess kWh  of use  on days  of scored     use kWh  valid hours{}", "meter", width,
                  shapes ? "  base kW  heating kW/°C  cooling kW/°C" : "")};
  for (const v1::Meter& meter : meters) {
    const bool scored = meter.has_last_day();
    lines.push_back(fmt::format(
        "  {:<{}}  {:>10}  {:>6}  {:>7}  {:>9}  {:>10}  {:>11}", meter.name(), width,
        scored ? rough_amount(meter.excess_kwh()) : "-",
        scored && meter.metered_kwh() > 0 ? fmt::format("{:.1f}%", 100 * meter.excess_kwh() / meter.metered_kwh())
                                          : "-",
        meter.excess_days(), meter.scored_days(), rough_amount(meter.metered_kwh()), meter.valid_hours()));
    if (const auto shape = load_shape(meter))
      lines.back() +=
          fmt::format("  {:>7}  {:>13.3f}  {:>13.3f}", rough_amount(shape->base), shape->heating, shape->cooling);
  }
  return lines;
}

}  // namespace millwatch
