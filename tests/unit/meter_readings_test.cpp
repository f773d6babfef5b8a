// From readings to hours.
#include <gmock/gmock.h>

#include <random>

#include "daemon/demo/campus.hpp"
#include "pipeline/meters/series.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/meters.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;
using v1::SparseSamples;

template <bool kInstants>
void hold_against_a_map(unsigned seed) {
  using namespace meters;
  std::mt19937 random(seed);
  Series<kInstants> series;
  std::map<Second, std::tuple<int, bool, double>> model;
  for (int i = 0; i < 400; ++i) {
    const int length = kInstants ? 0 : random() % 20 == 0 ? 30 : 60;
    const Reading reading{static_cast<Second>(random() % 80) * 60 - 900 + (random() % 20 == 0 ? 7 : 0), length,
                          random() % 8 == 0, static_cast<double>(random() % 3)};
    const auto before = model;
    if (!reading.estimated || !model.contains(reading.start) || std::get<bool>(model[reading.start]))
      model[reading.start] = {length, reading.estimated, reading.value};
    ASSERT_EQ(series.put(reading), model != before);
    const Second time = static_cast<Second>(random() % 5000) - 1000;
    if (i % 10 == 0) {
      const std::array<typename Series<kInstants>::Value, 3> values{1, 2, 0};
      const bool free = model.lower_bound(time) == model.upper_bound(time + 120);
      const bool filled = series.fill_gap({.start = time, .step = 60, .count = 3}, values.data());
      ASSERT_TRUE(free || !filled);
      for (int k = 0; filled && k < 3; ++k) model[time + 60 * k] = {kInstants ? 0 : 60, false, values[k]};
    }
    if (i % 150 == 149) {
      series.forget_before(time);
      model.erase(model.begin(), model.lower_bound(time));
    }
    decltype(model) found;
    series.each(time, time + 2000, [&](const Reading& r) { found[r.start] = {r.length, r.estimated, r.value}; });
    const auto next = model.lower_bound(time);
    ASSERT_EQ(found, decltype(model)(next, model.lower_bound(time + 2000)));
    ASSERT_EQ(series.next_from(time), next == model.end() ? INT64_MAX : next->first);
    ASSERT_EQ(series.previous(time), next == model.begin() ? time : std::prev(next)->first);
  }
}

TEST(MeterSeries, BehavesAsAMapByStart) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    hold_against_a_map<false>(seed);
    hold_against_a_map<true>(seed);
  }
}

class MeterReadings : public testing::Test {
 protected:
  void open(const std::vector<std::string>& assignments = {}) { rig.emplace(meter_config(assignments), *kernels); }
  void push(const MeterSamples& samples) { samples.push_to(*rig); }
  std::vector<float> hours(const std::string& meter = "m") {
    const v1::Meter found = meter_in(fleet_of(*rig), meter);
    return {found.hours_kwh().begin(), found.hours_kwh().end()};
  }
  std::string refusal(const MeterSamples& samples) try {
    push(samples);
    return "it was taken";
  } catch (const Refused& refused) {
    return refused.what();
  }
  /// A register, read every half hour.
  void push_reads(std::initializer_list<double> reads) {
    MeterSamples samples;
    for (int i = 0; const double read : reads) samples.add("m", i++ * 30min, read);
    push(samples);
    finish(*rig);
  }

  std::unique_ptr<Kernels> kernels = cpu_backend()->open();
  std::optional<Rig> rig{std::in_place, meter_config(), *kernels};
};

TEST_F(MeterReadings, AnHourIsWholeOrMissing) {
  MeterSamples samples(15min);
  for (int i = 0; i < 16; ++i) samples.add("m", i * 15min, i == 5 ? NAN : i == 10 ? INFINITY : i);
  push(samples);
  EXPECT_THAT(hours(), ElementsAre(6, IsNan(), IsNan(), 54));
  push(MeterSamples(15min).add("m", 75min, 100));
  EXPECT_THAT(hours(), ElementsAre(6, 117, IsNan(), 54));
}

TEST_F(MeterReadings, IntervalsAreSpreadOverTheHoursTheyOverlap) {
  push(MeterSamples(90min).add("m", 0min, 30).add("m", 90min, 60));
  push(MeterSamples(91min).add("m", 180min, 91));
  push(MeterSamples().add("n", 30min, 10).add("n", 90min, 20).add("n", 150min, 40));
  EXPECT_THAT(hours(), ElementsAre(20, 30, 40));
  EXPECT_EQ(meter_in(fleet_of(*rig), "m").metered_kwh(), 181);
  EXPECT_THAT(hours("n"), ElementsAre(15, 30));
}

TEST_F(MeterReadings, OverlappingIntervalsAreNeverCountedTwice) {
  push(MeterSamples().add_hours("m", 0, 4, [](int) { return 8; }));
  push(MeterSamples(15min).add("m", 75min, 2));
  EXPECT_THAT(hours(), ElementsAre(8, IsNan(), 8, 8));
  push(MeterSamples(15min).add("m", 60min, 2).add("m", 90min, 2).add("m", 105min, 3));
  EXPECT_THAT(hours(), ElementsAre(8, 9, 8, 8));
}

TEST_F(MeterReadings, UnitsPowerEndStampsAndJitter) {
  open({"unit=kW", "stamps=end", "zero_is_missing=true"});
  MeterSamples samples(30min);
  for (const char* meter : {"m", "watt-hours", "gas"})
    samples.add(meter, 30min + 2s, 10).add(meter, 1h - 1s, 30).add(meter, 90min, 0).add(meter, 2h, 5);
  for (const char* unit : {"", "Wh", "11 kWh"}) samples.header.mutable_sparse()->add_units(unit);
  push(samples);
  EXPECT_THAT(hours(), ElementsAre(20));
  EXPECT_THAT(hours("watt-hours"), ElementsAre(testing::FloatEq(0.04F)));
  EXPECT_THAT(hours("gas"), ElementsAre(440));
  EXPECT_EQ(time_of(fleet_of(*rig).meters(0).first_hour()), demo::Campus::kStart);
}

TEST_F(MeterReadings, TheLastWinsButNoEstimateOrGapReplacesAReading) {
  push(MeterSamples()
           .add("m", 0h, 1)
           .add("m", 1h, 2, SparseSamples::UNCERTAIN)
           .add("m", 2h, 3)
           .add("m", 3h, 4)
           .add("m", 0h, 5));
  push(MeterSamples()
           .add("m", 1h, 6, SparseSamples::UNCERTAIN)
           .add("m", 2h, 7, SparseSamples::UNCERTAIN)
           .add("m", 3h, NAN)
           .add("m", 0h, 9, SparseSamples::BAD));
  EXPECT_THAT(hours(), ElementsAre(5, 6, 3, 4));
  EXPECT_EQ(fleet_of(*rig).meters(0).estimated_readings(), 1);
  push(MeterSamples().add("m", 1h, 8));
  EXPECT_THAT(hours(), ElementsAre(5, 8, 3, 4));
  EXPECT_EQ(fleet_of(*rig).meters(0).estimated_readings(), 0);
}

TEST_F(MeterReadings, ARolloverIsLoggedAndAResetIsAnAlarm) {
  open({"measure=register", "modulus=1000", "max_power={m: 100kW, '*': 1}"});
  push_reads({980, 990, 10, 20, 30, 0, 10, 20, 90, 95, 100});
  EXPECT_THAT(hours(), ElementsAre(30, 20, IsNan(), IsNan(), 10));
  EXPECT_THAT(trend(rig->events(), "rollover"), ElementsAre(20));
  EXPECT_THAT(meter_alarms(rig->events()), ElementsAre("m,register,2025-01-06 02:00"));
  EXPECT_THAT(alarms_in(rig->events())[0].alarm().message(),
              HasSubstr("fell from 30 to 0 kWh, which no rollover explains. About 12.5 kWh"));
}

TEST_F(MeterReadings, OneWrongReadOfARegisterIsNoUse) {
  open({"measure=register"});
  push_reads({123456789.01, 123456789.02, 123456789.04, 123456790, 0, 123456792, 123456793, 123456794, 123456795});
  EXPECT_THAT(hours(), ElementsAre(testing::FloatNear(0.03, 1e-6), IsNan(), IsNan(), 2));
  EXPECT_THAT(alarms_in(rig->events()).at(0).alarm().message(), HasSubstr("set modulus and max_power"));
}

TEST_F(MeterReadings, NorIsALeapOrTheWayBackFromZeros) {
  open({"measure=register"});
  push_reads({100, 101, 102, 0,   0,   0,   106, 107,    108,    999999, 110,   111,
              112, 113, 114, 115, 116, 117, 118, 500000, 500001, 500002, 500003});
  EXPECT_EQ(fleet_of(*rig).meters(0).metered_kwh(), 15);
}

TEST_F(MeterReadings, ACoarseRegisterAndAPlantThatStartsUpDoNotLeap) {
  open({"measure=register"});
  MeterSamples samples;
  for (int half = 0; half <= 48 * 5; ++half) {
    samples.add("coarse", half * 30min, 1000 * std::floor(half / 20.0));
    samples.add("plant", half * 30min, 2e6 + 1500 * (16 * std::floor(half / 48.0) + std::clamp(half % 48 - 16, 0, 16)));
  }
  push(samples);
  finish(*rig);
  EXPECT_THAT(meter_alarms(rig->events()), testing::IsEmpty());
  EXPECT_EQ(meter_in(fleet_of(*rig), "coarse").metered_kwh(), 12'000);
  EXPECT_EQ(meter_in(fleet_of(*rig), "plant").metered_kwh(), 120'000);
}

TEST_F(MeterReadings, WrongDatesDoNotConfirmEachOther) {
  push(MeterSamples().add_hours("m", 0, 48, [](int hour) { return hour; }));
  push(MeterSamples().add("m", days{32}, 1).add("m", days{61}, 1).add("m", days{366}, 1));
  finish(*rig);
  EXPECT_EQ(rig->stream().rows().waiting(), 3);
  EXPECT_THAT(meter_alarms(rig->events()), testing::IsEmpty());
  // Nor do they hold up what comes after a real gap.
  push(MeterSamples().add_hours("m", 24 * 80, 24 * 84, [](int hour) { return hour; }));
  EXPECT_EQ(rig->stream().rows().waiting(), 1);
}

TEST_F(MeterReadings, StaggeredBillsAndOneMeterThatReturnsAreTaken) {
  MeterSamples bills(days{30});
  for (int i = 0; i < 18; ++i) bills.add(std::string(1, "abc"[i % 3]), days{10 * i}, 100);
  push(bills);
  finish(*rig);
  EXPECT_EQ(rig->stream().rows().waiting(), 0);
  open();
  for (const char* meter : {"m", "n", "o"}) push(MeterSamples().add_hours(meter, 0, 48, [](int hour) { return hour; }));
  push(MeterSamples().add_hours("m", 24 * 6, 24 * 12, [](int hour) { return hour; }));
  finish(*rig);
  EXPECT_EQ(hours().size(), 24 * 12);
}

TEST_F(MeterReadings, ARegisterThatIsSwappedForAHigherOneLeaps) {
  open({"measure=register"});
  push_reads({38500, 38510, 38520, 43000, 43010, 43020});
  EXPECT_THAT(meter_alarms(rig->events()), ElementsAre("m,register,2025-01-06 01:00"));
  EXPECT_EQ(fleet_of(*rig).meters(0).metered_kwh(), 40);
}

TEST_F(MeterReadings, BatchesAfterARealGapAreTakenOnceThereAreEnough) {
  for (const int day : {0, 1, 30, 31, 32, 33}) {
    push(MeterSamples().add_hours("m", 24 * day, 24 * day + 24, [](int hour) { return hour; }));
    rig->flush();
  }
  EXPECT_EQ(fleet_of(*rig).meters(0).valid_hours(), 24 * 6);
}

TEST_F(MeterReadings, ABatchWithTheWrongYearMonthOrDayWaits) {
  for (const int day : {0, 1, 366, 32, 8, 2}) {
    push(MeterSamples().add_hours("m", 24 * day, 24 * day + 24, [](int hour) { return hour; }));
    rig->flush();
  }
  EXPECT_EQ(hours().size(), 72);
  EXPECT_EQ(rig->stream().rows().waiting(), 72);
}

TEST_F(MeterReadings, MonthlyReadsAndALoneSuccessorAreTaken) {
  open({"measure=register"});
  for (int month = 0; month < 5; ++month) push(MeterSamples().add("m", days{30 * month}, 100 * month));
  finish(*rig);
  EXPECT_EQ(fleet_of(*rig).meters(0).metered_kwh(), 400);
  open();
  for (const char* meter : {"a", "b", "c"}) push(MeterSamples().add_hours(meter, 0, 50, [](int hour) { return hour; }));
  push(MeterSamples().add_hours("m", 300, 600, [](int hour) { return hour; }));
  EXPECT_EQ(hours().size(), 300);
}

TEST_F(MeterReadings, OnlyTheLastYearIsKept) {
  push(MeterSamples().add_hours("m", 0, 9000, [](int hour) { return hour; }));
  push(MeterSamples().add("m", 100h, -1).add("m", 240h, -2));
  EXPECT_EQ(rig->stream().rows().dropped_for(Reason::kExpired), 1);
  EXPECT_EQ(hours().size(), 8760);
  EXPECT_EQ(hours()[0], -2);
}

TEST_F(MeterReadings, OneWrongDateSlidesNoWindow) {
  MeterSamples samples;
  for (const char* meter : {"m", "n", "o"})
    samples.add_hours(meter, 0, 48, [](int hour) { return hour; }).add(meter, days{900}, 1);
  push(samples);
  push(MeterSamples().add_hours("m", 48, 50, [](int hour) { return hour; }));
  MeterSamples().add("m", days{4}, 1).push_to(*rig, demo::Campus::kStart + 50h);
  finish(*rig);
  EXPECT_EQ(hours().size(), 50);
  EXPECT_EQ(rig->stream().rows().waiting(), 3);
  EXPECT_EQ(rig->stream().rows().dropped_for(Reason::kFuture), 1);
  EXPECT_THAT(meter_alarms(rig->events()), testing::IsEmpty());
}

TEST_F(MeterReadings, OneMeterWithAWrongClockSlidesNoneEither) {
  for (const char* meter : {"m", "n", "o"}) push(MeterSamples().add_hours(meter, 0, 5, [](int hour) { return hour; }));
  push(MeterSamples().add_hours("o", 2400, 2500, [](int hour) { return hour; }));
  finish(*rig);
  EXPECT_EQ(rig->stream().rows().waiting(), 100);
  // With another it is the fleet that has had a gap.
  push(MeterSamples().add("n", 2400h, 1));
  finish(*rig);
  EXPECT_EQ(rig->stream().rows().waiting(), 0);
  EXPECT_EQ(hours("o").size(), 2500);
}

TEST_F(MeterReadings, ABadMessageSaysWhatWouldWorkAndChangesNothing) {
  open({"max_meters=2", "temperature=t"});
  const auto changed = [](const std::function<void(v1::Header&)>& change) {
    MeterSamples samples = MeterSamples().add("m", 0h, 1).add("t", 0h, 1);
    change(samples.header);
    return samples;
  };
  const auto with_units = [&](const char* meter, const char* outdoor) {
    return changed([&](v1::Header& header) {
      header.mutable_sparse()->add_units(meter);
      header.mutable_sparse()->add_units(outdoor);
      header.mutable_metering()->add_measures(v1::Metering::REGISTER);
    });
  };
  EXPECT_THAT(refusal(changed([](v1::Header& header) { header.clear_metering(); })),
              HasSubstr("set the stream's interval"));
  EXPECT_THAT(refusal(MeterSamples(3600ns).add("m", 0h, 1)), HasSubstr("send nanoseconds"));
  EXPECT_THAT(refusal(with_units("kvarh", "")), HasSubstr("the unit of m is 'kvarh'; use Wh, kWh"));
  EXPECT_THAT(refusal(with_units("kW", "")), HasSubstr("as register, but its unit is one of power"));
  EXPECT_THAT(refusal(with_units("", "%")), HasSubstr("use C, F or K"));
  EXPECT_THAT(refusal(MeterSamples().add("a\nb", 0h, 1)), HasSubstr("cannot name a meter"));
  EXPECT_THAT(refusal(MeterSamples().add("a", 0h, 1).add("b", 0h, 1).add("c", 0h, 1)),
              HasSubstr("raise max_meters from 2"));
  EXPECT_EQ(rig->stream().rows().received, 0);
  EXPECT_EQ(refusal(MeterSamples().add("x", 0h, 1).add("y", 0h, 1).add("t", 0h, 1)), "it was taken");
}

TEST(MeterSettings, ThatDoNotFitAreNamed) {
  for (const auto& [assignments, problem] :
       std::map<std::vector<std::string>, std::string>{{{"unit=m3"}, "unit is 'm3'; use Wh"},
                                                       {{"unit=kW", "measure=register"}, "but measure is register"},
                                                       {{"modulus=1000"}, "needs max_power"},
                                                       {{"max_power=5kWh"}, "max_power is '5kWh'"},
                                                       {{"holidays=absent.csv"}, "absent.csv"},
                                                       {{"baseline_file=year.csv"}, "learn no baseline"}}) {
    EXPECT_THAT([&] { meter_config(assignments); }, testing::ThrowsMessage<InputError>(HasSubstr(problem)));
  }
}

using MeterOrder = DeviceTest;

TEST_P(MeterOrder, ShuffledAndRepeatedReadingsGiveTheSameAnalytics) {
  const demo::Campus campus({.buildings = 12});
  std::vector<std::tuple<std::string, Duration, double>> readings;
  double total = 0;
  for (int half = 0; half < 2 * 24 * 380; ++half) {
    readings.emplace_back("temp_c", half * 30min, demo::Campus::temperature(half / 2, 1) + half % 2);
    readings.emplace_back("register", half * 30min, total += campus.reading(0, half / 2) / 2);
    for (int i = 0; i < 12; ++i)
      readings.emplace_back(demo::Campus::name_of(i), half * 30min,
                            campus.reading(i, half / 2) * (0.4 + half % 2 / 5.0));
  }
  const auto analytics = [&](std::size_t per_message) {
    Rig rig(meter_config({"temperature=temp_c", "zone=Europe/London"}), kernels());
    for (std::size_t first = 0; first < readings.size(); first += per_message) {
      MeterSamples samples(30min);
      for (const auto& [meter, time, value] :
           std::span(readings).subspan(first, std::min(per_message, readings.size() - first)))
        samples.add(meter, time, value);
      for (const std::string& tag : samples.header.sparse().tags())
        samples.header.mutable_metering()->add_measures(tag == "register" ? v1::Metering::REGISTER
                                                                          : v1::Metering::ENERGY);
      samples.push_to(rig);
      // The window on the device must then follow each change.
      if (first / per_message % 10 == 3) fleet_of(rig);
    }
    std::map<std::string, std::string> by_name;
    for (v1::Fleet fleet = fleet_of(rig); v1::Meter & meter : *fleet.mutable_meters()) {
      // The alarms have seen each hour as it stood then.
      meter.clear_excess_kwh();
      meter.clear_excess_days();
      meter.clear_scored_days();
      meter.clear_last_day();
      meter.clear_dissimilarity();
      by_name[meter.name()] = meter.SerializeAsString();
      EXPECT_EQ(meter.peers_size(), 10);
    }
    return by_name;
  };
  const auto in_order = analytics(readings.size());
  const auto once = readings;
  readings.insert(readings.end(), once.begin(), once.begin() + 50'000);
  std::shuffle(readings.begin(), readings.end(), std::mt19937(1));
  EXPECT_TRUE(analytics(2003) == in_order);
  EXPECT_EQ(in_order.size(), 13);
}

ON_EACH_DEVICE(MeterOrder);

}  // namespace
}  // namespace millwatch::test
