#pragma once

#include "millwatch/v1/commands.pb.h"
#include "pipeline/alarms/alarm_rules.hpp"

namespace millwatch {

/// The alarm in the state that an operator's command puts it in. Throws InputError if that cannot be done.
v1::Alarm after_verb(v1::Alarm alarm, const v1::Command& command, const AlarmRules& rules, TimePoint now);

/// "acknowledged", "shelved until 2025-03-27 06:00 UTC".
std::string state_text(const v1::Alarm& alarm);

bool waits_for_ack(const v1::Alarm& alarm);

}  // namespace millwatch
