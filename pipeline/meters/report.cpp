#include "pipeline/meters/report.hpp"

#include "pipeline/core/event_log.hpp"
#include "pipeline/meters/day_scorer.hpp"

namespace millwatch::meters {
namespace {

void describe(const Cubic& cubic, v1::Meter::Cubic& out) {
  out.mutable_coefficients()->Assign(std::begin(cubic.coefficients), std::end(cubic.coefficients));
  out.set_sse(cubic.sse);
  out.set_slope_cold(cubic.slope_cold);
  out.set_slope_hot(cubic.slope_hot);
}

void describe(const ThreeLines& lines, v1::Meter::Lines& out) {
  out.set_knot1_c(lines.knot1);
  out.set_knot2_c(lines.knot2);
  out.set_value_at_knot1(lines.value_at_knot1);
  out.set_slope_cold(lines.slope_cold);
  out.set_slope_mid(lines.slope_mid);
  out.set_slope_hot(lines.slope_hot);
  out.set_sse(lines.sse);
}

/// Its place among the hours.
std::optional<std::ptrdiff_t> odd_hour(std::span<const float> hours) {
  const auto size_of = [](float kwh) { return std::isnan(kwh) ? 0 : std::abs(kwh); };
  std::vector<float> days((hours.size() + 23) / 24);
  for (std::size_t hour = 0; hour < hours.size(); ++hour) days[hour / 24] += size_of(hours[hour]);
  if (days.empty() || std::ranges::max(days) <= odd_above(days)) return std::nullopt;
  return std::ranges::max_element(hours, {}, size_of) - hours.begin();
}

}  // namespace

void describe(const Account& account, Hour start, Hour end, bool with_hours, v1::Meter& meter) {
  const Account::Totals totals = account.totals(start * kHour);
  meter.set_name(account.name);
  meter.set_readings(totals.readings);
  meter.set_estimated_readings(totals.estimated);
  meter.set_metered_kwh(totals.kwh);

  std::vector<float> hours(end - start);
  account.hours(start, hours);
  const auto is_valid = [](float kwh) { return !std::isnan(kwh); };
  meter.set_valid_hours(std::ranges::count_if(hours, is_valid));
  if (const auto odd = odd_hour(hours)) set_time(*meter.mutable_odd_hour(), time_of_hour(start + *odd));
  if (!with_hours || meter.valid_hours() == 0) return;
  const auto first = std::ranges::find_if(hours, is_valid);
  set_time(*meter.mutable_first_hour(), time_of_hour(start + (first - hours.begin())));
  meter.mutable_hours_kwh()->Assign(first, std::find_if(hours.rbegin(), hours.rend(), is_valid).base());
}

void describe(const Histogram& histogram, v1::Meter& meter) {
  if (meter.valid_hours() == 0) return;
  v1::Meter::Histogram& out = *meter.mutable_histogram();
  out.set_min(histogram.min);
  out.set_max(histogram.max);
  out.set_total(histogram.total);
  out.mutable_counts()->Assign(std::begin(histogram.counts), std::end(histogram.counts));
}

void describe(std::span<const ParxFit> fits, int columns, google::protobuf::RepeatedPtrField<v1::Meter::Parx>& out) {
  for (int hour = 0; hour < kDayHours; ++hour) {
    const ParxFit& fit = fits[hour];
    if (fit.rows == 0) continue;
    v1::Meter::Parx& model = *out.Add();
    model.set_hour(hour);
    model.mutable_coefficients()->Assign(fit.coefficients, fit.coefficients + columns);
    model.set_rmse(fit.rmse);
    model.set_kept(fit.kept);
    model.set_rows(fit.rows);
  }
}

void describe(const Thermal& thermal, v1::Meter& meter) {
  for (int bin = 0; bin < kTemperatureBins; ++bin) {
    if (thermal.hours[bin] == 0) continue;
    v1::Meter::Bin& out = *meter.add_percentiles();
    out.set_bin(bin);
    out.set_centre_c(centre_of(bin));
    out.set_hours(thermal.hours[bin]);
    out.set_p10(thermal.percentiles[0][bin]);
    out.set_p90(thermal.percentiles[1][bin]);
  }
  for (int which = 0; which < kCurves && meter.percentiles_size() >= Thermal::kLeastForCubic; ++which) {
    v1::Meter::Curve& curve = which == 0 ? *meter.mutable_p10() : *meter.mutable_p90();
    describe(thermal.cubics[which], *curve.mutable_cubic());
    if (meter.percentiles_size() >= Thermal::kLeastForLines) describe(thermal.lines[which], *curve.mutable_lines());
  }
}

void describe(const Peers& nearest, const Ledger& ledger, v1::Meter& meter) {
  for (const Peer& peer : nearest.peers) {
    if (peer.row < 0) break;
    v1::Meter::Peer& out = *meter.add_peers();
    out.set_name(ledger[peer.row].name);
    out.set_cosine(peer.cosine);
  }
}

}  // namespace millwatch::meters
