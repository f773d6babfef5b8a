#include "pipeline/alarms/alarm_verbs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pipeline/core/event_log.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch {

using v1::Action;
using v1::Alarm;

Alarm after_verb(Alarm alarm, const v1::Command& command, const AlarmRules& rules, TimePoint now) {
  const auto expect = [&](std::string_view done, std::initializer_list<Alarm::State> states) {
    if (std::ranges::count(states, alarm.state()) > 0) return;
    if (state_text(alarm) == done) throw InputError(fmt::format("{} is already {}", alarm.id(), done));
    throw InputError(fmt::format("{} is {}, so it cannot be {}", alarm.id(), state_text(alarm), done));
  };
  const Action::Verb verb = command.action().verb();
  if ((verb == Action::SHELVE || verb == Action::TAKE_OUT_OF_SERVICE) && trim(command.action().why()).empty()) {
    throw InputError("keeping an alarm quiet takes a reason; give one in why, or with --why");
  }
  const Alarm::State back = alarm.active() ? Alarm::UNACKNOWLEDGED : Alarm::NORMAL;
  const auto in_service = {Alarm::UNACKNOWLEDGED, Alarm::ACKNOWLEDGED, Alarm::RETURNED_UNACKNOWLEDGED, Alarm::SHELVED};
  switch (verb) {
    case Action::ACK:
      expect("acknowledged", {Alarm::UNACKNOWLEDGED, Alarm::RETURNED_UNACKNOWLEDGED});
      alarm.set_state(alarm.active() ? Alarm::ACKNOWLEDGED : Alarm::NORMAL);
      break;
    case Action::SHELVE:
      expect("shelved", in_service);
      // In seconds first, as any number may come.
      if (command.until().seconds() < 0 || command.until().seconds() > to_ns(kLatestTime) / std::nano::den ||
          time_of(command.until()) <= now || time_of(command.until()) - now > rules.max_shelve) {
        throw InputError(
            fmt::format("a shelve must end after now, and within max_shelve ({}); take the alarm out "
                        "of service if it has no end",
                        format_duration(rules.max_shelve)));
      }
      alarm.set_state(Alarm::SHELVED);
      set_time(*alarm.mutable_shelved_until(), time_of(command.until()));
      return alarm;
    case Action::UNSHELVE:
      expect("unshelved", {Alarm::SHELVED});
      alarm.set_state(back);
      break;
    case Action::TAKE_OUT_OF_SERVICE:
      expect("taken out of service", in_service);
      alarm.set_state(Alarm::OUT_OF_SERVICE);
      break;
    case Action::RETURN_TO_SERVICE:
      expect("returned to service", {Alarm::OUT_OF_SERVICE});
      alarm.set_state(back);
      break;
    default:
      throw InputError("the command has no verb that an alarm takes");
  }
  alarm.clear_shelved_until();
  return alarm;
}

bool waits_for_ack(const Alarm& alarm) {
  return alarm.state() == Alarm::UNACKNOWLEDGED || alarm.state() == Alarm::RETURNED_UNACKNOWLEDGED;
}

std::string state_text(const Alarm& alarm) {
  switch (alarm.state()) {
    case Alarm::RETURNED_UNACKNOWLEDGED:
      return "returned, unacknowledged";
    case Alarm::NORMAL:
      return "back to normal";
    case Alarm::SHELVED:
      return "shelved until " + format_time(std::chrono::floor<std::chrono::seconds>(time_of(alarm.shelved_until())));
    case Alarm::OUT_OF_SERVICE:
      return "out of service";
    case Alarm::SHADOW:
      return "in shadow";
    default:
      return lower_case(Alarm::State_Name(alarm.state()));
  }
}

}  // namespace millwatch
