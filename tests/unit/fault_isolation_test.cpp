#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "tests/support/environment.hpp"
#include "tests/support/rig.hpp"

namespace millwatch::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class FaultIsolation : public DeviceTest {
 protected:
  std::vector<v1::Event> run(const DenseMessage& rows) {
    Rig rig(kernels(), {"stages=drift"});
    rig.feed(rows);
    return rig.events();
  }

  /// Of each alarm that is raised, joined by "+".
  std::vector<std::string> blamed(const DenseMessage& rows) {
    std::vector<std::string> alarms;
    for (const v1::Event& event : alarms_in(run(rows))) {
      std::string& names = alarms.emplace_back();
      for (const v1::Cause& cause : event.alarm().causes()) names += (names.empty() ? "" : "+") + cause.name();
    }
    return alarms;
  }
};
ON_EACH_DEVICE(FaultIsolation);

/// Eight tags that all follow one load, for 28 days. `change` is given the day, the tag and its value.
DenseMessage small_plant(unsigned seed, const std::function<double(double, int, double)>& change) {
  std::mt19937 random(seed);
  std::normal_distribution<double> normal;
  std::vector<double> values;
  double load = 0;
  for (int minute = 0; minute < 28 * 1440; ++minute) {
    load = 0.99 * load + 0.14 * normal(random);
    for (int tag = 0; tag < 8; ++tag) {
      values.push_back(change(minute / 1440.0, tag, 50 + (1 + tag / 8.0) * load + 0.3 * normal(random)));
    }
  }
  return rows_from(0, {"A", "B", "C", "D", "E", "F", "G", "H"}, std::move(values));
}

TEST_P(FaultIsolation, ATransmitterThatFailsIsNamedAlone) {
  for (const double failed : {0.0, -5000.0}) {
    for (const double start : {16.0, 16.1, 16.24}) {
      History history({});
      history.alter("TT-201", [&](double day, double value) { return day >= start && day < 24 ? failed : value; });
      // Any value but 0 is also reported as frozen, a window later.
      EXPECT_EQ(blamed(history.rows), std::vector<std::string>(failed == 0 ? 1 : 2, "TT-201"))
          << failed << " from day " << start;
    }
  }
}

TEST_P(FaultIsolation, FailedTransmittersDoNotHideTheNextFault) {
  History history({});
  double start = 15;
  for (const char* tag : {"FT-201", "TT-202", "PT-203", "LT-204", "JT-205"}) {
    history.alter(tag, [&](double day, double value) { return day >= start ? 0 : value; });
    start += 1.5;
  }
  history.alter("TT-207", [](double day, double value) { return day >= 24 ? value + 6 : value; });
  EXPECT_THAT(blamed(history.rows), ElementsAre("FT-201", "TT-202", "PT-203", "LT-204", "JT-205", "TT-207"));
}

TEST_P(FaultIsolation, TwoFaultsInASmallPlantFrameNoOtherTag) {
  const auto rows = small_plant(1, [](double day, int tag, double value) {
    return value + ((tag == 2 && day >= 16) || (tag == 5 && day >= 22) ? 3 : 0);
  });
  EXPECT_THAT(blamed(rows), ElementsAre("C", "F"));
}

TEST_P(FaultIsolation, NorDoesAFaultyTagThatDropsOut) {
  for (const double days : {0.01, 0.6, 3.0}) {
    const auto rows = small_plant(2, [&](double day, int tag, double value) {
      return tag != 2 || day < 16 ? value : day >= 20.1 && day < 20.1 + days ? NAN : value + 3;
    });
    EXPECT_THAT(blamed(rows), testing::Each("C")) << days;
  }
}

TEST_P(FaultIsolation, StatesThatDifferInOneTagAreToldApart) {
  for (unsigned seed = 1; seed <= 5; ++seed) {
    const auto rows = small_plant(seed, [](double day, int tag, double value) {
      return tag == 2 && std::fmod(day, 0.7) < 0.35 ? 0 : value;  // a standby pump's flow
    });
    EXPECT_THAT(blamed(rows), IsEmpty()) << seed;
  }
}

TEST_P(FaultIsolation, AStandingAlarmSpeaksAgainWhenItsTagGetsFarWorse) {
  const auto events = run(small_plant(3, [](double day, int tag, double value) {
    return tag != 2 ? value : value + std::clamp(0.05 * (day - 15), 0.0, 0.15) + (day >= 25 ? 100 : 0);
  }));
  const auto raised = alarms_in(events);
  const auto changed = alarms_in(events, v1::Alarm::CHANGED);
  ASSERT_EQ(raised.size(), 1);
  ASSERT_EQ(changed.size(), 1);
  EXPECT_EQ(raised[0].alarm().priority(), v1::Alarm::MEDIUM);
  EXPECT_EQ(changed[0].alarm().id(), raised[0].alarm().id());
  EXPECT_EQ(changed[0].alarm().priority(), v1::Alarm::HIGH);
  EXPECT_THAT(changed[0].alarm().message(), HasSubstr("Worse: C has jumped"));
  EXPECT_NEAR(changed[0].alarm().causes(0).change(), 100, 1);
}

}  // namespace
}  // namespace millwatch::test
