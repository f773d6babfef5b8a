// The alarms and trends of a fleet, and what it stores and uploads.
#include <gmock/gmock.h>

#include <numeric>
#include <set>

#include "daemon/demo/campus.hpp"
#include "daemon/runtime/thread_crew.hpp"
#include "pipeline/meters/year.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/meter_alarms.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using demo::Campus;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

void play(Rig& rig, const Campus& campus, int first_hour, int hours) {
  std::vector<float> values;
  const v1::Header header = campus.message(first_hour, hours, values);
  rig.push(Message{header, std::as_bytes(std::span(values))});
}

std::set<std::string> incidents_of(const std::vector<v1::Event>& events) {
  std::set<std::string> incidents;
  for (const v1::Event& event : alarms_in(events)) incidents.insert(event.alarm().incident());
  return incidents;
}

using MeterStream = DeviceTest;

TEST_P(MeterStream, FindsEachTroubleOfTheCampus) {
  for (const std::uint64_t seed : {1, 2, 3}) {
    Rig rig(Campus::stream(), kernels());
    play(rig, Campus({.seed = seed}), 0, 24 * Campus::kDays);
    rig.flush();
    std::set<std::string> found;
    for (const v1::Event& event : alarms_in(rig.events())) found.insert(event.alarm().id());
    EXPECT_THAT(found, testing::IsSupersetOf({"campus/night-high/Chemistry", "campus/stuck/Sports-hall",
                                              "campus/silent/Block-1", "campus/silent/Block-12",
                                              "campus/day-high/Engineering"}));
    // The first warm nights that a stream sees are beyond what it has learned, and may pass for waste.
    EXPECT_THAT(
        meter_alarms(rig.events()),
        Each(testing::ContainsRegex("Chemistry|Engineering|Sports-hall|,silent,2025-05-28|night_high,2025-06-2")));
    EXPECT_THAT(incidents_of(rig.events()), Contains(HasSubstr("silent")).Times(1));
  }
}

TEST_P(MeterStream, ALargeFleetHasTheSameEventsOnManyProcessors) {
  const Campus campus({.buildings = 1300});
  const auto crew = thread_crew(3);
  const auto events_with = [&](const Crew& with) {
    Rig rig(Campus::stream(), kernels(), with);
    std::vector<float> values;
    for (int day = 110; day < 146; ++day) {
      const v1::Header header = campus.message(24 * day, 24, values);
      for (std::size_t hour = 0; day > 140 && hour < 24; ++hour) {
        for (const int column : {512, 513, 1300}) values[hour * 1301 + column] *= 2;
      }
      rig.push(Message{header, std::as_bytes(std::span(values))});
    }
    rig.flush();
    for (const int building : {511, 512, 1299})
      EXPECT_THAT(meter_alarms(rig.events()), Contains(HasSubstr(Campus::name_of(building) + ",day_high")));
    return as_json(rig.events());
  };
  EXPECT_TRUE(events_with(*crew) == events_with(kAlone));
}

TEST_P(MeterStream, ALargeFleetsHoursAreTakenAlikeOnManyProcessorsEvenIfLateOrNamedTwice) {
  const auto crew = thread_crew(3);
  const Campus campus({.buildings = 9000});
  const auto state_with = [&](const Crew& with) {
    Rig rig(meter_config({"temperature=temp_c", "lateness=3h"}), kernels(), with);
    const auto push = [&](int hour, float factor, const std::map<int, std::string>& names = {}) {
      std::vector<float> values;
      v1::Header header = campus.message(hour, 1, values);
      for (float& value : values) value *= factor;
      for (const auto& [column, name] : names) header.mutable_dense()->set_tags(column, name);
      rig.push(Message{header, std::as_bytes(std::span(values))});
    };
    for (int hour = 0; hour < 10; ++hour) push(hour, 1);
    push(2, 2);
    push(10, 1, {{256, Campus::name_of(254)}, {8000, Campus::name_of(3)}});
    EXPECT_THAT([&] { push(11, 1, {{255, "first\n"}, {256, "second\n"}}); },
                testing::ThrowsMessage<Refused>(HasSubstr("first")));
    EXPECT_EQ(rig.stream().rows().processed, 12);
    return rig.stream().save();
  };
  EXPECT_TRUE(state_with(*crew) == state_with(kAlone));
}

TEST_P(MeterStream, FitsThatAreMadeAheadFollowCorrectionsAndTheDaysOwnWeather) {
  const Campus campus({.buildings = 5});
  const auto events_with = [&](bool ahead) {
    Rig rig(meter_config({"temperature=temp_c", "list_days=true", "lateness=0s"}), kernels());
    play(rig, campus, 0, 24 * 40);
    for (int hour = 24 * 40; hour < 24 * 46; ++hour) {
      play(rig, campus, hour, 1);
      while (ahead && rig.stream().work_ahead()) {
      }
      if (hour % 48 != 22) continue;
      // Of a fortnight ago, just before the day ends: the weather, or one meter.
      MeterSamples()
          .add_hours(hour % 96 == 22 ? "temp_c" : "Library", hour - 360, hour - 330, [](int) { return 40; })
          .push_to(rig);
    }
    return as_json(rig.events());
  };
  const std::vector<std::string> expected = events_with(false);
  EXPECT_THAT(expected, Contains(HasSubstr("expected")).Times(testing::Gt(50)));
  EXPECT_TRUE(events_with(true) == expected);
}

TEST_P(MeterStream, EventsDoNotDependOnCutsQuestionsOrRestarts) {
  const Campus campus({.buildings = 14});
  const StreamConfig config = meter_config({"temperature=temp_c", "zone=America/New_York", "list_days=true"});
  constexpr int kHours = 24 * 400;
  Rig whole(config, kernels());
  play(whole, campus, 0, kHours);
  whole.flush();

  auto rig = std::make_unique<Rig>(config, kernels());
  for (int hour = 0, step = 0; hour < kHours; ++step) {
    const int hours = std::min(kHours - hour, step % 7 == 0 ? 211 : 1 + step % 5);
    play(*rig, campus, std::exchange(hour, hour + hours), hours);
    if (step % 40 == 7) fleet_of(*rig);
    if (step % 3 == 0) rig->stream().save();
    if (step % 2 == 0) rig->stream().work_ahead();
    if (step % 31 != 0) continue;
    auto next = std::make_unique<Rig>(config, kernels());
    next->resume_from(*rig);
    rig = std::move(next);
  }
  rig->flush();
  EXPECT_TRUE(as_json(rig->events()) == as_json(whole.events()));
  EXPECT_TRUE(fleet_of(*rig).SerializeAsString() == fleet_of(whole).SerializeAsString());
}

TEST_P(MeterStream, AMeterThatLeavesItsPeersShowsInItsDissimilarity) {
  const Campus campus({.buildings = 20, .faults = false});
  Rig rig(meter_config({"limits={dissimilarity: above 0.08}"}), kernels());
  MeterSamples samples;
  for (int i = 0; i < 20; ++i) {
    // One takes on a night shift in the last week.
    samples.add_hours(Campus::name_of(i), 0, 24 * 70, [&](int hour) {
      return campus.reading(i, hour) * (i == 6 && hour >= 24 * 63 && hour % 24 < 6 ? 3 : 1);
    });
  }
  samples.push_to(rig);
  rig.flush();
  EXPECT_EQ(trend(rig.events(), "dissimilarity").size(), 20 * 8);
  EXPECT_THAT(meter_alarms(rig.events()), Contains(HasSubstr("limit")).Times(1));
  EXPECT_THAT(meter_alarms(rig.events()), Contains("Offices,limit,2025-03-17 00:00"));
  Rig without(meter_config({"limits={dissimilarity: above 0.08}", "exclude=[Offices]"}), kernels());
  without.resume_from(rig);
  EXPECT_THAT(alarm_outline(without.events()), Contains(HasSubstr("campus/limit/dissimilarity/Offices LIMIT CLEARED")));
  EXPECT_GT(meter_in(fleet_of(rig), "Offices").dissimilarity(), 3 * meter_in(fleet_of(rig), "Library").dissimilarity());
}

TEST_P(MeterStream, SundayIsJudgedWithoutWaitingForThePeersWhichFollowAnHourLaterOrAtAFlush) {
  const Campus campus({.buildings = 20, .faults = false});
  const StreamConfig config = meter_config({"lateness=1h"});
  const auto send = [&](Rig& rig, int from, int to) {
    MeterSamples samples;
    for (int i = 0; i < 20; ++i)
      samples.add_hours(Campus::name_of(i), from, to, [&](int hour) { return campus.reading(i, hour); });
    samples.push_to(rig);
  };
  constexpr int kEnd = 24 * 21;
  Rig rig(config, kernels());
  send(rig, 0, kEnd + 1);
  EXPECT_EQ(trend(rig.events(), "energy").size(), 21);
  EXPECT_EQ(trend(rig.events(), "dissimilarity").size(), 0);

  Rig restarted(config, kernels());
  restarted.resume_from(rig);
  send(restarted, kEnd + 1, kEnd + 2);
  EXPECT_EQ(trend(restarted.events(), "dissimilarity").size(), 20);

  Rig flushed(config, kernels());
  send(flushed, 0, kEnd);
  flushed.flush();
  EXPECT_TRUE(as_json(flushed.events()) == as_json(restarted.events()));
}

ON_EACH_DEVICE(MeterStream);

TEST_F(MeterAlarms, SayHowMuchIsAtStake) {
  send("m", 0, 24 * 100, [](int hour) -> double {
    const int day = hour / 24;
    return day == 60   ? 3
           : day == 70 ? NAN
                       : steady(hour) + (day >= 40 && day < 45    ? 5
                                         : day == 80 || day == 81 ? -4
                                                                  : 0);
  });
  std::vector<double> stakes;
  for (const v1::Event& event : alarms_in(rig->events())) stakes.push_back(event.alarm().causes(0).change());
  EXPECT_THAT(alarms(),
              ElementsAre("m,day_high,2025-02-16 23:00", "m,night_high,2025-02-18 23:00", "m,stuck,2025-03-07 23:00",
                          "m,silent,2025-03-17 23:00", "m,day_low,2025-03-28 23:00"));
  EXPECT_THAT(stakes, testing::Pointwise(testing::DoubleNear(15), {240, 480, 240, 240, 192}));
  EXPECT_EQ(incidents_of(rig->events()).size(), 4);
  EXPECT_EQ(alarms_in(rig->events(), v1::Alarm::CLEARED).size(), 5);
  // The days that both alarms have count once.
  EXPECT_NEAR(fleet_of(*rig).meters(0).excess_kwh(), 600, 15);
  EXPECT_EQ(fleet_of(*rig).meters(0).excess_days(), 5);
}

TEST_F(MeterAlarms, DaysFollowTheSitesClockAndSkipHolidays) {
  const TempDir folder;
  open({"zone=Australia/Sydney", "list_days=true", "holidays=" + folder.write("days.csv", "2025-04-07\n").string()});
  // One more kWh from 01:00 to 05:00, before and after the clocks go back on 6 April.
  send("m", 0, 24 * 100, [](int hour) {
    const int clock = (hour + (hour < 24 * 89 + 16 ? 11 : 10)) % 24;
    return clock >= 1 && clock <= 4 ? 2 : 1;
  });
  std::map<std::string, v1::MeterDay> days;
  for (const v1::Event& event : rig->events()) days[event.meter_day().date()] = event.meter_day();
  EXPECT_DOUBLE_EQ(days["2025-04-05"].day().value(), 28.0 / 24);
  EXPECT_DOUBLE_EQ(days["2025-04-06"].day().value(), 30.0 / 25);
  EXPECT_FALSE(days.contains("2025-04-07"));
  for (const char* date : {"2025-04-05", "2025-04-06", "2025-04-08"}) EXPECT_EQ(days[date].night().value(), 2);
  EXPECT_THAT(alarms(), IsEmpty());
}

TEST_F(MeterAlarms, ADeadFeedIsOneIncidentAndEndsWithItsData) {
  for (const char* meter : {"m", "n"}) send(meter, 0, 100);
  send("m", 100, 120);
  send("n", 100, 120);
  for (int hour = 120; hour < 180; ++hour) tick(hour * 1h);
  EXPECT_THAT(alarms(), ElementsAre(",stream_silent,2025-01-12 12:00"));
  tick(180h);
  EXPECT_THAT(alarms(), testing::IsSupersetOf({"m,silent,2025-01-11 23:00", "n,silent,2025-01-11 23:00"}));
  EXPECT_EQ(incidents_of(rig->events()).size(), 1);
  MeterSamples().add_hours("m", 120, 181, steady).add_hours("n", 120, 181, steady).push_to(*rig);
  rig->flush();
  tick(181h);
  EXPECT_EQ(alarms_in(rig->events(), v1::Alarm::CLEARED).size(), 3);
  EXPECT_EQ(fleet_of(*rig).meters(0).valid_hours(), 181);
}

TEST_F(MeterAlarms, APlaceholderIsNotLearnedFrom) {
  const auto spoilt = [](int hour) {
    return hour == 24 * 5 + 12 ? 99999 : hour == 24 * 13 + 2 ? -9999 : wasteful(hour);
  };
  send("m", 0, 24 * 90, spoilt);
  EXPECT_THAT(alarms(), ElementsAre("m,day_high,2025-02-18 23:00"));
  EXPECT_NEAR(fleet_of(*rig).meters(0).excess_kwh(), 720, 10);
  EXPECT_EQ(time_of(fleet_of(*rig).meters(0).odd_hour()), Campus::kStart + 132h);
  Rig bounded(meter_config({"max_power=100"}), *kernels);
  bounded.resume_from(*rig);
  EXPECT_FALSE(fleet_of(bounded).meters(0).has_odd_hour());
  EXPECT_NEAR(fleet_of(bounded).meters(0).metered_kwh(), 240 * 93 - 20, 1);
}

TEST_F(MeterAlarms, ADeadTemperatureFeedIsSaidToStopTheDailyAlarms) {
  open({"temperature=t", "temperature_unit=f"});
  MeterSamples()
      .add_hours("m", 0, 24 * 40, steady)
      .add_hours("t", 0, 24 * 40, [](int hour) { return hour == 99 || hour / 120 == 6 ? -999 : 50; })
      .push_to(*rig);
  rig->flush();
  EXPECT_THAT(alarms(), ElementsAre(",not_monitoring,2025-02-07 00:00"));
  EXPECT_EQ(alarms_in(rig->events(), v1::Alarm::CLEARED).size(), 1);
  EXPECT_EQ(fleet_of(*rig).meters(0).percentiles(0).centre_c(), 9.6875);
}

TEST_F(MeterAlarms, ALongGapInTheTemperatureStandsUntilDaysAreScoredAgain) {
  open({"temperature=t"});
  MeterSamples()
      .add_hours("m", 0, 24 * 100, steady)
      .add_hours("t", 0, 24 * 100, [](int hour) { return hour >= 24 * 50 && hour < 24 * 70 ? NAN : 10; })
      .push_to(*rig);
  rig->flush();
  EXPECT_THAT(alarms(), ElementsAre(HasSubstr("not_monitoring")));
  EXPECT_THAT(alarms_in(rig->events(), v1::Alarm::CHANGED).at(0).alarm().message(), HasSubstr("four recent weeks"));
  const std::vector<double> scored = trend(rig->events(), "scored_share");
  EXPECT_EQ(scored.at(90), 0);
  EXPECT_EQ(scored.at(91), 1);
  EXPECT_EQ(time_of(alarms_in(rig->events(), v1::Alarm::CLEARED).at(0).time()), Campus::kStart + 92 * 24h);
}

TEST_F(MeterAlarms, AMeterThatIsRepairedHasWastedNothing) {
  for (const int days : {10, 14, 20, 30, 90}) {
    open({});
    const auto repaired = [&](int hour) { return hour / 24 >= 60 && hour / 24 < 60 + days ? 0 : steady(hour); };
    send("m", 0, 24 * (120 + days), repaired);
    EXPECT_THAT(alarms(), AllOf(Contains(HasSubstr("stuck")), testing::Not(Contains(HasSubstr("high"))))) << days;
    EXPECT_EQ(meter_in(fleet_of(*rig), "m").excess_kwh(), 0) << days;
  }
}

TEST_F(MeterAlarms, AFortnightStuckInWinterBendsNoLaterFit) {
  open({"temperature=outdoor"});
  const auto outdoor = [](int hour) {
    const int day = hour / 24;
    return 10 - 9 * std::cos(day / 58.0) + 4 * std::sin(day * day / 90.0);
  };
  const auto use = [&](int hour) {
    return hour / 24 >= 30 && hour / 24 < 44 ? 0 : steady(hour) - 7 + 1.5 * std::max(15 - outdoor(hour), 0.0);
  };
  MeterSamples().add_hours("outdoor", 0, 24 * 200, outdoor).add_hours("m", 0, 24 * 200, use).push_to(*rig);
  rig->flush();
  // It is repaired on 19 February.
  for (const std::string& alarm : alarms()) EXPECT_LT(alarm.substr(alarm.rfind(',') + 1), "2025-02-19") << alarm;
  EXPECT_THAT(alarms(), Contains(HasSubstr("stuck")));
}

TEST_F(MeterAlarms, NorDoStuckNightsOfBrokenDaysOrStuckWeekendsLongAgoRaiseAnything) {
  for (const bool broken : {false, true}) {
    open({});
    send("m", 0, 24 * 300, [&](int hour) {
      if (hour / 24 >= 60 && hour / 24 < 200) return broken && hour / 24 > 61 && hour % 24 == 12 ? double{NAN} : 0;
      return steady(hour) * (hour / 24 % 7 >= 5 ? 0.4 : 1);
    });
    // It is repaired on 25 July.
    for (const std::string& alarm : alarms()) EXPECT_LT(alarm.substr(alarm.rfind(',') + 1), "2025-07-25") << alarm;
    EXPECT_THAT(alarms(), Contains(HasSubstr("stuck")));
  }
}

TEST_F(MeterAlarms, WasteAfterARepairIsHeldAgainstTheUseBeforeTheMeterStuck) {
  send("m", 0, 24 * 90, [](int hour) { return hour / 24 < 60 ? steady(hour) : hour / 24 < 80 ? 0 : 2 * steady(hour); });
  EXPECT_THAT(alarms(), Contains("m,day_high,2025-03-28 23:00"));
  EXPECT_NEAR(meter_in(fleet_of(*rig), "m").excess_kwh(), 10 * 240, 20);
}

TEST_F(MeterAlarms, MissingHoursHideNoStuckMeter) {
  const auto stuck_but_for = [](int from, int to) {
    return [=](int hour) { return hour < 240 ? steady(hour) : hour >= 240 + from && hour < 240 + to ? NAN : 7; };
  };
  MeterSamples()
      .add_hours("early", 0, 480, stuck_but_for(14, 15))
      .add_hours("brief", 0, 480, stuck_but_for(72, 75))
      .add_hours("long", 0, 480, stuck_but_for(72, 120))
      .push_to(*rig);
  rig->flush();
  EXPECT_THAT(alarms(),
              ElementsAre("brief,stuck,2025-01-16 23:00", "long,stuck,2025-01-16 23:00", "early,stuck,2025-01-17 14:00",
                          "long,silent,2025-01-19 23:00", "long,stuck,2025-01-21 23:00"));
  EXPECT_THAT(alarm_outline(alarms_in(rig->events(), v1::Alarm::CLEARED)), Each(HasSubstr("/long")));
}

TEST_F(MeterAlarms, AnOutageOfThousandsIsOneIncident) {
  open({"on_delay={SILENT: 2h}"});
  const Campus campus({.buildings = 20'000, .faults = false});
  std::vector<float> values;
  const v1::Header header = campus.message(0, 32, values);
  std::fill(values.begin() + 20'001 + 9'000, values.end(), NAN);
  rig->push(Message{header, std::as_bytes(std::span(values))});
  finish(*rig);
  EXPECT_EQ(alarms().size(), 20'001);
  EXPECT_EQ(incidents_of(rig->events()).size(), 1);

  v1::Command ack = command(v1::Action::ACK, "campus/silent/nobody");
  for (const v1::Event& event : alarms_in(rig->events())) ack.add_more_targets(event.alarm().id());
  EXPECT_THAT(rig->operate(ack), testing::StartsWith("there is no alarm 'campus/silent/nobody'"));
  EXPECT_EQ(alarms_in(rig->events(), v1::Alarm::HANDLED).size(), 20'001);
}

TEST_F(MeterAlarms, ACheckpointWritesOnlyWhatHasChanged) {
  open({"temperature=temp_c"});
  const Campus campus({.buildings = 30});
  const auto stored = [&] {
    rig->stream().save();
    std::set<std::string> blocks;
    for (const auto& [id, spool] : rig->spools().kept) blocks.insert(spool.begin(), spool.end());
    return blocks;
  };
  const auto bytes = [](const std::set<std::string>& blocks, const std::set<std::string>& known = {}) {
    return std::accumulate(blocks.begin(), blocks.end(), 0.0,
                           [&](double sum, auto& block) { return sum + (known.contains(block) ? 0 : block.size()); });
  };
  constexpr int kHours = 24 * 420;
  play(*rig, campus, 0, kHours);
  const std::set<std::string> year = stored();
  EXPECT_LT(bytes(year), 1.1 * 30 * 8760 * 4);
  play(*rig, campus, kHours - 500, 501);
  send("Library", 5000, 5001);
  EXPECT_LT(bytes(stored(), year), 1500);
  for (int hour = kHours + 1; hour < kHours + 400; ++hour) {
    play(*rig, campus, hour, 1);
    rig->stream().save();
  }
  EXPECT_LT(bytes(stored()), 1.15 * 30 * 8760 * 4);
}

/// Counts the hours that it is given.
struct CountingWindow final : meters::Window {
  explicit CountingWindow(std::size_t& written) : written(written) {}
  void grow(int /*rows*/) override {}
  void write(std::span<const int> /*rows*/, int /*slot*/, std::span<const float> values) override {
    written += values.size();
  }
  std::span<const meters::Histogram> histograms(meters::Rows /*rows*/) override { return {}; }
  std::span<const meters::ParxFit> parx(meters::Rows /*rows*/, const meters::ParxPlan& /*plan*/) override { return {}; }
  std::span<const meters::Thermal> thermal(meters::Rows /*rows*/, const meters::ThermalPlan& /*plan*/) override {
    return {};
  }
  std::span<const meters::Peers> peers(int /*least_shared*/) override { return {}; }
  std::span<const float> cosines(int /*row*/, int /*least_shared*/) override { return {}; }

  std::size_t& written;
};

TEST(MeterYear, ANewHourUploadsOnlyThatHour) {
  const meters::MeterConfig config(meter_config().settings);
  meters::Ledger ledger(config);
  std::size_t written = 0;
  meters::Year year(config, ledger, std::make_unique<CountingWindow>(written));
  const auto put = [&](int place, int hour, double kwh) { ledger.put(place, {hour * 3600, 3600, false, kwh}); };
  const auto uploads = [&](int end) {
    year.move_to(end);
    return std::exchange(written, 0);
  };
  ledger.reach.first = 0;
  for (const char* meter : {"a", "b", "c"}) {
    for (int place = ledger.open(meter), hour = 0; hour < 9000; ++hour) put(place, hour, 1);
  }
  EXPECT_EQ(uploads(9000), 3 * 8760);
  for (int place = 0; place < 3; ++place) put(place, 9000, 1);
  EXPECT_EQ(uploads(9001), 3);
  put(0, 4000, 1);
  EXPECT_EQ(uploads(9001), 0);
  put(0, 4000, 2);
  EXPECT_EQ(uploads(9001), 24);
}

}  // namespace
}  // namespace millwatch::test
