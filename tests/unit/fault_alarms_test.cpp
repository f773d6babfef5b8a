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

/// Between these times since 1970.
void add_error(DenseMessage& rows, const std::string& tag, Duration from, Duration to, double error) {
  alter(rows, tag, [&](TimePoint time, double value) {
    return time >= TimePoint{from} && time < TimePoint{to} ? value + error : value;
  });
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

TEST_P(FaultAlarms, UnderAnOutgrownBaselineFindsALeapThatComesWithAGapOnce) {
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

TEST_P(FaultAlarms, UnderAnOutgrownBaselineALeapIsNotHeldAgainstItsOwnStart) {
  DenseMessage rows = restless_plant(32);
  alter(rows, "T0", [](TimePoint time, double value) {
    const double minutes = to_seconds(time - TimePoint{30 * 24h}) / 60;
    return minutes >= -10 && minutes < 0 ? NAN : value + 30 * std::clamp((minutes + 1) / 3, 0.0, 1.0);
  });
  EXPECT_THAT(blamed_once_outgrown(run(rows, {"stages=faults"})), Contains("T0").Times(1));
}

TEST_P(FaultAlarms, UnderAnOutgrownBaselineLastingFaultsDoNotRaiseEachOtherOverGaps) {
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

TEST_P(FaultAlarms, UnderAnOutgrownBaselineAFaultThatWasTakenInHidesNoOther) {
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

TEST_P(FaultAlarms, UnderAnOutgrownBaselineATagThatWasTakenInCanFailAgain) {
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

TEST_P(FaultAlarms, UnderAnOutgrownBaselineOneOfTwoTagsThatWereTakenInCanBeMendedAndFailAgain) {
  DenseMessage rows = restless_plant(38);
  add_error(rows, "T0", 30 * 24h, 35 * 24h, 40);
  add_error(rows, "T2", 30 * 24h, 38 * 24h, 60);
  add_error(rows, "T7", 36 * 24h, 38 * 24h, 80);
  add_error(rows, "T0", 37 * 24h - 10min, 37 * 24h, NAN);
  add_error(rows, "T0", 37 * 24h, 38 * 24h, 60);
  EXPECT_THAT(blamed_once_outgrown(run(rows, {"stages=faults"})), ElementsAre("T6", "T2", "T7", "T0"));
}

TEST_P(FaultAlarms, UnderAnOutgrownBaselineATagThatIsHalfMendedWithAnotherIsBlamedAgain) {
  DenseMessage rows = restless_plant(38);
  add_error(rows, "T0", 30 * 24h, 35 * 24h, 60);
  add_error(rows, "T2", 30 * 24h + 1h, 35 * 24h, 90);
  add_error(rows, "T2", 35 * 24h, 38 * 24h, 30);
  add_error(rows, "T7", 36 * 24h, 38 * 24h, 80);
  const Events changed = faults_in(run(rows, {"stages=faults"}), Alarm::CHANGED);
  ASSERT_THAT(changed, testing::Not(IsEmpty()));
  EXPECT_THAT(changed.back().alarm().message(), HasSubstr("from T7 to T2"));
}

TEST_P(FaultAlarms, UnderAnOutgrownBaselineOneOfTwinTagsThatWasTakenInGetsNoLaterBlame) {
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

TEST_P(FaultAlarms, UnderAnOutgrownBaselineOddRowsOfATagThatWasTakenInPutNoLaterBlameOnIt) {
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
