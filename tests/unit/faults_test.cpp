#include "tests/unit/faults_fixture.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using v1::Alarm;

using Faults = FaultsFixture;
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

TEST_P(Faults, WarnsOfACalibrationThatWouldBlindIt) {
  Table replaced = related_tags(1000, 6, 2);
  replaced.col(3) += 30;
  Rig rig(kernels(), {"window=40m", "faults.calibration=healthy"});
  rig.learn_from(rows_of(related_tags(600, 6)));
  const double level = rig.baseline().faults().alarm_level();
  rig.calibrate_with(rows_of(replaced));
  EXPECT_THAT(rig.events().back().baseline().warnings(), Contains(HasSubstr("times as high as the baseline does")));

  rig.operate(command(v1::Action::REZERO, "T3"));
  rig.calibrate_with(rows_of(replaced.topRows(900)));
  EXPECT_LT(rig.events().back().baseline().faults().alarm_level(), 2 * level);
}

TEST_P(Faults, FindsATagThatIsOffOnlyInEveryThirdRow) {
  for (const double between : {0.0, double{NAN}}) {
    Table rows = related_tags(4000, 8);
    for (Index i = 3000; i < 3100; ++i) rows(i, 3) += i % 3 == 0 ? 20 : between;
    EXPECT_THAT(blamed(run_table(rows)), ElementsAre("T3")) << between;
  }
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
