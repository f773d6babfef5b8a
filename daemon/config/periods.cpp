#include "daemon/config/periods.hpp"

#include <fmt/core.h>

#include "daemon/config/daemon_settings.hpp"
#include "daemon/files/local_clock.hpp"
#include "daemon/files/stamps.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

class PeriodReader {
 public:
  PeriodReader(const Settings& settings, const Setting& setting, std::string_view text)
      : settings_(settings), setting_(setting), text_(text) {}

  Period read() const {
    for (const std::string_view joint : {" to ", "..", " - ", "/"}) {
      const std::size_t at = lower_case(text_).find(joint);
      if (at == std::string::npos) continue;
      const auto first = files::parse_stamp(trim(text_.substr(0, at)));
      const auto last = files::parse_stamp(trim(text_.substr(at + joint.size())));
      if (!first || !last) continue;
      const Period period{time_of(*first, {}), time_of(*last, std::chrono::days{1})};
      if (period.end <= period.start) refuse("ends before it starts; give the earlier time first");
      return period;
    }
    // A lone date is not taken for a day, since [first, last] would then leave out only two days.
    refuse("is not two times with 'to' between them; use " + setting_.expectation());
  }

 private:
  /// `clock` stands in where the stamp has none.
  TimePoint time_of(const files::Stamp& stamp, Duration clock) const {
    const std::string order = settings_.text(kDateOrder);
    const auto day_first = stamp.midnight(files::DateOrder::kDayFirst);
    const auto month_first = stamp.midnight(files::DateOrder::kMonthFirst);
    if (order == "auto" && day_first && month_first && day_first != month_first) {
      refuse("may have the day or the month first; write dates as 2025-03-01, or set date_order");
    }
    const auto midnight = order == "month_first" || (order == "auto" && !day_first) ? month_first : day_first;
    if (!midnight) refuse("has a date that does not exist; write dates as 2025-03-01");
    const TimePoint face_value = *midnight + (stamp.clock_position > 0 ? stamp.clock : clock);
    if (stamp.offset) return face_value - *stamp.offset;
    return files::LocalClock(settings_.text(kZone), false).to_utc(face_value, 0);
  }

  [[noreturn]] void refuse(std::string_view problem) const {
    throw settings_.error(setting_, fmt::format("{} has '{}', which {}", setting_.key, printable(text_), problem));
  }

  const Settings& settings_;
  const Setting& setting_;
  std::string_view text_;
};

}  // namespace

void resolve_periods(Settings& settings) {
  for (const Setting* setting : settings.schema()) {
    if (setting->type != Setting::kPeriods || !settings.has(*setting)) continue;
    std::vector<Period> periods;
    for (const std::string& text : settings.list(*setting))
      periods.push_back(PeriodReader(settings, *setting, text).read());
    settings.set_periods(*setting, std::move(periods));
  }
}

}  // namespace millwatch
