#pragma once

#include <gtest/gtest.h>

#include "daemon/demo/campus.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/meters.hpp"

namespace millwatch::test {

/// About 10 kWh an hour, and never the same twice in a row.
inline double steady(int hour) { return 10 + 0.1 * (hour * 7 % 5 - 2); }
/// Twice that, for three days from 17 February.
inline double wasteful(int hour) { return steady(hour) * (hour / 24 >= 42 && hour / 24 < 45 ? 2 : 1); }

class MeterAlarms : public testing::Test {
 protected:
  void open(const std::vector<std::string>& assignments) { rig.emplace(meter_config(assignments), *kernels); }
  /// Goes on with other settings.
  void reload(const std::vector<std::string>& assignments) {
    Rig saved(meter_config(assignments), *kernels);
    saved.resume_from(*rig);
    open(assignments);
    rig->resume_from(saved);
  }
  void send(const std::string& meter, int first, int end, const std::function<double(int)>& value = steady) {
    MeterSamples().add_hours(meter, first, end, value).push_to(*rig);
    rig->flush();
  }
  std::vector<std::string> alarms() const { return meter_alarms(rig->events()); }
  /// The clock, so long after the start of the readings.
  void tick(Duration uptime) {
    rig->stream().tick({demo::Campus::kStart + uptime, uptime});
    rig->push(Message{v1::Header(), {}});
  }

  std::unique_ptr<Kernels> kernels = cpu_backend()->open();
  std::optional<Rig> rig{std::in_place, meter_config(), *kernels};
};

}  // namespace millwatch::test
