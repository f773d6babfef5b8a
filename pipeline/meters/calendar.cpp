#include "pipeline/meters/calendar.hpp"

#include <fmt/core.h>

#include "pipeline/core/zone.hpp"
#include "pipeline/meters/meter_settings.hpp"

namespace millwatch::meters {

std::string date_text(Day day) {
  const std::chrono::year_month_day date{std::chrono::sys_days{std::chrono::days{day}}};
  return fmt::format("{}-{:02}-{:02}", static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                     static_cast<unsigned>(date.day()));
}

Calendar::Calendar(const Settings& settings) {
  const std::vector<double> changes = settings.measured(kZone);
  for (std::size_t i = 0; i + 1 < changes.size(); i += 2)
    offsets_[i == 0 ? INT64_MIN : static_cast<Second>(changes[i])] = static_cast<Second>(changes[i + 1]);
  for (const double day : settings.measured(kHolidays)) holidays_.insert(static_cast<Day>(day));
}

Hour Calendar::start_of(Day day) const {
  Hour hour = 24 * day - floor_div(local(24 * day) - day * kDay, kHour);
  while (day_of(hour - 1) >= day) --hour;
  while (day_of(hour) < day) ++hour;
  return hour;
}

}  // namespace millwatch::meters
