#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/support/feeding.hpp"
#include "tests/support/process_data.hpp"

namespace millwatch::test {

using Events = std::vector<v1::Event>;

inline constexpr double kMinute = 1.0 / 1440;

inline Events faults_in(const Events& events, v1::Alarm::Transition transition = v1::Alarm::RAISED) {
  Events alarms = alarms_in(events, transition);
  std::erase_if(alarms, [](const v1::Event& event) { return event.alarm().kind() != v1::Alarm::FAULT; });
  return alarms;
}

inline std::vector<std::string> blamed(const Events& events) {
  std::vector<std::string> tags;
  for (const v1::Event& event : faults_in(events)) tags.push_back(event.alarm().causes(0).name());
  return tags;
}

/// Adds `size` for so many minutes.
inline void bump(History& history, const std::string& tag, double day, double minutes, double size) {
  history.alter(tag, [=](double now, double value) {
    return now > day - kMinute / 2 && now < day + (minutes - 0.5) * kMinute ? value + size : value;
  });
}

/// Between these times since 1970.
inline void add_error(DenseMessage& rows, const std::string& tag, Duration from, Duration to, double error) {
  alter(rows, tag, [&](TimePoint time, double value) {
    return time >= TimePoint{from} && time < TimePoint{to} ? value + error : value;
  });
}

class FaultsFixture : public DeviceTest {
 protected:
  Events run(const DenseMessage& rows, const std::vector<std::string>& settings = {}) {
    Rig rig(kernels(), settings);
    rig.feed(rows);
    return rig.events();
  }
  /// Learns from the first half.
  Events run_table(const Table& rows, std::vector<std::string> settings = {}) {
    settings.insert(settings.end(), {"stages=faults", fmt::format("window={}m", rows.rows() / 40 * 4),
                                     fmt::format("baseline={}m", rows.rows() / 40 * 20)});
    return run(rows_of(rows), settings);
  }
};

}  // namespace millwatch::test
