#include <fmt/core.h>

#include <algorithm>

#include "daemon/cli/demo.hpp"
#include "daemon/cli/terminal.hpp"
#include "daemon/demo/plant_feed.hpp"
#include "daemon/publish/baseline_text.hpp"
#include "daemon/publish/event_text.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::cli {
namespace {

using namespace std::chrono_literals;
using demo::Plant;

constexpr Duration kDay = 24h;
constexpr Duration kMessageSpan = 1h;

/// Tells the story from the events, as any console would get them.
class Narrator {
 public:
  explicit Narrator(Stage& stage) : stage_(stage) {}

  void hear(const std::vector<v1::Event>& events) {
    for (const v1::Event& event : events) {
      if (event.trend().name() == "drift_score") scores_.push_back(event.trend().value());
      if (event.has_baseline()) {
        learned_ = true;
        for (const std::string& line : describe_baseline(event.baseline())) stage_.print_wrapped(line);
        for (const std::string& line : describe_tags(event.baseline(), false)) stage_.print_wrapped(line);
        stage_.print_line(
            "\nEach day's highest drift score follows. Past the mark, at 1, a tag has left its healthy range.\n");
      }
      if (event.has_alarm()) stage_.print_line("\n  " + to_text(event) + "\n");
      if (event.alarm().transition() == v1::Alarm::RAISED && !first_alarm_) first_alarm_ = time_of(event.time());
    }
  }

  void end_day(std::int64_t day) {
    if (scores_.empty()) return;
    const double worst = std::ranges::max(std::exchange(scores_, {}));
    const auto bar = [](double length) {
      return std::string(static_cast<int>(20 * std::clamp(length, 0.0, 1.5)), '#');
    };
    stage_.print_line(
        fmt::format("  day {:>2}  {:>5.2f}  {:<20}|{}", day, worst, bar(std::min(worst, 1.0)), bar(worst - 1)));
  }

  bool learned() const { return learned_; }
  std::optional<TimePoint> first_alarm() const { return first_alarm_; }

 private:
  Stage& stage_;
  bool learned_ = false;
  /// Of the day so far.
  std::vector<double> scores_;
  std::optional<TimePoint> first_alarm_;
};

std::string verdict(const Narrator& narrator, TimePoint fault_start) {
  if (!narrator.first_alarm()) return "No alarm was raised.";
  const double days = to_seconds(*narrator.first_alarm() - fault_start) / to_seconds(kDay);
  return fmt::format("The first alarm came {:.2f} days {} the change began.", std::abs(days),
                     days > 0 ? "after" : "before");
}

struct Scenario {
  Plant plant;
  TimePoint fault_start;
  std::string story;
};

Scenario scenario_of(const DemoOptions& options) {
  const demo::FaultInfo& fault = *std::ranges::find(demo::kFaults, options.fault, &demo::FaultInfo::name);
  const demo::PlantOptions setup{
      .tags = options.tags, .seed = options.seed, .fault = fault.fault, .rough = options.rough};
  Scenario scenario{Plant(setup), Plant::kStart + setup.fault_after};
  scenario.story = fmt::format(fmt::runtime(fault.story), scenario.plant.guilty_tag());
  return scenario;
}

}  // namespace

/// Every other setting is at its default.
StreamConfig separator_stream(const DemoOptions& options) {
  StreamConfig stream("separator", find_kind("sensors", "demo"));
  stream.assign("stages=[drift, faults, map]");
  if (options.rough) {
    stream.assign(fmt::format("suppress_when={} == 0", demo::Roughness::kRunning));
    stream.assign("settling_time=3h");
  }
  return stream;
}

void play_separator(const DemoOptions& options, Stage& stage) {
  auto [plant, fault_start, story] = scenario_of(options);
  stage.print_line(
      fmt::format("A simulated separator sends {} tags, once a minute. The first 14 days are the baseline.\n",
                  plant.names().size()));

  Narrator narrator(stage);
  for (Duration done = kMessageSpan; done <= options.days * kDay; done += kMessageSpan) {
    if (!stage.wait(narrator.learned() ? std::chrono::round<Duration>(kMessageSpan / options.speed) : 0s)) return;
    const demo::DenseMessage message = demo::run_until(plant, Plant::kStart + done);
    stage.send(message.header, message.frame());
    if (done % kDay != 0s) continue;
    narrator.hear(stage.news());
    narrator.end_day(done / kDay);
    if (Plant::kStart + done == fault_start)
      stage.print_line(fmt::format("\n  Now, unknown to millwatch, {}.\n", story));
  }
  stage.print_line(fmt::format("\n{}\nTry your own history next: millwatch analyze sensors export.csv",
                               verdict(narrator, fault_start)));
  stage.end_story();
  for (Duration done = options.days * kDay; stage.wait(1s);) {
    const demo::DenseMessage message = demo::run_until(plant, Plant::kStart + (done += 5min));
    stage.send(message.header, message.frame());
  }
}

void export_separator(const DemoOptions& options) {
  auto [plant, fault_start, story] = scenario_of(options);
  const TimePoint end = Plant::kStart + options.days * kDay;
  demo::export_until(plant, end, options.write_to);
  const std::string outcome = options.fault == "none" ? "Nothing goes wrong in it"
                              : end <= fault_start
                                  ? fmt::format("It ends before the fault, which comes at {}", format_time(fault_start))
                                  : fmt::format("From {}, {}", format_time(fault_start), story);
  print_line(fmt::format("Wrote {} to {}. {}.", count_of(options.days, "day"), options.write_to, outcome));
}

}  // namespace millwatch::cli
