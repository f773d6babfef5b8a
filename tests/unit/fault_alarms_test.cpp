// When FAULT speaks, and when it keeps quiet.
#include <numbers>

#include "tests/unit/faults_fixture.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using v1::Alarm;

using FaultAlarms = FaultsFixture;
ON_EACH_DEVICE(FaultAlarms);

TEST_P(FaultAlarms, DoesNotChatterOverAFaultThatComesAndGoes) {
  for (const double every : {20 * kMinute, 0.3, 1.0}) {
    History history({}, 28);
    for (double day = 16; day < 26; day += every) bump(history, "TT-203", day, 8, 15);
    const Events events = run(history.rows, {"stages=faults"});
    EXPECT_THAT(faults_in(events).size(), AllOf(testing::Ge(1), testing::Le(3))) << every;
    EXPECT_THAT(faults_in(events, Alarm::CHANGED), IsEmpty());
  }
}

TEST_P(FaultAlarms, DoesNotChatterOverAFaultThatStaysJustUnderItsLevel) {
  DenseMessage rows = noise(8, 60 * 1440);
  alter(rows, "T7", [](TimePoint time, double value) { return time > TimePoint{20 * 24h} ? value + 3 : value; });
  const Events events = run(rows, {"stages=faults"});
  EXPECT_THAT(blamed(events), ElementsAre("T7"));
  EXPECT_THAT(faults_in(events, Alarm::CLEARED), IsEmpty());
}

TEST_P(FaultAlarms, NamesASecondFaultAndSaysWhenTheFirstGetsWorse) {
  History history({}, 22);
  bump(history, "TT-203", 16, 1e6, 12);
  bump(history, "PT-205", 18, 60, 3);
  bump(history, "TT-203", 20, 1e6, 400);
  const Events events = run(history.rows, {"stages=faults"});
  EXPECT_THAT(blamed(events), ElementsAre("TT-203", "PT-205"));
  ASSERT_EQ(faults_in(events, Alarm::CHANGED).size(), 1);
  EXPECT_THAT(faults_in(events, Alarm::CHANGED)[0].alarm().message(), HasSubstr("Worse: TT-203"));
}

TEST_P(FaultAlarms, IsOneIncidentWithDriftButNotWithAnotherTagsDrift) {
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

TEST_P(FaultAlarms, FindsASmallFaultUnderAHugeOneButNotItsEnd) {
  History history({}, 24);
  bump(history, "TT-203", 16, 1e6, 500);
  bump(history, "PT-205", 19, 2000, 2);
  const Events events = run(history.rows, {"stages=faults"});
  ASSERT_THAT(blamed(events), ElementsAre("TT-203", "PT-205"));
  EXPECT_LE(time_of(faults_in(events)[1].time()), demo::Plant::kStart + 19 * 24h + 5min);
  EXPECT_NEAR(faults_in(events)[1].alarm().causes(0).change(), 2, 0.3);
}

TEST_P(FaultAlarms, SaysOnceThatItsBaselineIsOutgrownAndStillFindsAJump) {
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

TEST_P(FaultAlarms, NamesTheTagsThatItSpreadsTo) {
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

TEST_P(FaultAlarms, ShortFaultsInTurnEachHaveAnAlarmThatSoonClears) {
  const std::vector<std::string> tags{"TT-201", "TT-202", "TT-203", "FT-201", "TT-204", "FT-203", "TT-203"};
  History history({}, 32);
  for (std::size_t i = 0; i < tags.size(); ++i) bump(history, tags[i], 16.3 + 2.0 * i, 30, 100);
  const Events events = run(history.rows, {"stages=faults"});
  ASSERT_EQ(blamed(events), tags);
  EXPECT_EQ(alarms_in(events).size(), tags.size()) << "they are no sign of an outgrown baseline";
  const Events cleared = faults_in(events, Alarm::CLEARED);
  ASSERT_EQ(cleared.size(), tags.size());
  for (const v1::Event& event : cleared) {
    EXPECT_LT(time_of(event.time()) - time_of(event.alarm().raised()), 12h);
    EXPECT_EQ(event.alarm().causes_size(), 1);
  }
}

TEST_P(FaultAlarms, AFaultThatHasEndedHidesNoSlowOneWhileItWaitsToClear) {
  History history({}, 18);
  for (const char* tag : {"TT-201", "FT-203", "TT-204"}) bump(history, tag, 16.3, 30, 50);
  history.alter("TT-203", [](double day, double value) { return value + 200 * std::max(day - 16.42, 0.0); });
  const Events events = run(history.rows, {"stages=faults"});
  ASSERT_EQ(blamed(events).size(), 2);
  EXPECT_EQ(blamed(events)[1], "TT-203");
  EXPECT_LT(time_of(faults_in(events)[1].time()), time_of(faults_in(events, Alarm::CLEARED).at(0).time()));
}

/// T0 fails, the feed has a gap, and for the 10 rows after that, these tags are off.
DenseMessage faults_around_gap(const std::vector<std::string>& after) {
  constexpr Duration kGap = 20 * 24h;
  DenseMessage rows = noise(8, 21 * 1440);
  add_error(rows, "T0", kGap - 1h, kGap, 50);
  for (int tag = 0; tag < 8; ++tag) add_error(rows, "T" + std::to_string(tag), kGap, kGap + 2h, NAN);
  for (const std::string& tag : after) add_error(rows, tag, kGap + 2h, kGap + 2h + 10min, 50);
  return rows;
}

TEST_P(FaultAlarms, HidesNoOtherThatComesWithAGap) {
  const auto raised = [&](const std::vector<std::string>& after) {
    return blamed(run(faults_around_gap(after), {"stages=faults"}));
  };
  EXPECT_THAT(raised({"T0"}), ElementsAre("T0"));
  EXPECT_THAT(raised({"T3"}), ElementsAre("T0", "T3"));
  EXPECT_THAT(raised({"T0", "T3"}), ElementsAre("T0", "T3"));
}

TEST_P(FaultAlarms, HidesNoOtherThatComesAsItsTagReturns) {
  for (const double minutes : {18.0, 1e6}) {
    History history({}, 20);
    bump(history, "TT-203", 16, 1e6, 12);
    bump(history, "PT-205", 18 - 30 * kMinute, 30, NAN);
    bump(history, "PT-205", 18, minutes, 3);
    EXPECT_THAT(blamed(run(history.rows, {"stages=faults"})), ElementsAre("TT-203", "PT-205")) << minutes;
  }
}

TEST_P(FaultAlarms, HearsACascadeInTheFirstRows) {
  for (const Index second : {3, 7}) {
    Table rows = related_tags(4000, 12);
    rows.block(3000, 3, 100, 1) += 8;
    rows.block(3008, second, 8, 1) += 200;
    const Events events = run_table(rows);
    const Events news = faults_in(events, second == 3 ? Alarm::CHANGED : Alarm::RAISED);
    ASSERT_FALSE(news.empty());
    EXPECT_EQ(news.back().alarm().causes(0).name(), fmt::format("T{}", second));
    EXPECT_NEAR(news.back().alarm().causes(0).change(), 200, 15);
  }
}

TEST_P(FaultAlarms, NamesATagThatCreepsAwayUnderASpreadFault) {
  Table rows = related_tags(8000, 20);
  for (const Index tag : {1, 3, 5}) rows.block(5000, tag, 3000, 1) += 30;
  rows.block(6000, 7, 2000, 1) += Column::LinSpaced(2000, 0, 20);
  const Events changes = faults_in(run_table(rows), Alarm::CHANGED);
  ASSERT_FALSE(changes.empty());
  EXPECT_THAT(changes.back().alarm().message(), HasSubstr("to T7"));
}

TEST_P(FaultAlarms, ASpreadFaultHidesNoJumpInTheTwinOfOneOfItsTags) {
  Table rows = table_of(noise(20, 8000));
  rows.col(1) = rows.col(0) + rows.col(1) / 20;
  // The alarm has room for four large errors and one of the twins, and the other tags keep the score high.
  for (Index tag = 2; tag < 20; ++tag) rows.block(5000, tag, 3000, 1) += tag < 6 ? 40 : 8;
  rows.block(5000, 0, 3000, 1) -= 1.5;
  const std::string named = faults_in(run_table(rows)).at(0).alarm().causes().rbegin()->name();
  ASSERT_THAT(named, testing::AnyOf("T0", "T1"));
  rows.block(6000, named == "T0" ? 1 : 0, 2000, 1) += named == "T0" ? 12 : -12;
  const std::vector<std::string> raised = blamed(run_table(rows));
  ASSERT_EQ(raised.size(), 2);
  EXPECT_EQ(raised[1], named == "T0" ? "T1" : "T0");
}

TEST_P(FaultAlarms, DoesNotCallATagNormalThatHasOnlyGoneMissing) {
  Table rows = related_tags(4000, 8);
  rows.block(2500, 3, 100, 1) += 20;
  rows.block(2600, 3, 1400, 1) = NAN;
  const Events cleared = faults_in(run_table(rows), Alarm::CLEARED);
  ASSERT_EQ(cleared.size(), 1);
  EXPECT_THAT(cleared[0].alarm().message(), HasSubstr("T3 is missing or frozen"));
}

TEST_P(FaultAlarms, SharesItsIncidentWithDriftsLateAnswer) {
  History history({}, 20);
  bump(history, "TT-203", 16.3, 10, 12);
  bump(history, "TT-203", 16.8, 1e6, 2);
  const Events events = run(history.rows);
  const Events raised = alarms_in(events);
  ASSERT_EQ(raised.size(), 2) << testing::PrintToString(alarm_outline(raised));
  EXPECT_GT(time_of(raised[1].time()), time_of(faults_in(events, Alarm::CLEARED).at(0).time()));
  EXPECT_EQ(raised[1].alarm().incident(), raised[0].alarm().incident());
}

}  // namespace
}  // namespace millwatch::test
