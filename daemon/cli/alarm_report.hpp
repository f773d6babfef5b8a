#pragma once

#include <optional>

#include "millwatch/v1/control.pb.h"
#include "pipeline/core/time.hpp"

namespace millwatch::cli {

/// How one stream's alarms have served, by the measures of ISA-18.2: rates, floods, the most frequent and the
/// standing ones, and what engineers made of them. `last` cuts the period short.
std::vector<std::string> alarm_report(const v1::Status& status, const std::string& stream,
                                      const std::vector<v1::Event>& history, std::optional<Duration> last);

}  // namespace millwatch::cli
