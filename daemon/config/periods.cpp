#include "daemon/config/periods.hpp"

#include <fmt/core.h>

#include "daemon/config/daemon_settings.hpp"
#include "daemon/files/local_clock.hpp"
#include "daemon/files/stamps.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

/// Throws what is wrong, to end a sentence. `clock` stands in where the stamp has none.
TimePoint time_of(const Settings& settings, const files::Stamp& stamp, Duration clock) {
  const std::string order = settings.text(kDateOrder);
  const auto day_first = stamp.midnight(files::DateOrder::kDayFirst);
  const auto month_first = stamp.midnight(files::DateOrder::kMonthFirst);
  if (order == "auto" && day_first && month_first && day_first != month_first) {
    throw InputError("may have the day or the month first; write dates as 2025-03-01, or set date_order");
  }
  const auto midnight = order == "month_first" || (order == "auto" && !day_first) ? month_first : day_first;
  if (!midnight) throw InputError("has a date that does not exist; write dates as 2025-03-01");
  const TimePoint face_value = *midnight + (stamp.clock_position > 0 ? stamp.clock : clock);
  if (stamp.offset) return face_value - *stamp.offset;
  return files::LocalClock(settings.text(kZone), false).to_utc(face_value, 0);
}

Period read_period(const Settings& settings, const Setting& setting, std::string_view text) try {
  for (const std::string_view joint : {" to ", "..", " - ", "/"}) {
    const std::size_t at = lower_case(text).find(joint);
    if (at == std::string::npos) continue;
    const auto first = files::parse_stamp(trim(text.substr(0, at)));
    const auto last = files::parse_stamp(trim(text.substr(at + joint.size())));
    if (!first || !last) continue;
    const Period period{time_of(settings, *first, {}), time_of(settings, *last, std::chrono::days{1})};
    if (period.end <= period.start) throw InputError("ends before it starts; give the earlier time first");
    return period;
  }
  // A lone date is not taken for a day, since [first, last] would then leave out only two days.
  throw InputError("is not two times with 'to' between them; use " + setting.expectation());
} catch (const InputError& error) {
  throw settings.error(setting, fmt::format("{} has '{}', which {}", setting.key, printable(text), error.what()));
}

}  // namespace

TimePoint read_time(const Settings& settings, std::string_view flag, std::string_view text) try {
  const auto stamp = files::parse_stamp(trim(text));
  if (!stamp) throw InputError("is no time; write it as '2025-03-27 06:00'");
  return time_of(settings, *stamp, {});
} catch (const InputError& error) {
  throw InputError(fmt::format("{} is '{}', which {}", flag, printable(text), error.what()));
}

void resolve_periods(Settings& settings) {
  for (const Setting* setting : settings.schema()) {
    if (setting->type != Setting::kPeriods || !settings.has(*setting)) continue;
    std::vector<Period> periods;
    for (const std::string& text : settings.list(*setting)) periods.push_back(read_period(settings, *setting, text));
    settings.set_periods(*setting, std::move(periods));
  }
}

}  // namespace millwatch
