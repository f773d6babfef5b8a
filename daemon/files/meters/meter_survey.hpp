#pragma once

#include <cstdint>
#include <string>

#include "pipeline/core/time.hpp"

namespace millwatch::files {

/// Of what is sent, once the series that are no meters have been left out.
struct MeterSurvey {
  std::size_t meters = 0;
  /// Of the meters, without the missing ones.
  std::uint64_t readings = 0;
  /// The start of the first interval, and of the last.
  TimePoint first;
  TimePoint last;
  /// The name under which the outdoor temperature is sent, or "".
  std::string temperature;
  /// Such as "energy in kWh, 30m intervals, start stamps".
  std::string meaning;
};

}  // namespace millwatch::files
