// The alarms of meters whose readings, or whose weather, come late.
#include <gmock/gmock.h>

#include <random>
#include <set>

#include "tests/support/meter_alarms.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using demo::Campus;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST_F(MeterAlarms, OneSuppliersFileDoesNotSilenceAnothersMeters) {
  open({"temperature=t"});
  for (int day = 0; day < 30; ++day) {
    for (const char* name : {"t", "m", "n"}) send(name, 24 * day, 24 * day + 24);
    EXPECT_EQ(time_of(fleet_of(*rig).judged()), Campus::kStart + 24h * (day + 1));
  }
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_EQ(trend(rig->events(), "scored_share").back(), 1);
}

TEST_F(MeterAlarms, HistoryThatComesLateIsLearnedFrom) {
  send("m", 24 * 60, 24 * 61);
  send("m", 0, 24 * 60, [](int hour) { return hour / 48 == 10 ? NAN : steady(hour); });
  send("m", 24 * 61, 24 * 63, [](int hour) { return 2 * steady(hour); });
  EXPECT_THAT(alarms(), ElementsAre("m,day_high,2025-03-09 23:00"));
  EXPECT_THAT(trend(rig->events(), "late_readings"), ElementsAre(0, 24 * 58, 0));
}

TEST_F(MeterAlarms, ABacklogIsJudgedWhenItComes) {
  MeterSamples().add_hours("m", 0, 24 * 40, steady).add_hours("late", 0, 24 * 40 + 7, steady).push_to(*rig);
  send("m", 24 * 40, 24 * 47);
  send("late", 24 * 40, 24 * 47, wasteful);
  send("late", 0, 24 * 47, wasteful);
  send("new", 0, 24 * 47, [](int hour) { return hour / 24 == 9 ? NAN : wasteful(hour); });
  EXPECT_THAT(alarms(), ElementsAre("late,silent,2025-02-16 06:00", "late,day_high,2025-02-18 23:00",
                                    "new,silent,2025-01-15 23:00", "new,day_high,2025-02-18 23:00"));
  EXPECT_EQ(alarms_in(rig->events(), v1::Alarm::CLEARED).size(), 2);
  EXPECT_NEAR(meter_in(fleet_of(*rig), "late").excess_kwh(), 720, 10);
  EXPECT_EQ(meter_in(fleet_of(*rig), "late").scored_days(), 47 - 21);
}

TEST_F(MeterAlarms, ASupplierWhoIsAlwaysLateIsSilentOnceAndStillJudged) {
  for (int day = 0; day < 50; ++day) {
    send("m", 24 * day, 24 * day + 24);
    if (day >= 3) send("slow", 24 * day - 72, 24 * day - 48, wasteful);
    if (day % 10 != 3) continue;
    Rig saved(meter_config(), *kernels);
    saved.resume_from(*rig);
    open({});
    rig->resume_from(saved);
  }
  EXPECT_THAT(alarms(), ElementsAre(HasSubstr("slow,silent"), "slow,day_high,2025-02-18 23:00"));
}

TEST_F(MeterAlarms, NorDoesOneWhoIsJustTooLateChatter) {
  const auto sticks = [](int hour) { return hour >= 24 * 10 ? 10 : steady(hour); };
  for (int hour = 0; hour < 24 * 20; ++hour) {
    send("m", hour, hour + 1);
    if (hour >= 72 && hour % 24 == 0) send("slow", hour - 72, hour - 48, sticks);
  }
  EXPECT_THAT(alarms(), ElementsAre(HasSubstr("slow,silent"), "slow,stuck,2025-01-16 23:00"));
}

TEST_F(MeterAlarms, ALateBatchLosesNoStuckMeter) {
  const auto sticks = [](int from) { return [=](int hour) { return hour >= from ? 7 : steady(hour); }; };
  MeterSamples()
      .add_hours("m", 0, 240, steady)
      .add_hours("starting", 0, 240, sticks(226))
      .add_hours("standing", 0, 240, sticks(200))
      .push_to(*rig);
  send("m", 240, 290);
  send("starting", 240, 290, sticks(226));
  send("standing", 240, 290, sticks(200));
  // The gap had ended the alarm that stood.
  EXPECT_THAT(alarms(), ElementsAre("standing,stuck,2025-01-15 07:00", HasSubstr("silent"), HasSubstr("silent"),
                                    "starting,stuck,2025-01-16 09:00", "standing,stuck,2025-01-16 00:00"));
}

TEST_F(MeterAlarms, AStuckMeterThatDiesAfterABacklogIsOnlySilent) {
  MeterSamples().add_hours("m", 0, 300, steady).add_hours("dies", 0, 240, steady).push_to(*rig);
  send("dies", 240, 290, [](int) { return 7; });
  send("m", 300, 600);
  const std::vector<v1::Event> cleared = alarms_in(rig->events(), v1::Alarm::CLEARED);
  ASSERT_FALSE(cleared.empty());
  EXPECT_EQ(cleared.back().alarm().id(), "campus/stuck/dies");
}

TEST_F(MeterAlarms, TheExcessOfABacklogIsThatOfPromptReadings) {
  open({"temperature=t"});
  const auto wastes_then_sticks = [](int hour) { return hour >= 24 * 50 ? 10 : wasteful(hour); };
  const auto sticks_high = [](int hour) { return hour / 24 >= 42 && hour / 24 < 47 ? 30 : steady(hour); };
  MeterSamples()
      .add_hours("t", 0, 24 * 40, steady)
      .add_hours("wastes", 0, 24 * 55, wastes_then_sticks)
      .add_hours("sticks", 0, 24 * 55, sticks_high)
      .push_to(*rig);
  send("t", 24 * 40, 24 * 55);
  EXPECT_NEAR(meter_in(fleet_of(*rig), "wastes").excess_kwh(), 720, 10);
  EXPECT_EQ(meter_in(fleet_of(*rig), "sticks").excess_kwh(), 0);
}

TEST_F(MeterAlarms, HoweverLateItsBatchesAMeterLosesNoAlarm) {
  constexpr int kHours = 24 * 150;
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    std::vector<double> load;
    while (load.size() < kHours) {
      const auto trouble = load.size() < 24 * 30 ? 9 : random() % 10;
      for (auto left = 1 + random() % 120; left > 0; --left) {
        const double usual = steady(static_cast<int>(load.size()));
        load.push_back(trouble == 0   ? 25
                       : trouble == 1 ? NAN
                       : trouble == 2 ? 2 * usual
                       : trouble == 3 ? usual / 2
                                      : usual);
      }
    }
    // A last day that is cut short would still wait.
    load[kHours - 1] = 1;
    const auto outcome = [&](int least_late, int most_late) {
      open({"temperature=t"});
      const auto of_load = [&](int hour) { return load[hour]; };
      for (int hour = 0, sent = 0, warmed = 0; hour < kHours;) {
        const int end = std::min(kHours, hour + 1 + static_cast<int>(random() % 40));
        const auto up_to = [&](int from) {
          return end == kHours ? end
                               : std::max(from, end - std::uniform_int_distribution(least_late, most_late)(random));
        };
        const int load_end = up_to(sent);
        const int weather_end = up_to(warmed);
        MeterSamples()
            .add_hours("prompt", std::exchange(hour, end), end, steady)
            .add_hours("m", std::exchange(sent, load_end), load_end, of_load)
            .add_hours("t", std::exchange(warmed, weather_end), weather_end, steady)
            .push_to(*rig);
      }
      finish(*rig);
      const std::vector<std::string> raised = alarms();
      std::set<std::string> found(raised.begin(), raised.end());
      std::erase_if(found, [](const std::string& alarm) { return alarm.find("silent") != std::string::npos; });
      return std::pair(found, meter_in(fleet_of(*rig), "m").excess_kwh());
    };
    const auto [prompt, prompt_excess] = outcome(0, 0);
    const auto [late, late_excess] = outcome(80, 200);
    EXPECT_THAT(late, testing::IsSupersetOf(prompt)) << seed;
    EXPECT_NEAR(late_excess, prompt_excess, 1e-6) << seed;
    EXPECT_THAT(outcome(0, 100).first, testing::IsSupersetOf(prompt)) << seed;
  }
}

TEST_F(MeterAlarms, WeatherMayComeAfterTheReadings) {
  open({"temperature=t"});
  for (int day = 0; day < 50; ++day) {
    send("m", 24 * day, 24 * day + 24, wasteful);
    send("t", 24 * day, 24 * day + 24);
  }
  EXPECT_THAT(alarms(), ElementsAre("m,day_high,2025-02-18 23:00"));
}

TEST_F(MeterAlarms, BlankCellsOfASlowSupplierAreWaitedFor) {
  MeterSamples()
      .add_hours("m", 0, 100, steady)
      .add_hours("n", 0, 100, [](int hour) { return hour < 70 ? steady(hour) : NAN; })
      .push_to(*rig);
  rig->flush();
  send("n", 70, 100);
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_EQ(time_of(fleet_of(*rig).judged()), Campus::kStart + 100h);
}

TEST_F(MeterAlarms, NeitherABillNorAWrongDateHurriesTheOthers) {
  MeterSamples().add("m", -24h * 7000, 1).add("n", -24h * 200, 1).push_to(*rig);
  for (int day = 0; day < 40; ++day) {
    MeterSamples()
        .add_hours("m", 24 * day, 24 * day + 24, steady)
        .add_hours("n", 24 * day, 24 * day + 24, steady)
        .push_to(*rig);
    if (day == 10) MeterSamples(24h * 90).add("billed", 24h * day, 5000).push_to(*rig);
    if (day == 20) MeterSamples().add("m", 24h * 26, 10).push_to(*rig);
  }
  finish(*rig);
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_EQ(rig->stream().rows().waiting(), 0);
  EXPECT_EQ(meter_in(fleet_of(*rig), "m").peers_size(), 1);
}

TEST_F(MeterAlarms, ACorrectionChangesWhatIsExpectedButWithdrawsNothing) {
  send("m", 0, 24 * 40, [](int hour) { return hour / 24 == 20 ? NAN : steady(hour); });
  send("m", 0, 24 * 40, [](int hour) { return 3 * steady(hour); });
  send("m", 24 * 40, 24 * 45, [](int hour) { return 3 * steady(hour); });
  EXPECT_THAT(alarms(), ElementsAre("m,silent,2025-01-26 23:00"));
  EXPECT_NEAR(fleet_of(*rig).meters(0).last_day().day().expected(), 30, 0.1);
}

}  // namespace
}  // namespace millwatch::test
