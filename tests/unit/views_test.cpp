// What the console and the reports are drawn from.
#include <gmock/gmock.h>

#include <random>

#include "daemon/demo/campus.hpp"
#include "daemon/demo/crystalliser.hpp"
#include "daemon/runtime/looks.hpp"
#include "daemon/runtime/rate_meter.hpp"
#include "daemon/runtime/thread_crew.hpp"
#include "pipeline/core/series.hpp"
#include "pipeline/sensors/expectation.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/waves.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using testing::DoubleNear;
using testing::ElementsAre;

constexpr Period kAlways{kEarliestTime, kLatestTime};

v1::View why(Rig& rig, const v1::Event& alarm) {
  v1::ViewRequest request;
  *request.mutable_alarm() = alarm;
  return rig.stream().view(request);
}

v1::Series series_of(Rig& rig, const std::string& tag) {
  v1::ViewRequest request;
  request.set_tag(tag);
  return rig.stream().view(request).tags().at(0);
}

/// Of the points from one time to another that have an expected value.
struct Departure {
  Departure(const v1::Series& tag, TimePoint from, TimePoint to) {
    for (int i = 0; i < tag.expected_size(); ++i) {
      const double off = tag.mean(i) - tag.expected(i);
      if (tag.times(i) < plot_time(from) || tag.times(i) > plot_time(to) || std::isnan(off)) continue;
      ++points;
      mean += (off - mean) / points;
      outside += ((std::abs(off) > tag.margin(i) ? 1 : 0) - outside) / points;
    }
  }

  int points = 0;
  double mean = 0;
  double outside = 0;
};

TEST(Thinned, StaysBoundedAndKeepsTheMeanASpikeAndAnOutage) {
  Thinned history;
  constexpr int kRows = 50'000;
  for (int i = 0; i < kRows; ++i) {
    const double value = 1e9 + (i == 777 ? 50 : i % 2);
    history.add(TimePoint{1s * (i < 20'001 ? i : i + 100'000)}, std::array{value, i < 100 ? 5.0 : NAN}, 16);
  }
  const Thinned::Buckets buckets = history.within(kAlways);
  EXPECT_LE(buckets.size(), 16 * Thinned::kTiers);
  EXPECT_EQ(buckets.back()->rows, 1);
  const Bucket all = merged(buckets);
  EXPECT_EQ(all.rows, kRows);
  EXPECT_NEAR(all.mean(0), 1e9 + 0.5 + 49.0 / kRows, 1e-5);
  EXPECT_NEAR(all.high(0), 1e9 + 50, 1e-3);
  EXPECT_EQ(all.mean(1), 5);

  v1::Series series;
  Plotted(buckets, 1s).describe(0, series);
  const auto gap = std::ranges::find_if(series.mean(), [](double value) { return std::isnan(value); });
  ASSERT_NE(gap, series.mean().end());
  EXPECT_NEAR(series.times(gap - series.mean().begin()), 70'000, 1);
  EXPECT_TRUE(std::ranges::is_sorted(series.times()));
}

TEST(Expectation, IsTheNormalDistributionGivenTheOtherTagsInTheNearestStateOrBetweenTwo) {
  // Three tags with one common cause, each with a variance of 1 of its own and 9 in common.
  const sensors::Normal low{Row::Zero(3), Row::Ones(3), Matrix::Constant(3, 1, 1 / std::sqrt(3.0)),
                            Row::Constant(1, 28)};
  sensors::Normal high = low;
  high.centre = Row{{100, 0, 100}};
  const Table rows{{77, 2, 4}, {77, NAN, 4}, {0, 2, 104}, {0, 0, 25}, {77, NAN, NAN}};
  const sensors::Expectation fit = sensors::expect({low, high}, rows, {0});
  EXPECT_NEAR(fit.value(0, 0), 9.0 / 19 * 6, 1e-9);
  EXPECT_NEAR(fit.sd(0, 0), std::sqrt(1 + 9.0 / 19), 1e-9);
  EXPECT_NEAR(fit.usual_sd(0, 0), std::sqrt(10), 1e-9);
  EXPECT_NEAR(fit.value(1, 0), 0.9 * 4, 1e-9);
  EXPECT_NEAR(fit.value(2, 0), 100 + 9.0 / 19 * 6, 1e-9);
  EXPECT_NEAR(fit.value(3, 0), 25, 1e-9);
  EXPECT_TRUE(std::isnan(fit.value(4, 0)));
}

TEST(Looks, TakeATenthOfTheTimeOfABusyStreamAndAllOfAnIdleOne) {
  for (const bool busy : {true, false}) {
    Looks looks;
    Duration looking{};
    for (Duration now = 1h; now < 2h; now += 10ms) {
      if (busy) looks.note_data(now);
      looks.add([](const std::string&) {});
      if (!looks.is_due(now)) continue;
      looks.take();
      looks.charge(now, now + 10ms);
      looking += 10ms;
    }
    EXPECT_NEAR(to_seconds(looking) / 3600, busy ? 0.1 : 1, 0.001);
  }
}

TEST(RateMeter, SuitsFastAndSlowFeedsAndFallsInASilence) {
  for (const Duration step : {Duration{1ms}, Duration{1h}}) {
    RateMeter meter;
    for (int i = 0; i <= 50'000; ++i) meter.add(i * step, 10);
    EXPECT_NEAR(meter.per_second(50'001 * step) * to_seconds(step), 10, 1e-6);
    EXPECT_EQ(meter.per_second(150'000 * step), 0);
  }
}

using Views = DeviceTest;
ON_EACH_DEVICE(Views);

TEST_P(Views, AStepIsShownAtItsSizeAndTimeByEitherStageAndAfterARestart) {
  for (const std::string stages : {"stages=[drift]", "stages=[faults]"}) {
    SCOPED_TRACE(stages);
    History history({.tags = 16}, 20);
    const std::string tag = history.plant.guilty_tag();
    Rig healthy(kernels(), {stages});
    healthy.feed(history.rows);
    const v1::Series before = series_of(healthy, tag);
    const double margin = before.margin(before.margin_size() - 1);
    const Departure calm(before, history.fault_start, kLatestTime);
    EXPECT_GT(calm.points, 30);
    EXPECT_LT(calm.outside, 0.05);

    history.alter(tag, [&](double day, double value) { return day < 19.5 ? value : value + 6 * margin; });
    Rig first(kernels(), {stages});
    first.feed(history.rows);
    Rig rig(kernels(), {stages});
    rig.resume_from(first);
    const v1::Event alarm = alarms_in(rig.events()).at(0);
    const TimePoint start = demo::Plant::kStart + 19 * 24h + 12h;
    EXPECT_LE(std::chrono::abs(time_of(alarm.alarm().began()) - start), stages == "stages=[faults]" ? 2min : 30min);

    const std::string state = rig.stream().save();
    const v1::View view = why(rig, alarm);
    EXPECT_EQ(rig.stream().save(), state);
    EXPECT_EQ(view.SerializeAsString(), why(first, alarm).SerializeAsString());
    ASSERT_EQ(view.tags().at(0).name(), tag);
    EXPECT_NE(view.tags(0).unit(), "");
    EXPECT_NEAR(Departure(view.tags(0), start + 10min, kLatestTime).mean, 6 * margin, margin);
    const Departure earlier(view.tags(0), kEarliestTime, start - 10min);
    EXPECT_GT(earlier.points, 30);
    EXPECT_LT(earlier.outside, 0.1);

    const v1::View whole = rig.stream().view({});
    EXPECT_EQ(whole.tag_names_size(), 16);
    double shares = 0;
    for (const v1::Series& lane : whole.states()) shares += lane.mean(0);
    EXPECT_NEAR(shares, 1, 1e-4);
  }
}

TEST_P(Views, ASketchIsOfItsMomentThoughTheStreamGoesOnAndEnds) {
  const History history({.tags = 8}, 20);
  v1::ViewRequest request;
  request.set_tag(history.plant.names()[0]);
  auto rig = std::make_unique<Rig>(kernels());
  rig->push(slice(history.rows, 0, 22'000));
  const v1::View at_once = rig->stream().view(request);
  const Sketch sketch = rig->stream().sketch(request);
  rig->feed(slice(history.rows, 22'000, 28'000));
  rig.reset();
  EXPECT_GT(at_once.tags().at(0).expected_size(), 100);
  EXPECT_EQ(sketch().SerializeAsString(), at_once.SerializeAsString());
}

TEST_P(Views, AFleetThatIsLaidOutInStepsWhileReadingsComeHasTheSamePeers) {
  Rig rig(demo::Campus::stream(), kernels());
  Rig at_once(demo::Campus::stream(), kernels());
  const demo::Campus campus({.buildings = 300});
  std::vector<float> values;
  for (int day = 0; day < 4; ++day) {
    const v1::Header header = campus.message(24 * day, 24, values);
    for (Rig* each : {&rig, &at_once}) each->push(Message{header, std::as_bytes(std::span(values))});
    EXPECT_TRUE(rig.stream().work_ahead());
  }
  EXPECT_FALSE(rig.stream().work_ahead());
  v1::ViewRequest request;
  request.set_analytics(true);
  for (const int building : {0, 100, 299}) {
    request.set_meter(demo::Campus::name_of(building));
    const v1::View view = rig.stream().view(request);
    EXPECT_GT(view.fleet().meters().at(0).peers_size(), 0);
    EXPECT_EQ(view.SerializeAsString(), at_once.stream().view(request).SerializeAsString());
  }
}

TEST_P(Views, ATagThatIsInAlarmBendsNoOthersBand) {
  History history({.tags = 12}, 18);
  const std::vector<std::string>& names = history.plant.names();
  history.alter(names[0], [](double day, double value) { return day < 16 ? value : value - 30; });
  Rig rig(kernels());
  rig.feed(history.rows);
  for (const std::string& name : std::span(names).subspan(1)) {
    const Departure off(series_of(rig, name), demo::Plant::kStart + 16 * 24h, kLatestTime);
    EXPECT_GT(off.points, 50) << name;
    EXPECT_LT(off.outside, 0.05) << name;
  }
}

TEST_P(Views, ABriefFaultKeepsItsRowsAfterTheyAreThinnedAndTheModelIsReplaced) {
  History history({.tags = 12}, 34);
  const std::string tag = history.plant.names()[0];
  history.alter(tag, [](double day, double value) { return day >= 15 && day < 15.004 ? value + 30 : value; });
  Rig first(sensor_config({}), kernels(), shared_crew());
  const std::size_t rows = history.rows.header.dense().rows();
  for (std::size_t row = 0; row < rows; row += 360) {
    if (row == 17 * 1440) first.operate(command(v1::Action::RELEARN));
    first.push(slice(history.rows, row, std::min(row + 360, rows)));
  }
  Rig rig(kernels());
  rig.resume_from(first);
  const v1::View view = why(rig, raised(rig.events(), v1::Alarm::FAULT).at(0));
  EXPECT_TRUE(view.as_it_was());
  EXPECT_EQ(view.tags().at(0).coarsest(), 1);
  const TimePoint start = demo::Plant::kStart + 15 * 24h;
  EXPECT_NEAR(Departure(view.tags(0), start, start + 4min).mean, 30, 3);
  EXPECT_GT(series_of(rig, tag).coarsest(), 4);
}

TEST_P(Views, ASentinelIsNoValueAStopHasNoBandAndNoneIsKeptUnlessWanted) {
  History history({.tags = 8}, 16);
  const std::string tag = history.plant.names()[0];
  const std::string flag = history.plant.names()[7];
  history.alter(tag, [](double day, double value) { return std::fmod(day, 1) < 0.01 ? -9999 : value; });
  history.alter(flag, [](double day, double) { return day > 15.5 ? 0 : 1; });
  Rig rig(kernels(), {"suppress_when=" + flag + " == 0"});
  rig.feed(history.rows);
  const v1::Series series = series_of(rig, tag);
  EXPECT_THAT(series.low(), testing::Each(testing::Not(testing::Lt(-5000))));
  EXPECT_GT(Departure(series, demo::Plant::kStart + 14 * 24h, demo::Plant::kStart + 15 * 24h).points, 20);
  EXPECT_EQ(Departure(series, demo::Plant::kStart + 15 * 24h + 13h, kLatestTime).points, 0);
  EXPECT_THROW(series_of(rig, "no such"), InputError);

  Rig without(kernels(), {"input_history=0B"});
  without.feed(history.rows);
  EXPECT_EQ(series_of(without, tag).times_size(), 0);
}

TEST_P(Views, AReplacedTransmittersOffsetHoldsOnlyFromItsRezeroOn) {
  History history({.tags = 16}, 22);
  const std::string tag = history.plant.guilty_tag();
  const TimePoint replaced = history.fault_start + 24h;
  history.alter(tag, [](double day, double value) { return day < 18 ? value : value + 30; });
  const auto& times = history.rows.header.dense().times_ns();
  const std::size_t row = std::ranges::lower_bound(times, to_ns(replaced)) - times.begin();
  Rig rig(kernels());
  rig.feed(slice(history.rows, 0, row));
  rig.operate(command(v1::Action::REZERO, tag));
  rig.feed(slice(history.rows, row, times.size()));
  const v1::Series series = series_of(rig, tag);
  EXPECT_NEAR(Departure(series, history.fault_start + 1h, replaced - 1h).mean, 30, 3);
  EXPECT_NEAR(Departure(series, replaced + 1h, kLatestTime).mean, 0, 3);
  rig.operate(command(v1::Action::REZERO, tag));
  const Departure between(series_of(rig, tag), replaced + 1h, replaced + 48h);
  EXPECT_GT(between.points, 30);
  EXPECT_NEAR(between.mean, 0, 3);
}

TEST_P(Views, ThePictureIsOfTheLastFrameThatWasTakenWithItsOutlines) {
  Rig rig(StreamConfig("probe", find_kind("images", "test")), kernels());
  EXPECT_FALSE(rig.stream().view({}).has_picture());
  demo::Crystalliser crystalliser({});
  for (const Duration time : {1000s, 1001s, 1s}) {
    const files::Picture picture = crystalliser.next();
    v1::Header header = picture.header();
    header.mutable_images()->add_times_ns(time.count());
    rig.push(Message{header, picture.pixels});
  }
  const v1::Picture picture = rig.stream().view({}).picture();
  const v1::Frame& frame = rig.events().back().frame();
  EXPECT_EQ(time_of(picture.time()), TimePoint{1001s});
  EXPECT_TRUE(picture.jpeg().starts_with("\xFF\xD8"));
  EXPECT_EQ(picture.frame().d50(), frame.d50());
  ASSERT_EQ(picture.frame().particles_size(), frame.count());
  EXPECT_GT(picture.frame().particles().at(0).outline().steps().size(), 20);
}

TEST_P(Views, ABurstIsShownWhereItWasWithTheWaveformThatCameFirst) {
  const std::vector<acoustic::Point> sensors{{0, 0}, {1, 0}, {0, 1}, {1, 1}};
  for (const std::string records : {"records=true", "records=false"}) {
    SCOPED_TRACE(records);
    Rig rig(acoustic_config(sensors, {records, "volts_per_count=0.001"}), kernels());
    const Sound sound = knock(sensors, {0.7, 0.2});
    play(rig, sound, TimePoint{1h});
    rig.flush();
    const v1::View view = rig.stream().view({});
    EXPECT_EQ(view.structure().sensors_size(), 4);
    EXPECT_THAT(view.bursts().x(), ElementsAre(testing::FloatNear(0.7, 0.01)));
    const v1::Waveform& wave = view.waveform();
    EXPECT_EQ(wave.channel(), 2);
    const double peak = std::ranges::max(std::span(sound.samples).subspan(sound.length, sound.length));
    EXPECT_THAT(std::ranges::max(wave.high()), testing::FloatNear(peak, 0.05 * peak));
    EXPECT_THAT(std::ranges::max(wave.envelope()), testing::FloatNear(peak, 0.25 * peak));
  }
}

TEST_P(Views, AMetersDaysAreThoseThatItsAlarmsSawAndLookingChangesNoEvent) {
  StreamConfig config = demo::Campus::stream();
  config.assign("list_days=true");
  Rig rig(config, kernels());
  Rig unseen(config, kernels());
  const demo::Campus campus({.buildings = 4});
  v1::ViewRequest request;
  request.set_meter(demo::Campus::name_of(demo::Campus::kLeftOn.first_building));
  std::vector<float> values;
  for (int week = 0; week < 16; ++week) {
    const v1::Header header = campus.message(168 * week, 168, values);
    for (Rig* each : {&rig, &unseen}) each->push(Message{header, std::as_bytes(std::span(values))});
    request.set_analytics(week % 2 == 1);
    const v1::View view = rig.stream().view(request);
    EXPECT_EQ(view.profiles_size(), request.analytics() ? 0 : 2);
    EXPECT_EQ(view.fleet().meters().at(0).peers_size(), request.analytics() ? 3 : 0);
  }
  EXPECT_EQ(as_json(rig.events()), as_json(unseen.events()));

  const v1::Event alarm = alarms_in(rig.events()).at(0);
  EXPECT_EQ(time_of(alarm.alarm().began()), demo::Campus::kStart + 24h * demo::Campus::kLeftOn.first_day);
  const v1::Series nights = why(rig, alarm).days().at(1);
  std::vector<double> expected;
  for (const v1::Event& event : rig.events()) {
    if (event.meter_day().meter() == request.meter()) expected.push_back(event.meter_day().night().expected());
  }
  ASSERT_GT(nights.expected_size(), 14);
  for (const double value : nights.expected()) EXPECT_THAT(expected, testing::Contains(DoubleNear(value, 1e-9)));
}

}  // namespace
}  // namespace millwatch::test
