#include <fmt/format.h>
#include <gmock/gmock.h>

#include <fstream>
#include <set>

#include "daemon/files/stamps.hpp"
#include "tests/support/process_data.hpp"

// The protocol is in docs/drift-results.md.

namespace millwatch::test {
namespace {

using std::chrono::days;
using Events = std::vector<v1::Event>;
using Kinds = std::set<v1::Alarm::Kind>;

const Kinds kDriftKinds{v1::Alarm::GRADUAL_DRIFT, v1::Alarm::ABRUPT_CHANGE, v1::Alarm::NEW_STATE};

struct Times {
  days baseline;
  days window;

  std::vector<std::string> settings() const {
    return {"interval=10m", "baseline=" + format_duration(baseline), "window=" + format_duration(window)};
  }
  std::string name() const { return fmt::format("{}d, {}d", baseline.count(), window.count()); }
};
constexpr std::array<Times, 3> kRuns{{{days{216}, days{16}}, {days{364}, days{1}}, {days{14}, days{1}}}};

struct Step {
  std::string tag;
  TimePoint time;
  double size = 0;
};

/// The file is in time order.
std::vector<Step> read_steps(const std::filesystem::path& file) {
  std::ifstream in(file);
  std::vector<Step> steps;
  std::string tag;
  std::string time;
  std::string size;
  while (std::getline(std::getline(std::getline(in, tag, ','), time, ','), size)) {
    const auto stamp = files::parse_stamp(time);
    if (!stamp) continue;
    steps.push_back(
        {tag, stamp->midnight(files::DateOrder::kDayFirst).value_or(TimePoint{}) + stamp->clock, std::stod(size)});
  }
  return steps;
}

/// The share of windows at whose end an alarm of these kinds is active.
double lit_share(const Events& events, const Kinds& kinds) {
  std::set<std::string> active;
  double lit = 0;
  for (const v1::Event& event : events) {
    const v1::Alarm& alarm = event.alarm();
    if (kinds.contains(alarm.kind()) && alarm.active()) active.insert(alarm.id());
    if (event.has_alarm() && !alarm.active()) active.erase(alarm.id());
    if (event.trend().name() == "coverage" && !active.empty()) ++lit;
  }
  return lit / static_cast<double>(trend(events, "coverage").size());
}

class SolarPlant : public DeviceTest {
 protected:
  using Change = std::function<double(const Step&, double value)>;

  void SetUp() override {
    REQUIRE_DATA();
    DeviceTest::SetUp();
    rows = read_rows(data_dir() / "process/solar/plant.csv.gz");
    steps = read_steps(data_dir() / "process/solar/steps.csv");
    ASSERT_EQ(steps.size(), 24);
  }

  Events untouched(const Times& times) {
    Rig rig(kernels(), times.settings());
    rig.feed(rows);
    return rig.events();
  }

  std::size_t row_at(TimePoint time) const {
    const auto& times = rows.header.dense().times_ns();
    return std::ranges::lower_bound(times, to_ns(time)) - times.begin();
  }

  /// How many of the steps, each made in a run of its own, raise such an alarm for their tag within three windows.
  /// Those that the unchanged rows also raise do not count.
  int count_named(const Times& times, const Change& change, const Kinds& kinds = kDriftKinds) {
    Rig before(kernels(), times.settings());
    std::size_t done = 0;
    int named = 0;
    for (const Step& step : steps) {
      before.push(slice(rows, done, row_at(step.time)));
      done = row_at(step.time);
      const TimePoint last = step.time + 3 * times.window;
      const auto names_tag = [&](const DenseMessage& rest) {
        Rig rig(kernels(), times.settings());
        rig.resume_from(before);
        rig.feed(rest);
        return std::ranges::any_of(alarms_in(rig.events()), [&](const v1::Event& event) {
          return time_of(event.time()) > step.time && time_of(event.time()) <= last &&
                 kinds.contains(event.alarm().kind()) && event.alarm().causes(0).name() == step.tag;
        });
      };
      DenseMessage rest = slice(rows, done, row_at(last));
      if (names_tag(rest)) continue;
      alter(rest, step.tag, [&](TimePoint, double value) { return change(step, value); });
      named += names_tag(rest) ? 1 : 0;
    }
    return named;
  }

  static double add_step(const Step& step, double value) { return value + step.size; }

  DenseMessage rows;
  std::vector<Step> steps;
};
ON_EACH_DEVICE(SolarPlant);

TEST_P(SolarPlant, StaysDarkSeesAndNamesTheSteps) {
  for (const Times& times : kRuns) {
    SCOPED_TRACE(times.name());
    const Events events = untouched(times);
    const std::vector<double> coverage = trend(events, "coverage");
    const double blind = static_cast<double>(std::ranges::count_if(coverage, [](double c) { return c < 0.1; })) /
                         static_cast<double>(coverage.size());
    const double lit = lit_share(events, kDriftKinds);
    const int named = count_named(times, add_step);
    fmt::print("{}: {} alarms, lit {:.1f}%, outgrown {:.1f}%, blind {:.1f}%, {} steps named\n", times.name(),
               alarms_in(events).size(), 100 * lit, 100 * lit_share(events, {v1::Alarm::BASELINE_OUTGROWN}),
               100 * blind, named);
    EXPECT_LE(blind, 0.05);
    EXPECT_LE(lit, times.baseline == days{14} ? 0.1 : 0.05);
    EXPECT_GE(named, 18);
    for (const v1::Event& event : events) EXPECT_NE(event.alarm().kind(), v1::Alarm::STALE_TAG);
  }
}

TEST_P(SolarPlant, RaisesFaultsOnlyWithAFortnightsBaselineAndThenSaysSo) {
  for (const Times& times : kRuns) {
    const Events events = untouched(times);
    const std::vector<std::string> raised = alarm_outline(alarms_in(events));
    const auto faults = std::ranges::count_if(
        raised, [](const std::string& line) { return line.find(" FAULT ") != std::string::npos; });
    const double lit = lit_share(events, {v1::Alarm::FAULT});
    fmt::print("{}: {} of FAULT, lit {:.3f}\n", times.name(), faults, lit);
    EXPECT_LE(lit, 0.1);
    EXPECT_EQ(faults > 0, times.baseline == days{14});
    EXPECT_EQ(faults > 0, testing::Value(raised, testing::Contains(testing::HasSubstr("outgrown/faults"))));
  }
}

TEST_P(SolarPlant, GuessesTheRoles) {
  const v1::Baseline baseline = untouched(kRuns[1])[0].baseline();
  EXPECT_THAT(tags_of(baseline), testing::ElementsAre("T1", "T2", "T3", "T4"));
  EXPECT_THAT(tags_of(baseline, v1::LearnedTag::COUNTER), testing::IsSupersetOf({"seconds1", "system_date"}));
  EXPECT_THAT(tags_of(baseline, v1::LearnedTag::DISCRETE), testing::Contains("relay1"));
  EXPECT_THAT(tags_of(baseline, v1::LearnedTag::OUTPUT), testing::ElementsAre("pwm1"));
  EXPECT_THAT(tags_of(baseline, v1::LearnedTag::FLAT), testing::IsSupersetOf({"T5", "flow9", "version"}));
}

TEST_P(SolarPlant, NamesAFrozenTag) {
  int named = 0;
  for (const Times& times : kRuns) {
    std::map<const Step*, double> held;
    const auto freeze = [&](const Step& step, double value) { return held.try_emplace(&step, value).first->second; };
    named += count_named(times, freeze, {v1::Alarm::STALE_TAG});
  }
  fmt::print("{} of 72 frozen tags named\n", named);
  EXPECT_GE(named, 70);
}

TEST_P(SolarPlant, LosesLittleToFiveDaysOfASentinelInTheBaseline) {
  const int clean = count_named(kRuns[0], add_step);
  const DenseMessage all_rows = rows;
  const std::vector<Step> all_steps = steps;
  const TimePoint start = from_ns(rows.header.dense().times_ns(0)) + days{100};
  int named = 0;
  for (const char* tag : {"T1", "T2", "T3", "T4"}) {
    rows = all_rows;
    alter(rows, tag,
          [&](TimePoint time, double value) { return time >= start && time < start + days{5} ? -9999 : value; });
    steps = all_steps;
    std::erase_if(steps, [&](const Step& step) { return step.tag != tag; });
    named += count_named(kRuns[0], add_step);
  }
  fmt::print("{} steps named with the sentinel, and {} without\n", named, clean);
  EXPECT_GE(named, clean - 2);
}

TEST_P(SolarPlant, NamesStepsOfTwiceTheSmallestDetectableChange) {
  int of_twice = 0;
  int of_half = 0;
  for (const Times& times : kRuns) {
    const v1::Baseline baseline = untouched(times)[0].baseline();
    const auto step_of = [&](double multiple) {
      return [&baseline, multiple](const Step& step, double value) {
        double smallest = HUGE_VAL;
        for (const auto& in_state : tag_in(baseline, step.tag).smallest_detectable_change()) {
          smallest = std::min(smallest, in_state.change());
        }
        return value + std::copysign(multiple * smallest, step.size);
      };
    };
    of_twice += count_named(times, step_of(2));
    of_half += count_named(times, step_of(0.5));
  }
  fmt::print("of 72 steps of twice the size {} named, and of half the size {}\n", of_twice, of_half);
  EXPECT_GE(of_twice, 0.9 * 72);
}

}  // namespace
}  // namespace millwatch::test
