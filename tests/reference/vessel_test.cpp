// The whole chain, with its defaults, on a simulated pressure vessel.
#include <gmock/gmock.h>

#include "tests/support/waves.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using demo::Vessel;

constexpr int kSeeds = 20;

class SimulatedVessel : public DeviceTest {
 protected:
  std::vector<v1::Event> watch(Vessel& vessel, Duration span) {
    Rig rig(vessel_config(), kernels());
    for (Vessel::Source source = vessel.next(); source.time < Vessel::kStart + span; source = vessel.next()) {
      play(rig, record_of(vessel, source), source.time);
      sources_.push_back(source);
    }
    rig.flush();
    return rig.events();
  }

  std::vector<Vessel::Source> sources_;
};

TEST_P(SimulatedVessel, TheCrackIsAlarmedAndPlaced) {
  double worst = 0;
  Duration latest{};
  for (int seed = 1; seed <= kSeeds; ++seed) {
    Vessel vessel({.seed = static_cast<std::uint64_t>(seed)});
    const std::vector<v1::Event> alarms = raised(watch(vessel, 2h), v1::Alarm::GROWING_CLUSTER);
    ASSERT_EQ(alarms.size(), 1) << seed;
    worst = std::max(worst, Vessel::kShell.distance({alarms[0].alarm().x(), alarms[0].alarm().y()}, vessel.crack()));
    latest = std::max(latest, time_of(alarms[0].time()) - Vessel::kStart - 1h);
  }
  std::printf("worst error %.1f mm, latest alarm after %.0f minutes\n", 1e3 * worst, to_seconds(latest) / 60);
  EXPECT_LT(worst, 0.02);
}

TEST_P(SimulatedVessel, NoiseAloneRaisesNoAlarmAndIsPlacedRightly) {
  std::vector<double> errors;
  std::size_t bursts = 0;
  for (int seed = 1; seed <= kSeeds; ++seed) {
    Vessel vessel({.seed = static_cast<std::uint64_t>(seed), .scattered = 6, .crack_from = {}});
    sources_.clear();
    const std::vector<v1::Event> events = watch(vessel, 2h);
    EXPECT_THAT(alarm_outline(events), testing::IsEmpty()) << seed;
    for (const v1::Burst& burst : bursts_in(events)) {
      const Vessel::Source& source = sources_.at(burst.number() - 1);
      ASSERT_EQ(burst.passed(), source.kind != Vessel::Kind::kRubbing);
      bursts += burst.passed() ? 1 : 0;
      if (burst.located()) errors.push_back(Vessel::kShell.distance({burst.x(), burst.y()}, source.place));
    }
  }
  std::ranges::sort(errors);
  std::printf("%zu of %zu bursts located: median %.1f mm, worst %.1f mm\n", errors.size(), bursts,
              1e3 * errors[errors.size() / 2], 1e3 * errors.back());
  EXPECT_GT(errors.size(), 0.9 * bursts);
  EXPECT_LT(errors.back(), 0.05);
}

ON_EACH_DEVICE(SimulatedVessel);

}  // namespace
}  // namespace millwatch::test
