#include "daemon/config/meters.hpp"

#include <date/tz.h>

#include "daemon/config/daemon_settings.hpp"
#include "daemon/files/local_clock.hpp"
#include "daemon/files/meters/holidays.hpp"
#include "pipeline/meters/meter_settings.hpp"

namespace millwatch {
namespace {

std::vector<double> changes_of(const date::time_zone& zone) {
  using std::chrono::seconds;
  std::vector<double> changes;
  for (auto time = floor<seconds>(kEarliestTime); time < floor<seconds>(kLatestTime);) {
    const date::sys_info period = zone.get_info(time);
    changes.push_back(to_seconds(time.time_since_epoch()));
    changes.push_back(to_seconds(period.offset));
    time = period.end;
  }
  return changes;
}

}  // namespace

void resolve_meters(Settings& settings) {
  if (settings.has(kBaselineFile)) {
    throw settings.error(kBaselineFile,
                         "meters learn no baseline; give the history as one more file to analyze, or send it");
  }
  if (const date::time_zone* zone = files::find_zone(settings.text(kZone)))
    settings.set_measured(kZone, changes_of(*zone));
  if (!settings.has(meters::kHolidays)) return;

  std::vector<double> days;
  try {
    const files::TableOptions options{.date_order = settings.text(kDateOrder), .encoding = settings.text(kEncoding)};
    for (const std::chrono::sys_days day : files::read_holidays(settings.text(meters::kHolidays), options))
      days.push_back(static_cast<double>(day.time_since_epoch().count()));
  } catch (const InputError& error) {
    throw settings.error(meters::kHolidays, std::string("holidays ") + error.what());
  }
  settings.set_measured(meters::kHolidays, std::move(days));
}

}  // namespace millwatch
