// What FAULT says while BASELINE_OUTGROWN stands, and has taken in the faults that last.
#include <map>
#include <random>

#include "tests/unit/faults_fixture.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using v1::Alarm;

using OutgrownFaults = FaultsFixture;
ON_EACH_DEVICE(OutgrownFaults);

/// Of brief faults in T1 to T6, which have outgrown the baseline by day 30.
DenseMessage restless_plant(int days) {
  DenseMessage rows = noise(8, days * 1440);
  for (int i = 0; i < 6; ++i)
    add_error(rows, fmt::format("T{}", 1 + i), (16 + 2 * i) * 24h, (16 + 2 * i) * 24h + 30min, 12);
  return rows;
}

std::vector<std::string> blamed_once_outgrown(const Events& events) {
  const Events raised = alarms_in(events);
  return blamed({std::ranges::find(raised, "mill/outgrown/faults", [](auto& event) { return event.alarm().id(); }),
                 raised.end()});
}

TEST_P(OutgrownFaults, FindsALeapThatComesWithAGapOnce) {
  for (const int missing_tags : {1, 8}) {
    DenseMessage rows = restless_plant(50);
    // It goes on dropping out, and is still off when its alarm has been left to BASELINE_OUTGROWN.
    for (int tag = 0; tag < missing_tags; ++tag) {
      alter(rows, fmt::format("T{}", tag), [](TimePoint time, double value) {
        return time >= TimePoint{30 * 24h - 15min} && time.time_since_epoch() % 24min >= 9min ? NAN : value;
      });
    }
    add_error(rows, "T0", 30 * 24h, 50 * 24h, 200);
    EXPECT_THAT(blamed_once_outgrown(run(rows, {"stages=faults"})), Contains("T0").Times(1)) << missing_tags;
  }
}

TEST_P(OutgrownFaults, ALeapIsNotHeldAgainstItsOwnStart) {
  DenseMessage rows = restless_plant(32);
  alter(rows, "T0", [](TimePoint time, double value) {
    const double minutes = to_seconds(time - TimePoint{30 * 24h}) / 60;
    return minutes >= -10 && minutes < 0 ? NAN : value + 30 * std::clamp((minutes + 1) / 3, 0.0, 1.0);
  });
  EXPECT_THAT(blamed_once_outgrown(run(rows, {"stages=faults"})), Contains("T0").Times(1));
}

TEST_P(OutgrownFaults, LastingFaultsDoNotRaiseEachOtherOverGaps) {
  DenseMessage rows = restless_plant(50);
  for (const auto& [tag, from] : {std::pair<const char*, Duration>("T0", 30 * 24h), {"T7", 30 * 24h + 7h}}) {
    alter(rows, tag, [from = TimePoint{from}](TimePoint time, double value) {
      if (time > TimePoint{31 * 24h} && time.time_since_epoch() % 20min < 8min) return double{NAN};
      return time >= from ? value + 100 : value;
    });
  }
  EXPECT_THAT(blamed_once_outgrown(run(rows, {"stages=faults"})),
              AllOf(Contains("T0").Times(1), Contains("T7").Times(1)));
}

TEST_P(OutgrownFaults, AFaultThatWasTakenInHidesNoOther) {
  for (const bool mended : {false, true}) {
    DenseMessage rows = restless_plant(38);
    add_error(rows, "T0", 30 * 24h, (mended ? 35 : 38) * 24h, 200);
    add_error(rows, "T7", 36 * 24h, 38 * 24h, 50);
    add_error(rows, "T3", 37 * 24h - 10min, 37 * 24h, NAN);
    add_error(rows, "T3", 37 * 24h, 38 * 24h, 50);
    EXPECT_THAT(blamed_once_outgrown(run(rows, {"stages=faults"})), testing::IsSupersetOf({"T0", "T7", "T3"}))
        << mended;
  }
}

TEST_P(OutgrownFaults, ATagThatWasTakenInCanFailAgain) {
  for (const double meanwhile : {0, 30}) {
    DenseMessage rows = restless_plant(38);
    alter(rows, "T1", [](TimePoint time, double value) {
      return value + std::clamp(to_seconds(time - TimePoint{27 * 24h}) / 20000, 0.0, 8.0);
    });
    add_error(rows, "T7", 36 * 24h, 38 * 24h, 80);
    add_error(rows, "T0", 30 * 24h, 35 * 24h, 30);
    add_error(rows, "T0", 35 * 24h, 37 * 24h, meanwhile);
    add_error(rows, "T0", 37 * 24h - 10min, 37 * 24h, NAN);
    add_error(rows, "T0", 37 * 24h, 38 * 24h, 200);
    EXPECT_THAT(blamed_once_outgrown(run(rows, {"stages=faults"})), Contains("T0").Times(2)) << meanwhile;
  }
}

TEST_P(OutgrownFaults, OneOfTwoTagsThatWereTakenInCanBeMendedAndFailAgain) {
  DenseMessage rows = restless_plant(38);
  add_error(rows, "T0", 30 * 24h, 35 * 24h, 40);
  add_error(rows, "T2", 30 * 24h, 38 * 24h, 60);
  add_error(rows, "T7", 36 * 24h, 38 * 24h, 80);
  add_error(rows, "T0", 37 * 24h - 10min, 37 * 24h, NAN);
  add_error(rows, "T0", 37 * 24h, 38 * 24h, 60);
  EXPECT_THAT(blamed_once_outgrown(run(rows, {"stages=faults"})), ElementsAre("T6", "T2", "T7", "T0"));
}

TEST_P(OutgrownFaults, ATagThatIsHalfMendedGetsNoBlameUntilItIsFourTimesAsFarOffAsThat) {
  DenseMessage rows = restless_plant(38);
  add_error(rows, "T0", 30 * 24h, 35 * 24h, 60);
  add_error(rows, "T2", 30 * 24h + 1h, 35 * 24h, 90);
  add_error(rows, "T2", 35 * 24h, 38 * 24h, 30);
  add_error(rows, "T7", 36 * 24h, 38 * 24h, 80);
  add_error(rows, "T2", 37 * 24h - 10min, 37 * 24h, NAN);
  add_error(rows, "T2", 37 * 24h, 38 * 24h, 120);
  const Events events = run(rows, {"stages=faults"});
  EXPECT_THAT(blamed_once_outgrown(events), ElementsAre("T6", "T0", "T2", "T7", "T2"));
  EXPECT_THAT(faults_in(events, Alarm::CHANGED), IsEmpty());
}

TEST_P(OutgrownFaults, OneOfTwinTagsThatWasTakenInGetsNoLaterBlame) {
  for (const double error : {5, 30}) {
    DenseMessage rows = restless_plant(38);
    for (std::size_t row = 0; row < rows.values.size(); row += 8)
      rows.values[row + 1] = rows.values[row] + rows.values[row + 1] / 20;
    add_error(rows, "T0", 30 * 24h, 38 * 24h, error);
    add_error(rows, "T7", 36 * 24h, 38 * 24h, 80);
    const Events events = run(rows, {"stages=faults"});
    EXPECT_THAT(blamed_once_outgrown(events), ElementsAre("T6", testing::AnyOf("T0", "T1"), "T7")) << error;
    EXPECT_THAT(faults_in(events, Alarm::CHANGED), IsEmpty()) << error;
  }
}

TEST_P(OutgrownFaults, OddRowsOfATagThatWasTakenInPutNoLaterBlameOnIt) {
  for (const double odd : {-30, 120}) {
    DenseMessage rows = restless_plant(38);
    add_error(rows, "T0", 30 * 24h, 38 * 24h, 30);
    for (int i = 0; i < 10; ++i) add_error(rows, "T0", 35 * 24h + i * 31min, 35 * 24h + i * 31min + 1min, odd);
    add_error(rows, "T7", 36 * 24h, 38 * 24h, 80);
    const Events events = run(rows, {"stages=faults"});
    EXPECT_THAT(blamed_once_outgrown(events), ElementsAre("T6", "T0", "T7")) << odd;
    EXPECT_THAT(faults_in(events, Alarm::CHANGED), IsEmpty()) << odd;
  }
}

TEST_P(OutgrownFaults, AFaultThatWasTakenInHidesNoSmallerOneThatComesWithAGap) {
  for (const int missing_tags : {1, 8}) {
    DenseMessage rows = restless_plant(37);
    add_error(rows, "T7", 30 * 24h, 37 * 24h, 200);
    for (int tag = 0; tag < missing_tags; ++tag)
      add_error(rows, fmt::format("T{}", tag), 36 * 24h - 12min, 36 * 24h, NAN);
    add_error(rows, "T0", 36 * 24h, 37 * 24h, 50);
    EXPECT_THAT(blamed_once_outgrown(run(rows, {"stages=faults"})), ElementsAre("T6", "T7", "T0")) << missing_tags;
  }
}

TEST_P(OutgrownFaults, ATagThatIsMissingWhenItIsTakenInIsBlamedOnlyIfItReturnsWorse) {
  for (const double error : {50, 250}) {
    DenseMessage rows = restless_plant(39);
    add_error(rows, "T2", 27 * 24h, 39 * 24h, 50);
    add_error(rows, "T0", 32 * 24h, 34 * 24h, 50);
    add_error(rows, "T0", 34 * 24h, 38 * 24h, NAN);
    add_error(rows, "T7", 37 * 24h, 39 * 24h, 80);
    add_error(rows, "T0", 38 * 24h, 39 * 24h, error);
    const Events events = run(rows, {"stages=faults"});
    EXPECT_THAT(blamed_once_outgrown(events), Contains("T0").Times(error > 50 ? 2 : 1)) << error;
    EXPECT_THAT(faults_in(events, Alarm::CHANGED), IsEmpty()) << error;
  }
}

TEST_P(OutgrownFaults, AnUnsteadyFaultInATagThatDropsOutIsToldOnceAndHidesNoOther) {
  std::mt19937 random(1);
  const std::map<std::string, std::function<double(double)>> errors{
      {"on and off", [](double minutes) { return std::fmod(minutes, 300) < 100 ? 80 : 0; }},
      {"swinging", [](double minutes) { return 80 * std::cos(minutes / 200); }},
      {"noisy", [&](double) { return std::normal_distribution<double>(0, 80)(random); }}};
  for (const auto& [name, error] : errors) {
    DenseMessage rows = restless_plant(60);
    alter(rows, "T0", [&, &error = error](TimePoint time, double value) {
      const double minutes = to_seconds(time - TimePoint{30 * 24h}) / 60;
      if (minutes < 0) return value;
      return std::fmod(minutes, 20) >= 12 ? NAN : value + error(minutes);
    });
    add_error(rows, "T7", 58 * 24h - 10min, 58 * 24h, NAN);
    add_error(rows, "T7", 58 * 24h, 60 * 24h, 40);
    const Events events = run(rows, {"stages=faults"});
    EXPECT_THAT(blamed_once_outgrown(events), ElementsAre("T6", "T0", "T7")) << name;
    for (const v1::Event& event : faults_in(events, Alarm::CHANGED))
      EXPECT_THAT(event.alarm().message(), testing::StartsWith("Worse: T0")) << name;
  }
}

}  // namespace
}  // namespace millwatch::test
