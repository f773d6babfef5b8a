#include <fmt/format.h>

#include <cmath>

#include "daemon/cli/csv_file.hpp"
#include "daemon/cli/demo.hpp"
#include "daemon/cli/terminal.hpp"
#include "daemon/demo/campus.hpp"
#include "daemon/publish/meter_text.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::cli {
namespace {

using demo::Campus;

constexpr int kWeekHours = 7 * 24;
/// The weeks before this one pass at once.
constexpr int kFirstShown = 12;

/// One line for each incident.
std::vector<std::string> news_of(const std::vector<v1::Event>& raised) {
  std::vector<std::string> lines;
  for (auto first = raised.begin(); first != raised.end();) {
    const v1::Alarm& alarm = first->alarm();
    const auto next = std::find_if(first, raised.end(), [&](const v1::Event& event) {
      return event.alarm().incident() != alarm.incident() || event.alarm().kind() != alarm.kind();
    });
    lines.push_back(
        fmt::format("{}: {}{}", v1::Alarm::Kind_Name(alarm.kind()), alarm.message(),
                    next - first > 1 ? fmt::format(". So have {} more, in the same incident", next - first - 1) : ""));
    first = next;
  }
  return lines;
}

}  // namespace

StreamConfig campus_stream(const DemoOptions& /*options*/) { return Campus::stream(); }

void play_campus(const DemoOptions& options, Stage& stage) {
  const demo::CampusOptions site{.seed = options.seed};
  const Campus campus(site);
  stage.print_line(fmt::format("The {} meters of a simulated campus send half a year of hours.\n", site.buildings));

  std::vector<float> values;
  for (int week = 0; 7 * week < Campus::kDays; ++week) {
    const bool shown = week >= kFirstShown;
    if (!stage.wait(shown ? std::chrono::round<Duration>(std::chrono::hours{10} / options.speed) : Duration{})) return;
    const v1::Header header = campus.message(week * kWeekHours, kWeekHours, values);
    stage.send(header, std::as_bytes(std::span(values)));
    std::map<std::string, double> sums;
    std::vector<v1::Event> raised;
    for (const v1::Event& event : stage.news()) {
      sums[event.trend().name()] += event.trend().value();
      if (event.alarm().transition() == v1::Alarm::RAISED) raised.push_back(event);
    }
    if (!shown && raised.empty()) continue;
    stage.print_line(fmt::format("  week {:>2}  {:>4.0f} MWh, {:>5.0f} kWh in excess", week + 1, sums["energy"] / 1000,
                                 sums["excess"]));
    std::vector<std::string> news = news_of(raised);
    for (const Campus::Trouble& trouble : {Campus::kLeftOn, Campus::kStuck, Campus::kOutage, Campus::kChiller}) {
      if (trouble.first_day / 7 == week)
        news.insert(news.begin(), fmt::format("Now, unknown to millwatch, {} {}.",
                                              Campus::name_of(trouble.first_building), trouble.what));
    }
    if (!news.empty()) stage.print_line();
    for (const std::string& line : news) stage.print_wrapped("  " + line);
    if (!news.empty()) stage.print_line();
  }

  v1::ControlRequest request;
  v1::MeterRequest& worst = *request.mutable_meters();
  worst.set_stream(Campus::stream().name);
  worst.set_count(3);
  worst.set_ranked(true);
  worst.set_analytics(true);
  const v1::Fleet fleet = stage.control().ask(request).meters();
  stage.print_line("\nThe meters with the most excess use:");
  for (const std::string& line : ranking_lines(std::vector(fleet.meters().begin(), fleet.meters().end())))
    stage.print_line(line);
  stage.print_line(
      "\nTry your own readings next: millwatch analyze meters FILE --set zone=Europe/London --export results");
  stage.end_story();
  for (int hour = 24 * Campus::kDays; stage.wait(std::chrono::seconds{2}); ++hour) {
    const v1::Header header = campus.message(hour, 1, values);
    stage.send(header, std::as_bytes(std::span(values)));
  }
}

void export_campus(const DemoOptions& options) {
  const demo::CampusOptions site{.seed = options.seed};
  const Campus campus(site);
  std::string header = fmt::format("time,{}", Campus::kTemperature);
  for (int building = 0; building < site.buildings; ++building) header += fmt::format(",{}", Campus::name_of(building));
  CsvFile file(options.write_to, header);
  for (int hour = 0; hour < 24 * Campus::kDays; ++hour) {
    std::string row = fmt::format("{},{}", format_time(Campus::kStart + std::chrono::hours{hour}),
                                  Campus::temperature(hour, site.seed));
    for (int building = 0; building < site.buildings; ++building) {
      const float kwh = campus.reading(building, hour);
      row += std::isnan(kwh) ? "," : fmt::format(",{}", kwh);
    }
    file.add(row);
  }
  file.close();
  print_line(fmt::format("Wrote {} of {} to {}.", count_of(Campus::kDays, "day"), count_of(site.buildings, "meter"),
                         options.write_to));
}

}  // namespace millwatch::cli
