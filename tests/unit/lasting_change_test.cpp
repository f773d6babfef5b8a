#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "tests/support/environment.hpp"
#include "tests/support/rig.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Eight tags of noise, a row a minute.
class NoisyPlant : public testing::Test {
 protected:
  NoisyPlant(int minutes, std::vector<std::string> times) : rows(noise(8, minutes)), settings(std::move(times)) {}

  void add(const std::string& tag, const std::function<double(double minute)>& change) {
    alter(rows, tag, [&](TimePoint time, double value) { return value + change(time.time_since_epoch() / 1.0min); });
  }
  void shift(const std::string& tag, double size, double from, double until = HUGE_VAL) {
    add(tag, [=](double minute) { return minute >= from && minute < until ? size : 0; });
  }

  /// Saved and restored every `cut` rows.
  std::vector<v1::Event> run(std::size_t cut = SIZE_MAX) {
    std::vector<std::size_t> stops;
    for (std::size_t row = cut; row < rows.header.dense().rows(); row += cut) stops.push_back(row);
    return run_with_restarts(*kernels, rows, stops, settings);
  }

  std::unique_ptr<Kernels> kernels = backend("cpu")->open();
  DenseMessage rows;
  std::vector<std::string> settings;
};

/// Each tag has a season of its own, of 50 either way, which puts the baseline's limits far out.
class Jump : public NoisyPlant {
 protected:
  Jump() : NoisyPlant(6000, {"window=40m", "baseline=4000m", "drift.factors=0"}) {
    for (int j = 0; j < 8; ++j) {
      add("T" + std::to_string(j), [j](double minute) { return 50 * std::sin(j + minute * std::numbers::pi / 2000); });
    }
  }
};

TEST_F(Jump, IsNamedWithItsTimeAndSizeThoughTheSeasonIsLarger) {
  shift("T0", -40, 5000, 5100);
  const auto events = run();
  const auto raised = alarms_in(events);
  ASSERT_EQ(raised.size(), 2) << "the repair is no news";
  EXPECT_EQ(raised[0].alarm().id(), "mill/fault/T0");
  const v1::Alarm& alarm = raised[1].alarm();
  EXPECT_EQ(alarm.incident(), raised[0].alarm().incident());
  EXPECT_EQ(alarm.id(), "mill/drift/T0");
  EXPECT_EQ(alarm.kind(), v1::Alarm::ABRUPT_CHANGE);
  EXPECT_NEAR(alarm.causes(0).change(), -40, 4);
  EXPECT_THAT(alarm.message(), HasSubstr("at about 1970-01-04 11:20 UTC, on its own"));
  const auto cleared = alarms_in(events, v1::Alarm::CLEARED);
  ASSERT_EQ(cleared.size(), 2);
  for (const v1::Event& event : cleared) EXPECT_THAT(event.alarm().message(), HasSubstr("back to normal"));
  EXPECT_EQ(as_json(run(1007)), as_json(events));
}

TEST_F(Jump, ThatStaysIsNotCalledNormalWhenItsAlarmEnds) {
  shift("T0", -40, 5000);
  EXPECT_THAT(alarms_in(run(), v1::Alarm::CLEARED).at(0).alarm().message(), HasSubstr("still at the new level"));
}

class StepOverGap : public NoisyPlant {
 protected:
  StepOverGap() : NoisyPlant(7000, {"window=4h", "hop=1h", "baseline=56h", "stages=drift"}) {}
};

TEST_F(StepOverGap, IsNotRaisedAgainForTheNoiseAfterIt) {
  for (int tag = 0; tag < 8; ++tag) shift("T" + std::to_string(tag), NAN, 5030, 5040);
  const DenseMessage healthy = rows;
  for (int i = 0; i < 16; ++i) {
    const std::string tag = "T" + std::to_string(i / 2);
    rows = healthy;
    shift(tag, i % 2 == 0 ? 100 : -100, 5040);
    EXPECT_THAT(alarm_outline(alarms_in(run())), testing::Contains(HasSubstr("mill/drift/" + tag)).Times(1)) << i;
  }
}

TEST_F(StepOverGap, HidesNoSmallerJumpThatComesLater) {
  for (int tag = 0; tag < 8; ++tag) shift("T" + std::to_string(tag), NAN, 5030, 5040);
  shift("T0", 50, 5040);
  shift("T0", 20, 6020);
  EXPECT_THAT(alarms_in(run()).back().alarm().message(), HasSubstr("T0 jumped up"));
}

TEST_F(Jump, IsNeitherARampNorAnExcursionNorAMoveOfSeveralTags) {
  add("T0", [](double minute) { return -0.4 * std::clamp(minute - 5000, 0.0, 100.0); });
  shift("T1", 40, 5400, 5420);
  shift("T2", 40, 4500);
  shift("T3", 40, 4500);
  for (const v1::Event& event : alarms_in(run())) {
    EXPECT_THAT(event.alarm().message(), testing::Not(HasSubstr("on its own")));
  }
}

constexpr double kDay = 1440;

class Outgrown : public NoisyPlant {
 protected:
  Outgrown() : NoisyPlant(110 * 1440, {"window=1d", "baseline=14d"}) {}

  /// Each tag in turn wanders off and comes back, from day 16 to day 62.
  void wander() {
    for (int i = 0; i < 10; ++i) {
      add("T" + std::to_string(i % 7),
          [i](double minute) { return std::max(0.0, 0.5 * (1 - std::abs(minute / kDay - 21 - 4 * i) / 5)); });
    }
  }

  static std::vector<v1::Alarm::Kind> kinds_raised(const std::vector<v1::Event>& events) {
    std::vector<v1::Alarm::Kind> kinds;
    for (const v1::Event& event : alarms_in(events)) kinds.push_back(event.alarm().kind());
    return kinds;
  }
};

TEST_F(Outgrown, IsSaidOnceAndClearsAfterAQuietMonth) {
  wander();
  const auto events = run();
  const auto raised = alarms_in(events);
  ASSERT_LE(raised.size(), 5);
  EXPECT_EQ(std::ranges::count(kinds_raised(events), v1::Alarm::BASELINE_OUTGROWN), 1);
  EXPECT_EQ(raised.back().alarm().id(), "mill/outgrown/drift");
  EXPECT_THAT(raised.back().alarm().message(), HasSubstr("relearn"));
  const v1::Event last = alarms_in(events, v1::Alarm::CLEARED).back();
  EXPECT_EQ(last.alarm().id(), "mill/outgrown/drift");
  EXPECT_GT(time_of(last.time()), TimePoint{85 * 24h});
  EXPECT_EQ(as_json(run(20'011)), as_json(events));
}

TEST_F(Outgrown, StillRaisesASuddenFault) {
  wander();
  shift("T7", 3, 55 * kDay);
  settings.emplace_back("stages=drift");
  const auto events = run();
  const auto raised = alarms_in(events);
  ASSERT_GE(raised.size(), 2);
  EXPECT_EQ(raised[raised.size() - 2].alarm().kind(), v1::Alarm::BASELINE_OUTGROWN);
  EXPECT_EQ(raised.back().alarm().id(), "mill/drift/T7");
  EXPECT_EQ(raised.back().alarm().kind(), v1::Alarm::ABRUPT_CHANGE);
  for (const v1::Event& event : alarms_in(events, v1::Alarm::CLEARED)) {
    EXPECT_NE(event.alarm().id(), "mill/outgrown/drift") << "the plant is not back while T7 is off";
  }
}

TEST_F(Outgrown, IsNoExcuseForOneLastingFault) {
  shift("T0", 1, 20 * kDay);
  const auto events = run();
  EXPECT_THAT(kinds_raised(events), ElementsAre(v1::Alarm::ABRUPT_CHANGE));
  EXPECT_THAT(alarms_in(events, v1::Alarm::CLEARED), IsEmpty());
}

TEST_F(Outgrown, TakesInANewStateThatKeepsComingBack) {
  for (int j = 0; j < 8; ++j) {
    add("T" + std::to_string(j), [j](double minute) {
      return minute > 20 * kDay && std::fmod(minute / kDay, 10) < 2 ? 20 * std::cos(2 * j) : 0;
    });
  }
  const auto events = run();
  std::vector<std::string> outgrown;
  for (const v1::Event& event : alarms_in(events)) {
    if (event.alarm().kind() == v1::Alarm::BASELINE_OUTGROWN) {
      outgrown.push_back(event.alarm().id());
    }
  }
  EXPECT_THAT(outgrown, ::testing::UnorderedElementsAre("mill/outgrown/drift", "mill/outgrown/faults"));
  const auto kinds = kinds_raised(events);
  EXPECT_EQ(std::ranges::count(kinds, v1::Alarm::NEW_STATE), 3) << "of 9 visits";
  EXPECT_EQ(std::ranges::count(kinds, v1::Alarm::NOT_MONITORING), 4) << "the last one stays";
}

}  // namespace
}  // namespace millwatch::test
