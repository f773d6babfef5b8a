#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/support/environment.hpp"
#include "tests/support/rig.hpp"

namespace millwatch::test {
namespace {

using demo::Fault;

constexpr int kSeeds = 30;

/// Whether it came after the fault began, and names the guilty tag first.
bool blames_the_fault(const v1::Event& event, const History& history) {
  return time_of(event.time()) > history.fault_start && !event.alarm().causes().empty() &&
         event.alarm().causes(0).name() == history.plant.guilty_tag();
}

class SimulatedPlant : public DeviceTest {
 protected:
  struct Tally {
    int runs_with_alarms = 0;
    /// Runs with the right alarm after the fault began, and those in which it was the very first.
    int found = 0;
    int first = 0;
    int right_kind = 0;
  };

  Tally study(Fault fault, v1::Alarm::Kind kind = v1::Alarm::KIND_UNSPECIFIED) {
    Tally tally;
    for (std::uint64_t seed = 1; seed <= kSeeds; ++seed) {
      const History history({.seed = seed, .fault = fault});
      Rig rig(kernels(), {"stages=drift"});
      rig.feed(history.rows);
      const std::vector<v1::Event> alarms = alarms_in(rig.events());
      const auto right = std::ranges::find_if(alarms, [&](const v1::Event& event) {
        const bool is_new = event.alarm().kind() == v1::Alarm::NEW_STATE;
        if (fault != Fault::kNewState) return !is_new && blames_the_fault(event, history);
        return is_new && time_of(event.time()) > history.fault_start && !event.alarm().causes().empty();
      });
      tally.runs_with_alarms += alarms.empty() ? 0 : 1;
      if (right == alarms.end()) continue;
      ++tally.found;
      tally.first += right == alarms.begin() ? 1 : 0;
      tally.right_kind += right->alarm().kind() == kind ? 1 : 0;
    }
    return tally;
  }

  void expect_found(Fault fault, v1::Alarm::Kind kind) {
    const Tally tally = study(fault, kind);
    fmt::print("found {}, first {}, of the right kind {}\n", tally.found, tally.first, tally.right_kind);
    EXPECT_GE(tally.found, 29);
    EXPECT_GE(tally.first, 0.95 * kSeeds);
    EXPECT_GE(tally.right_kind, 0.8 * kSeeds);
  }
};
ON_EACH_DEVICE(SimulatedPlant);

TEST_P(SimulatedPlant, StaysQuietWhenHealthy) { EXPECT_LE(study(Fault::kNone).runs_with_alarms, 1); }
TEST_P(SimulatedPlant, StaysQuietWhenTheMixOfStatesChanges) { EXPECT_LE(study(Fault::kMix).runs_with_alarms, 1); }
TEST_P(SimulatedPlant, FindsASlowDrift) { expect_found(Fault::kDrift, v1::Alarm::GRADUAL_DRIFT); }
TEST_P(SimulatedPlant, FindsADriftInOneState) { expect_found(Fault::kStateDrift, v1::Alarm::GRADUAL_DRIFT); }
TEST_P(SimulatedPlant, FindsAStep) { expect_found(Fault::kStep, v1::Alarm::ABRUPT_CHANGE); }
TEST_P(SimulatedPlant, FindsANewState) { expect_found(Fault::kNewState, v1::Alarm::NEW_STATE); }

/// Each run judges 30 days, with both stages.
TEST_P(SimulatedPlant, RaisesNoFaultThroughItsRampsAndDropouts) {
  for (const Fault fault : {Fault::kNone, Fault::kMix}) {
    std::ptrdiff_t faults = 0;
    for (std::uint64_t seed = 1; seed <= kSeeds; ++seed) {
      Rig rig(kernels());
      rig.feed(History({.seed = seed, .fault = fault}, 44).rows);
      faults += std::ranges::count(alarms_in(rig.events()), v1::Alarm::FAULT,
                                   [](const v1::Event& event) { return event.alarm().kind(); });
    }
    fmt::print("{} in {} runs\n", faults, kSeeds);
    EXPECT_LE(faults, 1);
  }
}

class RoughPlant : public DeviceTest {
 protected:
  /// Of any kind, notices included.
  std::vector<v1::Event> alarms_of(const History& history, const std::vector<std::string>& settings) {
    Rig rig(kernels(), settings);
    rig.feed(history.rows);
    return alarms_in(rig.events());
  }

  const std::vector<std::string> without_stops{"suppress_when=RUN < 1", "settling_time=2h"};
};
ON_EACH_DEVICE(RoughPlant);

TEST_P(RoughPlant, StaysQuietWithItsShutdownsSuppressed) {
  int noisy = 0;
  for (std::uint64_t seed = 1; seed <= kSeeds; ++seed) {
    noisy += alarms_of(History({.seed = seed, .rough = true}), without_stops).empty() ? 0 : 1;
  }
  fmt::print("{} of {} runs with an alarm\n", noisy, kSeeds);
  EXPECT_LE(noisy, 1);
}

/// The default false alarm rate allows one in 1000 windows. Tags do drop out in this plant, so STALE_TAG is not false.
TEST_P(RoughPlant, StaysQuietThroughItsSecondYearWithNothingSuppressed) {
  std::ptrdiff_t false_alarms = 0;
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    const History history({.tags = 16, .seed = seed, .rough = true}, 728);
    false_alarms += std::ranges::count_if(alarms_of(history, {"baseline=364d"}), [](const v1::Event& event) {
      return event.alarm().kind() != v1::Alarm::STALE_TAG;
    });
  }
  fmt::print("{} false alarms in 3 years\n", false_alarms);
  EXPECT_LE(false_alarms, 1);
}

TEST_P(RoughPlant, FindsASlowDrift) {
  int found = 0;
  for (std::uint64_t seed = 1; seed <= kSeeds; ++seed) {
    const History history({.seed = seed, .fault = Fault::kDrift, .rough = true});
    const auto is_right = [&](const v1::Event& event) { return blames_the_fault(event, history); };
    found += std::ranges::any_of(alarms_of(history, without_stops), is_right) ? 1 : 0;
  }
  fmt::print("found {}\n", found);
  EXPECT_GE(found, 29);
}

}  // namespace
}  // namespace millwatch::test
