#include <fmt/core.h>
#include <gmock/gmock.h>

#include <numbers>

#include "tests/support/feeding.hpp"
#include "tests/support/process_data.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using v1::Alarm;
using Events = std::vector<v1::Event>;

constexpr double kMinute = 1.0 / 1440;

Events faults_in(const Events& events, Alarm::Transition transition = Alarm::RAISED) {
  Events alarms = alarms_in(events, transition);
  std::erase_if(alarms, [](const v1::Event& event) { return event.alarm().kind() != Alarm::FAULT; });
  return alarms;
}

std::vector<std::string> blamed(const Events& events) {
  std::vector<std::string> tags;
  for (const v1::Event& event : faults_in(events)) tags.push_back(event.alarm().causes(0).name());
  return tags;
}

/// Adds `size` for so many minutes.
void bump(History& history, const std::string& tag, double day, double minutes, double size) {
  history.alter(tag, [=](double now, double value) {
    return now > day - kMinute / 2 && now < day + (minutes - 0.5) * kMinute ? value + size : value;
  });
}

class Faults : public DeviceTest {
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
ON_EACH_DEVICE(Faults);

TEST_P(Faults, NamesAShortFaultWithinRowsAndClearsIt) {
  History history({}, 20);
  bump(history, "TT-203", 18, 15, -12);
  const Events events = run(history.rows);
  const Events raised = alarms_in(events);
  ASSERT_EQ(raised.size(), 1) << "too short for drift";
  const Alarm& alarm = raised[0].alarm();
  EXPECT_EQ(alarm.id(), "mill/fault/TT-203");
  EXPECT_EQ(alarm.priority(), Alarm::HIGH);
  EXPECT_EQ(time_of(raised[0].time()), demo::Plant::kStart + 18 * 24h + 2min);
  EXPECT_NEAR(alarm.causes(0).change(), -12, 2.5);
  EXPECT_THAT(alarm.message(), HasSubstr("°C below the value that fits the other tags"));
  EXPECT_EQ(faults_in(events, Alarm::CLEARED).size(), 1);
}

TEST_P(Faults, FindsTheFaultSizeThatItStatesButNoSpike) {
  History history({}, 22);
  const v1::Baseline baseline = run(days(history, 0, 15))[0].baseline();
  bump(history, "PT-205", 16, 2, 100 * tag_in(baseline, "PT-205").fault_size());
  bump(history, "TT-203", 18, 30, 0.25 * tag_in(baseline, "TT-203").fault_size());
  bump(history, "FT-201", 20, 30, 1.3 * tag_in(baseline, "FT-201").fault_size());
  EXPECT_THAT(blamed(run(history.rows)), ElementsAre("FT-201"));
  EXPECT_THAT(blamed(run(history.rows, {"faults.rows=1"})), ElementsAre("PT-205", "FT-201"));
  EXPECT_THAT(blamed(run(history.rows, {"faults.margin=10"})), IsEmpty());
}

TEST_P(Faults, DoesNotChatterOverAFaultThatComesAndGoes) {
  for (const double every : {20 * kMinute, 0.3, 1.0}) {
    History history({}, 28);
    for (double day = 16; day < 26; day += every) bump(history, "TT-203", day, 8, 15);
    const Events events = run(history.rows, {"stages=faults"});
    EXPECT_THAT(faults_in(events).size(), AllOf(testing::Ge(1), testing::Le(3))) << every;
    EXPECT_THAT(faults_in(events, Alarm::CHANGED), IsEmpty());
  }
}

TEST_P(Faults, DoesNotChatterOverAFaultThatStaysJustUnderItsLevel) {
  DenseMessage rows = noise(8, 60 * 1440);
  alter(rows, "T7", [](TimePoint time, double value) { return time > TimePoint{20 * 24h} ? value + 3 : value; });
  const Events events = run(rows, {"stages=faults"});
  EXPECT_THAT(blamed(events), ElementsAre("T7"));
  EXPECT_THAT(faults_in(events, Alarm::CLEARED), IsEmpty());
}

TEST_P(Faults, NamesASecondFaultAndSaysWhenTheFirstGetsWorse) {
  History history({}, 22);
  bump(history, "TT-203", 16, 1e6, 12);
  bump(history, "PT-205", 18, 60, 3);
  bump(history, "TT-203", 20, 1e6, 400);
  const Events events = run(history.rows, {"stages=faults"});
  EXPECT_THAT(blamed(events), ElementsAre("TT-203", "PT-205"));
  ASSERT_EQ(faults_in(events, Alarm::CHANGED).size(), 1);
  EXPECT_THAT(faults_in(events, Alarm::CHANGED)[0].alarm().message(), HasSubstr("Worse: TT-203"));
}

TEST_P(Faults, IsOneIncidentWithDriftButNotWithAnotherTagsDrift) {
  History history({}, 26);
  bump(history, "TT-203", 17, 1e6, 12);
  bump(history, "PT-205", 22, 1e6, 0.25);
  const Events raised = alarms_in(run(history.rows));
  ASSERT_EQ(raised.size(), 3) << testing::PrintToString(alarm_outline(raised));
  EXPECT_EQ(raised[0].alarm().kind(), Alarm::FAULT);
  EXPECT_EQ(raised[1].alarm().id(), "mill/drift/TT-203");
  EXPECT_EQ(raised[1].alarm().incident(), raised[0].alarm().incident());
  EXPECT_NE(raised[2].alarm().incident(), raised[0].alarm().incident());
}

TEST_P(Faults, MissingTagsNeitherAlarmNorHideAFault) {
  History history({}, 24);
  for (int j = 10; j < 38; ++j) {
    if (history.plant.names()[j] == "TT-203") continue;
    history.alter(history.plant.names()[j],
                  [&](double day, double value) { return day > 15 + j / 10.0 && day < 22 ? NAN : value; });
  }
  for (const char* method : {"faults.method=mahalanobis", "faults.method=pca"}) {
    History faulty = history;
    EXPECT_THAT(blamed(run(history.rows, {"stages=faults", method})), IsEmpty()) << method;
    bump(faulty, "TT-203", 21, 30, 40);
    EXPECT_THAT(blamed(run(faulty.rows, {"stages=faults", method})), ElementsAre("TT-203")) << method;
  }
}

TEST_P(Faults, FindsASmallFaultUnderAHugeOneButNotItsEnd) {
  History history({}, 24);
  bump(history, "TT-203", 16, 1e6, 500);
  bump(history, "PT-205", 19, 2000, 2);
  const Events events = run(history.rows, {"stages=faults"});
  ASSERT_THAT(blamed(events), ElementsAre("TT-203", "PT-205"));
  EXPECT_LE(time_of(faults_in(events)[1].time()), demo::Plant::kStart + 19 * 24h + 5min);
  EXPECT_NEAR(faults_in(events)[1].alarm().causes(0).change(), 2, 0.3);
}

TEST_P(Faults, IsNotBlindedByUpsetsInItsBaselineAndNamesThem) {
  Table rows = related_tags(8000, 20);
  for (const Index upset : {0, 1, 2}) rows.block(500 + 1300 * upset, upset, 30, 1) += 300;
  rows.block(6000, 7, 10, 1) += 12;
  const Events events = run_table(rows);
  EXPECT_THAT(blamed(events), ElementsAre("T7"));
  EXPECT_THAT(events[0].baseline().warnings(), Contains(HasSubstr("would raise FAULT")));
}

TEST_P(Faults, TakesNoStepOfACoarseTagForAStateOrAFault) {
  Table rows = related_tags(4000, 4);
  rows.col(0) = (related_tags(4000, 1, 2) > 0).cast<double>() + 0.01 * related_tags(4000, 1, 3);
  rows.block(3000, 0, 10, 1) = 2 + 0.01 * related_tags(10, 1, 4);
  const Events events = run_table(rows);
  ASSERT_GT(events[0].baseline().states_size(), 1);
  EXPECT_THAT(blamed(events), IsEmpty());
}

TEST_P(Faults, TakesNoRampForAFaultWhileASmallDriftStands) {
  History history({}, 28);
  const double size = tag_in(run(days(history, 0, 15))[0].baseline(), "TT-203").fault_size();
  bump(history, "TT-203", 15, 1e6, 0.45 * size);
  EXPECT_THAT(blamed(run(history.rows)), testing::Each("TT-203"));
}

TEST_P(Faults, SaysOnceThatItsBaselineIsOutgrownAndStillFindsAJump) {
  History history({}, 110);
  const double size = tag_in(run(days(history, 0, 15))[0].baseline(), "TT-203").fault_size();
  // A smooth swell, on one day in six.
  history.alter("TT-203", [&](double day, double value) {
    return day > 15 && static_cast<int>(day) % 6 == 0 ? value + size * (1 - std::cos(2 * std::numbers::pi * day))
                                                      : value;
  });
  bump(history, "PT-205", 105, 30, 5);
  const Events events = run(history.rows, {"stages=faults"});
  EXPECT_THAT(alarm_outline(alarms_in(events)), Contains(HasSubstr("mill/outgrown/faults BASELINE_OUTGROWN")));
  EXPECT_LE(blamed(events).size(), 7);
  EXPECT_EQ(blamed(events).back(), "PT-205");
}

TEST_P(Faults, NamesTheTagsThatItSpreadsTo) {
  History history({}, 24);
  bump(history, "TT-203", 16, 1e6, 15);
  for (const auto& [tag, rate] : {std::pair("PT-205", 0.5), {"FT-201", 4}, {"TT-202", 4}}) {
    history.alter(tag, [rate](double day, double value) { return value + rate * std::max(day - 16.5, 0.0); });
  }
  const Events events = run(history.rows, {"stages=faults"});
  EXPECT_THAT(blamed(events), ElementsAre("TT-203"));
  const Events changes = faults_in(events, Alarm::CHANGED);
  ASSERT_FALSE(changes.empty());
  EXPECT_LE(changes.size(), 3);
  EXPECT_THAT(changes[0].alarm().message(), HasSubstr("spread from TT-203"));
}

TEST_P(Faults, PublishesEachHopsHighestScoreOrEveryRows) {
  const Table rows = related_tags(800, 6);
  const Events hops = run_table(rows);
  const std::vector<double> each = trend(run_table(rows, {"faults.trend=rows"}), "fault_score");
  ASSERT_EQ(each.size(), 400);
  const Column highest = Table::Map(each.data(), 20, 20).rowwise().maxCoeff();
  EXPECT_EQ(trend(hops, "fault_score"), std::vector(highest.begin(), highest.end()));
  EXPECT_EQ(hops.back().trend().limit(), hops[0].baseline().faults().limit());
}

TEST_P(Faults, TakesItsLimitsFromACalibrationFileIfThatWillDo) {
  const auto learned = [&](const Table& calibration) {
    Rig rig(kernels(), {"window=40m", "faults.calibration=healthy"});
    rig.calibrate_with(rows_of(calibration));
    rig.learn_from(rows_of(related_tags(600, 6)));
    return rig.baseline();
  };
  const v1::Baseline plain = learned(related_tags(1000, 6, 2));
  EXPECT_EQ(plain.faults().calibration(), "healthy");
  EXPECT_NEAR(learned(2 * related_tags(1000, 6, 2)).faults().limit() / plain.faults().limit(), 4, 0.2);
  EXPECT_THAT(learned(related_tags(50, 6, 2)).warnings(), Contains(HasSubstr("has 50 usable rows, and needs 100")));
  EXPECT_THAT(learned(related_tags(1000, 6, 2).leftCols(5)).warnings(), Contains(HasSubstr("no good value of T5")));
  Table spoilt = related_tags(5000, 6, 2);
  spoilt.block(700, 2, 8, 1) += 9;
  EXPECT_THAT(learned(spoilt).warnings(), Contains(HasSubstr("would raise FAULT")));
}

TEST_P(Faults, CopesWithConstantDuplicatedAndCollinearTags) {
  for (const Index tags : {8, 200}) {
    for (const char* method : {"faults.method=mahalanobis", "faults.method=pca"}) {
      Table rows = related_tags(2000, tags);
      rows.col(0) = 7;
      rows.col(1) = rows.col(2);
      rows.col(3) = 2 * rows.col(4) - rows.col(5) + 100;
      EXPECT_THAT(alarms_in(run_table(rows, {method})), IsEmpty()) << tags << method;
      rows.block(1500, 1, 30, 1) += 12;
      const Events events = run_table(rows, {method});
      EXPECT_THAT(blamed(events), ElementsAre("T1")) << tags << method;
      EXPECT_THAT(tags_of(events[0].baseline(), v1::LearnedTag::FLAT), ElementsAre("T0"));
    }
  }
}

TEST_P(Faults, WorksFromOneTagToTheMostAndWithFewerRowsThanTags) {
  for (const auto& [tags, count] : {std::pair(1, 800), {2, 800}, {90, 120}, {129, 800}, {2048, 800}}) {
    for (const char* method : {"faults.method=mahalanobis", "faults.method=pca"}) {
      if (tags == 2048 && std::string(method).ends_with("pca")) continue;  // slow to fit
      Table rows = related_tags(count, tags);
      rows.block(count - 20, 0, 20, 1) += 25;
      const Events events = run_table(rows, {method});
      ASSERT_THAT(blamed(events), ElementsAre("T0")) << tags << method;
      EXPECT_GE(time_of(faults_in(events)[0].time()), TimePoint{1min * (count - 20)}) << tags << method;
      const auto& warnings = events[0].baseline().warnings();
      EXPECT_EQ(testing::Value(warnings, Contains(HasSubstr("knows little"))), count / 2 <= tags) << tags << method;
    }
  }
}

TEST_P(Faults, GivesTheSameEventsThroughCutsAndRestarts) {
  History history({.tags = 12}, 20);
  bump(history, "TT-203", 17, 600, 20);
  for (const char* method : {"faults.method=mahalanobis", "faults.method=pca"}) {
    const std::vector<std::string> settings{"stages=faults", "faults.trend=rows", method};
    const Events whole = run(history.rows, settings);
    ASSERT_EQ(faults_in(whole, Alarm::CLEARED).size(), 1);
    const std::size_t onset = days(history, 0, 17).header.dense().rows();
    const std::vector<std::size_t> stops{9000, 21000, onset + 1, onset + 2, onset + 5, onset + 610, onset + 700};
    EXPECT_TRUE(as_json(run_with_restarts(kernels(), history.rows, stops, settings)) == as_json(whole)) << method;
  }
}

TEST_P(Faults, FollowsARezeroAndAnAcceptedState) {
  History history({.fault = demo::Fault::kNewState, .fault_after = 22 * 24h}, 34);
  bump(history, "TT-203", 16, 1e6, 25);
  bump(history, "PT-205", 33, 30, 5);
  Rig rig(kernels());
  rig.push(days(history, 0, 17));
  rig.operate(command(v1::Action::REZERO, "TT-203"));
  EXPECT_EQ(faults_in(rig.events(), Alarm::CLEARED).size(), 1);
  rig.push(days(history, 17, 22));
  EXPECT_THAT(blamed(rig.events()), ElementsAre("TT-203"));
  rig.push(days(history, 22, 27));
  rig.operate(command(v1::Action::ACCEPT, "winter"));
  const std::size_t before = blamed(rig.events()).size();
  EXPECT_EQ(faults_in(rig.events(), Alarm::CLEARED).size(), before);
  rig.push(days(history, 27, 34));
  ASSERT_EQ(blamed(rig.events()).size(), before + 1);
  EXPECT_EQ(faults_in(rig.events()).back().alarm().subject(), "winter");
  EXPECT_EQ(blamed(rig.events()).back(), "PT-205");
}

}  // namespace
}  // namespace millwatch::test
