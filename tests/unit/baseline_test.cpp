#include <gmock/gmock.h>

#include <cmath>

#include "tests/support/environment.hpp"
#include "tests/support/rig.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Tag = v1::LearnedTag;

/// Six tags of noise, of which the first 800 minutes are the baseline.
class Baseline : public testing::Test {
 protected:
  void set(const std::string& tag, const std::function<double(std::int64_t minute, double value)>& change) {
    alter(rows, tag, [&](TimePoint time, double value) { return change(time.time_since_epoch() / 1min, value); });
  }

  v1::Baseline learn(std::vector<std::string> settings = {}) {
    settings.insert(settings.begin(), {"window=40m", "baseline=800m"});
    Rig rig(*kernels, settings);
    rig.feed(rows);
    events = rig.events();
    return rig.baseline();
  }

  static double smallest_change(const v1::Baseline& baseline) {
    return tag_in(baseline, "T0").smallest_detectable_change(0).change();
  }

  std::unique_ptr<Kernels> kernels = backend("cpu")->open();
  DenseMessage rows = noise(6, 1400);
  std::vector<v1::Event> events;
};

TEST_F(Baseline, GuessesEachRoleAndWatchesOnlyMeasurements) {
  set("T1", [](auto minute, double) { return minute % 900; });
  set("T2", [](auto minute, double value) { return value > 0 || minute > 800 ? 100 : 0; });
  set("T3", [](auto minute, double value) { return minute > 800 ? 0 : std::min(90 + 10 * value, 100.0); });
  set("T4", [](auto, double) { return -9999; });
  set("T5", [](auto, double) { return NAN; });
  const v1::Baseline baseline = learn();
  std::vector<Tag::Role> roles;
  for (const Tag& tag : baseline.tags()) roles.push_back(tag.role());
  EXPECT_THAT(roles, ElementsAre(Tag::MEASUREMENT, Tag::COUNTER, Tag::DISCRETE, Tag::OUTPUT, Tag::FLAT, Tag::EMPTY));
  EXPECT_THAT(alarms_in(events), IsEmpty());
}

TEST_F(Baseline, TakesRolesByNameAndPattern) {
  set("T3", [](auto minute, double value) { return minute > 1000 ? 20 + value : std::min(90 + 10 * value, 100.0); });
  const v1::Baseline baseline = learn({"roles={T3: Measurement, T*: counter, T0: measurement, T7: flat}"});
  EXPECT_THAT(tags_of(baseline), ElementsAre("T0", "T3"));
  EXPECT_FALSE(tag_in(baseline, "T3").role_guessed());
  EXPECT_THAT(baseline.warnings(), Contains(HasSubstr("roles names 'T7', which is not among the tags")));
  EXPECT_EQ(alarms_in(events).at(0).alarm().causes(0).name(), "T3");
}

TEST_F(Baseline, AFlatTagThatMovesGivesOneNotice) {
  set("T1", [](auto minute, double) { return minute > 900 && minute / 100 % 2 == 1 ? 52.5 : 50; });
  learn();
  const auto raised = alarms_in(events);
  ASSERT_EQ(raised.size(), 1);
  EXPECT_EQ(raised[0].alarm().kind(), v1::Alarm::FLAT_TAG_MOVED);
  EXPECT_EQ(raised[0].alarm().message(), "T1 was constant at 50 in the baseline, and is now 52.5");
  EXPECT_EQ(alarms_in(events, v1::Alarm::CLEARED).size(), 1);

  learn({"roles={T1: flat}"});
  EXPECT_EQ(alarms_in(events).size(), 3) << "the engineer has said that it should stay";
}

TEST_F(Baseline, TakesAConstantInSinglePrecisionForTheSame) {
  set("T1", [](auto minute, double) { return minute >= 900 ? static_cast<double>(0.1F) : 0.1; });
  learn();
  EXPECT_THAT(alarms_in(events), IsEmpty());
}

TEST_F(Baseline, FindsTwoSentinelsAtEachEndAndIsNoDullerForThem) {
  const double clean = smallest_change(learn());
  set("T0", [](auto minute, double value) {
    return minute % 200 < 4 ? std::array{-9999.0, -88.8, 888.8, 32767.0}.at(minute / 200 % 4) : value;
  });
  const v1::Baseline baseline = learn();
  EXPECT_THAT(tag_in(baseline, "T0").sentinels(), testing::UnorderedElementsAre(-9999, -88.8, 888.8, 32767));
  EXPECT_NEAR(smallest_change(baseline), clean, 0.2 * clean);
  EXPECT_THAT(alarms_in(events), IsEmpty());
}

TEST_F(Baseline, ASentinelThatStaysIsALostTag) {
  set("T0", [](auto minute, double value) { return minute % 200 == 0 || minute > 1000 ? -888 : value; });
  set("T1", [](auto minute, double value) { return minute > 1200 ? -9999 : value; });  // not in the baseline
  learn();
  ASSERT_EQ(alarms_in(events).size(), 2);
  for (const v1::Event& event : alarms_in(events)) EXPECT_THAT(event.alarm().message(), HasSubstr("no good value"));
}

TEST_F(Baseline, TakesNeitherZeroNorTheValueAtRestForASentinel) {
  set("T0", [](auto minute, double value) { return minute % 200 < 5 ? 0 : 100 + value; });
  set("T1", [](auto minute, double value) { return minute % 100 < 30 ? 4 : 20 + value; });
  const v1::Baseline baseline = learn();
  for (const Tag& tag : baseline.tags()) EXPECT_THAT(tag.sentinels(), IsEmpty()) << tag.name();
}

TEST_F(Baseline, IsProvisionalUnlessItHoldsAYear) {
  const v1::Baseline brief = learn({"baseline=200m"});
  EXPECT_TRUE(brief.provisional());
  EXPECT_THAT(brief.verdict(), AllOf(HasSubstr("too short"), HasSubstr("(8 windows)"), HasSubstr("healthy year")));
  EXPECT_THAT(learn().verdict(), AllOf(HasSubstr("Provisional"), HasSubstr("season")));

  for (auto& time : *rows.header.mutable_dense()->mutable_times_ns()) time *= 12 * 60;
  const v1::Baseline year = learn({"interval=12h", "window=20d", "baseline=400d"});
  EXPECT_FALSE(year.provisional());
  EXPECT_THAT(year.warnings(), IsEmpty());
}

TEST_F(Baseline, SaysThatItIsMostlyStandby) {
  for (const char* tag : {"T0", "T1", "T2"}) {
    set(tag, [](auto minute, double value) { return minute % 40 < 30 ? 0 : 50 + value; });
  }
  EXPECT_THAT(learn().warnings(), Contains(AllOf(HasSubstr("Mostly standby: for 75%"), HasSubstr("suppress_when"))));
  EXPECT_THAT(learn({"suppress_when=T0 < 5"}).warnings(), testing::Not(Contains(HasSubstr("standby"))));
}

TEST_F(Baseline, NamesATagThatIsAlreadyTrending) {
  EXPECT_THAT(learn().warnings(), IsEmpty());
  set("T2", [](auto minute, double value) { return value - static_cast<double>(minute) / 200; });
  EXPECT_THAT(learn().warnings(), ElementsAre(HasSubstr("Already trending within the baseline: T2 fell by about 4")));
}

TEST_F(Baseline, GivesTheSmallestDetectableChangeInTheTagsUnits) {
  const double change = smallest_change(learn());
  set("T0", [](auto, double value) { return 500 + 20 * value; });
  EXPECT_NEAR(smallest_change(learn()), 20 * change, 1e-3 * change);

  set("T0", [&](auto minute, double value) { return minute >= 1000 ? value + 0.3 * 20 * change : value; });
  learn();
  EXPECT_THAT(alarms_in(events), IsEmpty());
  set("T0", [&](auto minute, double value) { return minute >= 1000 ? value + 1.7 * 20 * change : value; });
  learn();
  EXPECT_EQ(alarms_in(events).at(0).alarm().causes(0).name(), "T0");
}

TEST_F(Baseline, BadValuesAndValidRangeMakeValuesMissing) {
  set("T0", [](auto minute, double value) { return minute >= 1000 && minute < 1030 ? 85 : value; });
  set("T1", [](auto minute, double value) { return minute >= 1200 && minute < 1230 ? value - 300 : value; });
  learn({"stale_after=1h", "stages=drift"});
  EXPECT_EQ(alarms_in(events).size(), 2);
  for (const char* bad_values : {"bad_values=85", "bad_values=[-9999, 85]", "bad_values={T0: [85]}"}) {
    learn({bad_values, "valid_range={T1: [-40, inf]}", "stale_after=5m", "stale_alarm_after=1h"});
    for (const v1::Event& event : alarms_in(events))
      EXPECT_EQ(event.alarm().kind(), v1::Alarm::STALE_TAG) << bad_values;
  }
}

TEST_F(Baseline, LeavesOutThePeriodsThatAreListed) {
  const std::vector<std::string> settings{
      "zone=Etc/GMT-1", "baseline_exclude=[1970-01-01 03:00 to 1970-01-01 05:00, 1971-01-01 to 1971-01-02]"};
  const double clean = smallest_change(learn(settings));
  set("T0", [](auto minute, double value) { return minute >= 120 && minute < 240 ? value + 3 : value; });
  EXPECT_GT(smallest_change(learn()), 2 * clean);

  const v1::Baseline baseline = learn(settings);
  EXPECT_EQ(baseline.rows_left_out(), 120);
  EXPECT_EQ(baseline.rows(), 680);
  EXPECT_EQ(smallest_change(baseline), clean);
  EXPECT_THAT(baseline.warnings(), ElementsAre(HasSubstr("lies outside the baseline")));
}

TEST_F(Baseline, SuppressedRowsCountTowardNeitherTheBaselineNorAlarms) {
  // The running flag is sent only when it changes, and T0 takes 10 minutes to settle.
  set("T5", [](auto minute, double) { return minute % 200 == 100 ? 0 : minute % 200 == 150 ? 1 : NAN; });
  set("T0", [](auto minute, double value) {
    return minute % 200 >= 100 && minute % 200 < 160 ? value - static_cast<double>(minute) : value;
  });
  const v1::Baseline baseline = learn({"suppress_when=T5 < 1", "settling_time=10m"});
  EXPECT_EQ(baseline.rows_left_out(), 4 * 60);
  EXPECT_LT(smallest_change(baseline), 2);
  EXPECT_THAT(alarms_in(events), IsEmpty());
  EXPECT_EQ(std::ranges::max(trend(events, "suppressed_share")), 1);

  set("T1", [](auto minute, double value) { return minute > 1120 ? value + 4 : value; });
  learn({"suppress_when=T5 < 1", "settling_time=10m"});
  EXPECT_EQ(alarms_in(events).at(0).alarm().causes(0).name(), "T1");
}

TEST_F(Baseline, SettlingCountsFromTheEndOfAGapThatHidTheRestart) {
  set("T5", [](auto minute, double) { return minute >= 1000 && minute < 1055 ? 0 : 1; });
  set("T0", [](auto minute, double value) { return minute >= 1000 && minute < 1075 ? value - 50 : value; });
  Rig rig(*kernels, {"window=40m", "baseline=800m", "suppress_when=T5 < 1", "settling_time=20m"});
  rig.feed(slice(rows, 0, 1030));
  rig.feed(slice(rows, 1060, SIZE_MAX));
  EXPECT_THAT(alarms_in(rig.events()), IsEmpty());
}

TEST_F(Baseline, ASlowTagDoesNotCarryItsValueOutOfAShutdown) {
  const auto stopped = [](auto minute) { return minute >= 1000 && minute < 1101; };
  set("T5", [&](auto minute, double) { return stopped(minute) ? 0 : 1; });
  set("T0", [&](auto minute, double value) { return minute % 10 != 0 ? NAN : stopped(minute) ? -50 : value; });
  learn({"suppress_when=T5 < 1"});
  EXPECT_THAT(alarms_in(events), IsEmpty());
}

TEST_F(Baseline, ASetPointThatChangesDuringAShutdownIsNoticed) {
  set("T5", [](auto minute, double) { return minute >= 1000 && minute < 1100 ? 0 : 1; });
  set("T4", [](auto minute, double) { return minute == 0 ? 5 : minute == 1050 ? 9 : NAN; });
  learn({"suppress_when=T5 < 1"});
  EXPECT_EQ(alarms_in(events).at(0).alarm().id(), "mill/flat/T4");
}

TEST_F(Baseline, TheUsualSentinelNeitherSuppressesNorScalesNorMovesAFlatTag) {
  set("T0", [](auto minute, double value) { return minute < 40 ? -9999 : std::round(value); });
  set("T4", [](auto minute, double) { return minute >= 900 && minute < 950 ? -9999 : 5; });
  set("T5", [](auto minute, double value) { return minute > 1000 ? -9999 : 50 + value; });
  const v1::Baseline baseline = learn({"suppress_when=T5 < 5", "valid_range={T0: [-inf, 200]}"});
  EXPECT_THAT(tag_in(baseline, "T0").sentinels(), ElementsAre(-9999));
  EXPECT_LT(tag_in(baseline, "T0").jump_limit(), 10);
  EXPECT_EQ(std::ranges::max(trend(events, "suppressed_share")), 0);
  for (const v1::Event& event : alarms_in(events)) EXPECT_EQ(event.alarm().kind(), v1::Alarm::STALE_TAG);
  EXPECT_EQ(alarms_in(events).back().alarm().id(), "mill/stale/T5");
}

TEST_F(Baseline, SaysSoWhenSuppressionLastsAWeek) {
  rows = noise(6, 13'000);
  set("T5", [](auto minute, double) { return minute >= 1000 && minute < 12'000 ? 0 : 1; });
  learn({"suppress_when=T5 < 1"});
  const v1::Event notice = alarms_in(events).at(0);
  EXPECT_EQ(notice.alarm().id(), "mill/suppressed");
  EXPECT_EQ(time_of(notice.time()), TimePoint{1000min + 7 * 24h});
  EXPECT_THAT(notice.alarm().message(), HasSubstr("check T5"));
  EXPECT_EQ(alarms_in(events, v1::Alarm::CLEARED).at(0).alarm().id(), "mill/suppressed");
}

TEST_F(Baseline, WarnsOfATagThatFrozeOrLostManyValues) {
  set("T0", [](auto minute, double value) { return minute >= 600 && minute <= 720 ? 0.5 : value; });
  EXPECT_THAT(learn({"valid_range={T1: [-inf, 0], T2: [-9, 9]}"}).warnings(),
              AllOf(Contains(HasSubstr("Stood still in the baseline: T0 for 2h.")),
                    Contains(testing::ContainsRegex("many values from T1 .[45][0-9]%..$"))));
}

TEST_F(Baseline, RefusesRulesThatCouldBeMisread) {
  const std::map<std::string, std::string> cases{
      {"roles={T1: sensor}", "one of measurement, flat"},
      {"roles=counter, T1", "{TAG: ROLE}"},
      {"bad_values=[none]", "as in [-9999, 888.8]"},
      {"valid_range={T1: [200, -40]}", "valid_range of T1 is '200, -40'"},
      {"valid_range={T1: 200}", "the lowest and highest value"},
      {"suppress_when=T1 is low", "does not compare one tag with one number"},
      {"suppress_when=T1 < 5 and T2 < 5", "does not compare one tag with one number"},
      {"baseline_exclude=[2025-03-01, 2025-03-04]", "'to' between them"},
      {"baseline_exclude=2025-03-04 to 2025-03-01", "ends before it starts"},
      {"baseline_exclude=01/03/2025 to 04/03/2025", "date_order"}};
  for (const auto& wrong : cases) {
    EXPECT_THAT([&] { sensor_config({wrong.first}); }, testing::ThrowsMessage<InputError>(HasSubstr(wrong.second)))
        << wrong.first;
  }
}

}  // namespace
}  // namespace millwatch::test
