#include "daemon/cli/meter_tables.hpp"

#include <fmt/format.h>
#include <google/protobuf/util/time_util.h>

#include <cmath>

#include "daemon/files/folders.hpp"
#include "daemon/publish/meter_text.hpp"
#include "pipeline/core/event_log.hpp"
#include "pipeline/meters/meter_pipeline.hpp"

namespace millwatch::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::pair<std::string_view, std::string_view> kExported[] = {
    {"ranking",
     "rank,excess_kwh,excess_days,scored_days,metered_kwh,readings,estimated_readings,valid_hours,base_kw,heating_kw_"
     "per_c,"
     "cooling_kw_per_c,dissimilarity"},
    {"alarms", "kind,time,transition,kwh,incident,message"},
    {"histogram", "min,max,total,n0,n1,n2,n3,n4,n5,n6,n7,n8,n9"},
    {"top10", "rank,neighbour,cosine"},
    {"parx", "hour,a1,a2,a3,rmse,kept,rows"},
    {"parx_temp", "hour,a1,a2,a3,c,heat,cool,rmse,kept,rows"},
    {"percentiles", "bin,centre_c,n,p10,p90"},
    {"thermal_fits",
     "curve,c0,c1,c2,c3,cubic_sse,cubic_slope_cold,cubic_slope_hot,knot1_c,knot2_c,value_at_knot1,"
     "slope_cold,slope_mid,slope_hot,line_sse"}};

/// With its zone, or it would be read back in the stream's.
std::string time_cell(TimePoint time) {
  google::protobuf::Timestamp stamp;
  set_time(stamp, time);
  return google::protobuf::util::TimeUtil::ToString(stamp);
}

std::string score_cells(bool has, const v1::MeterDay::Score& score) {
  return has ? fmt::format("{:.7g},{:.7g},{:.7g}", score.value(), score.expected(), score.spread()) : ",,";
}

}  // namespace

MeterTables::MeterTables(const MeterOutputs& outputs, const std::vector<fs::path>& inputs) {
  std::vector<std::tuple<std::string_view, fs::path, std::string_view>> wanted;
  for (const auto& [table, header] : kExported) {
    if (!outputs.folder.empty())
      wanted.emplace_back(table, fs::path(outputs.folder) / fmt::format("{}.csv", table), header);
  }
  if (!outputs.hours.empty()) wanted.emplace_back("hours", outputs.hours, "time,kwh");
  if (!outputs.days.empty())
    wanted.emplace_back("days", outputs.days, "date,day,day_expected,day_spread,night,night_expected,night_spread");

  std::vector<fs::path> written;
  for (const auto& [table, file, header] : wanted) {
    written.push_back(file);
    if (std::ranges::any_of(inputs, [&](const fs::path& input) { return files::is_within(file, input); }))
      throw InputError(
          fmt::format("{} would be written among the files that are read; name another place", file.string()));
  }
  files::expect_distinct(written);
  std::error_code reported_on_opening;
  if (!outputs.folder.empty()) fs::create_directories(outputs.folder, reported_on_opening);
  for (const auto& [table, file, header] : wanted) tables_.try_emplace(table, file, fmt::format("meter,{}", header));
}

void MeterTables::add_row(std::string_view table, const std::string& meter, std::string_view cells) {
  if (const auto found = tables_.find(table); found != tables_.end())
    found->second.add(fmt::format("{},{}", csv_text(meter), cells));
}

void MeterTables::add(const v1::Event& event) {
  if (const v1::MeterDay& day = event.meter_day(); event.has_meter_day()) {
    add_row("days", day.meter(),
            fmt::format("{},{},{}", day.date(), score_cells(day.has_day(), day.day()),
                        score_cells(day.has_night(), day.night())));
  }
  if (const v1::Alarm& alarm = event.alarm(); event.has_alarm()) {
    const bool has_kwh =
        alarm.transition() == v1::Alarm::RAISED && !alarm.causes().empty() && alarm.causes(0).has_change();
    add_row("alarms", alarm.subject(),
            fmt::format("{},{},{},{},{},{}", v1::Alarm::Kind_Name(alarm.kind()), time_cell(time_of(event.time())),
                        v1::Alarm::Transition_Name(alarm.transition()),
                        has_kwh ? fmt::format("{:.3f}", alarm.causes(0).change()) : "", csv_text(alarm.incident()),
                        csv_text(alarm.message())));
  }
}

void MeterTables::add(const v1::Meter& meter) {
  const std::string& name = meter.name();
  for (int i = 0; i < meter.hours_kwh_size(); ++i) {
    const float kwh = meter.hours_kwh(i);
    add_row("hours", name,
            fmt::format("{},{}", time_cell(time_of(meter.first_hour()) + std::chrono::hours{i}),
                        std::isnan(kwh) ? "" : fmt::format("{:.7g}", kwh)));
  }
  if (!tables_.contains("ranking")) return;

  const auto shape = load_shape(meter);
  add_row("ranking", name,
          fmt::format("{},{},{},{},{:.3f},{},{},{},{},{}", ++rank_,
                      meter.has_last_day() ? fmt::format("{:.3f}", meter.excess_kwh()) : "", meter.excess_days(),
                      meter.scored_days(), meter.metered_kwh(), meter.readings(), meter.estimated_readings(),
                      meter.valid_hours(),
                      shape ? fmt::format("{:.6g},{:.6g},{:.6g}", shape->base, shape->heating, shape->cooling) : ",,",
                      meter.has_dissimilarity() ? fmt::format("{:.6g}", meter.dissimilarity()) : ""));
  if (const v1::Meter::Histogram& histogram = meter.histogram(); meter.has_histogram()) {
    add_row("histogram", name,
            fmt::format("{},{},{:.9g},{}", histogram.min(), histogram.max(), histogram.total(),
                        fmt::join(histogram.counts(), ",")));
  }
  for (int rank = 0; const v1::Meter::Peer& peer : meter.peers())
    add_row("top10", name, fmt::format("{},{},{:.7f}", ++rank, csv_text(peer.name()), peer.cosine()));
  for (const auto& [table, models] : {std::pair("parx", &meter.parx()), {"parx_temp", &meter.parx_temp()}}) {
    for (const v1::Meter::Parx& model : *models) {
      add_row(table, name,
              fmt::format("{},{},{},{},{}", model.hour(), fmt::join(model.coefficients(), ","), model.rmse(),
                          model.kept(), model.rows()));
    }
  }
  add_thermal(meter);
}

void MeterTables::add_thermal(const v1::Meter& meter) {
  for (const v1::Meter::Bin& bin : meter.percentiles())
    add_row("percentiles", meter.name(),
            fmt::format("{},{},{},{},{}", bin.bin(), bin.centre_c(), bin.hours(), bin.p10(), bin.p90()));
  for (const auto& [name, curve] : {std::pair("p10", &meter.p10()), {"p90", &meter.p90()}}) {
    if (!curve->has_cubic()) continue;
    const v1::Meter::Cubic& cubic = curve->cubic();
    const v1::Meter::Lines& lines = curve->lines();
    const std::array line_figures{lines.knot1_c(),    lines.knot2_c(),   lines.value_at_knot1(),
                                  lines.slope_cold(), lines.slope_mid(), lines.slope_hot(),
                                  lines.sse()};
    add_row("thermal_fits", meter.name(),
            fmt::format("{},{:.9g},{:.9g},{:.9g},{:.9g},{}", name, fmt::join(cubic.coefficients(), ","), cubic.sse(),
                        cubic.slope_cold(), cubic.slope_hot(),
                        curve->has_lines() ? fmt::format("{:.9g}", fmt::join(line_figures, ",")) : ",,,,,,"));
  }
}

void MeterTables::close() {
  for (auto& [name, table] : tables_) table.close();
}

void read_fleet(v1::MeterRequest request, std::uint32_t most,
                const std::function<v1::Fleet(const v1::MeterRequest&)>& ask,
                const std::function<void(const v1::Fleet&)>& take) {
  request.set_ranked(true);
  do {
    request.set_count(std::min(most - request.skip(), meters::kMostDescribed));
    const v1::Fleet fleet = ask(request);
    take(fleet);
    request.set_skip(request.skip() + request.count());
    most = std::min(most, fleet.size());
  } while (request.skip() < most);
}

}  // namespace millwatch::cli
