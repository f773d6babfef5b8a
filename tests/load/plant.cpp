// All four kinds of stream at once, each at its own pace, while one more stream learns over and over.
#include <fmt/core.h>

#include <future>
#include <list>

#include "daemon/demo/vessel.hpp"
#include "daemon/runtime/clock.hpp"
#include "pipeline/core/text.hpp"
#include "tests/load/sources.hpp"
#include "tests/load/sync_probe.hpp"
#include "tests/load/trial.hpp"

namespace millwatch::load {
namespace {

using namespace std::chrono_literals;

constexpr int kTags = 1701;
constexpr Duration kRowPeriod = 3ms;
/// A gateway sends the rows of so many streams together. With a sender's threads woken for each row, those would take
/// three of the daemon's cores.
constexpr int kMillsInGateway = 10;
constexpr std::int64_t kHopRows = 1000;
constexpr std::int64_t kBaselineRows = 8 * kHopRows;
constexpr std::int64_t kFaultEvery = 3500;
constexpr Duration kFramePeriod = Duration{1s} / 30;
constexpr int kRecordsPerMessage = 25;
/// A week of the demo's campus then ends in the trial's 84th second.
constexpr int kFirstDay = 63;
constexpr int kHistoryDays = 40;

struct Size {
  explicit Size(double scale)
      : mills(static_cast<int>(std::ceil(100 * scale))),
        cameras(static_cast<int>(std::ceil(16 * scale))),
        meters(static_cast<int>(28165 * scale)),
        record_step(std::chrono::round<Duration>(200us / scale)) {}

  int mills;
  int cameras;
  int meters;
  Duration record_step;
};

std::string settings_for(const Options& options, const Size& size, const std::filesystem::path& sensors) {
  // With that limit, each stream writes a checkpoint and deletes a journal within the run.
  const std::string mill =
      "{kind: sensors, interval: 3ms, hop: 3s, window: 6s, baseline: 24s, silent_after: 0s, journal_limit: 256MiB}";
  std::string text = fmt::format(
      "device: {}\nstreams:\n  learner: {}\n  campus: {{kind: meters, temperature: temp_c, silent_after: 0s}}\n"
      "  vessel: {{kind: acoustic, records: true, geometry: cylinder, radius: 0.5, speed: 5000, sensors: {}, "
      "journal: false, queue: 1GiB, silent_after: 0s}}\n",
      options.device, mill, sensors.string());
  for (int i = 0; i < size.mills; ++i) text += fmt::format("  mill-{}: {}\n", i, mill);
  for (int i = 0; i < size.cameras; ++i)
    text += fmt::format("  camera-{}: {{kind: images, interval: 33ms, journal: false, silent_after: 0s}}\n", i);
  return text;
}

template <class Result>
using Jobs = std::vector<std::future<Result>>;

}  // namespace

void run_plant(const Options& options) {
  const Size size(options.scale);
  const SensorRows rows(kTags, kRowPeriod);
  const CameraFrames frames;
  const test::TempDir folder;
  test::LiveDaemon daemon(settings_for(options, size, folder.write("sensors.csv", demo::Vessel::table())));
  std::list<Feed> feeds;
  std::vector<Feed*> all;
  const auto open = [&](const std::string& stream, Source source, Sender::Options sender = {}) {
    return all.emplace_back(&feeds.emplace_back(daemon.ingest(), stream, std::move(source), std::move(sender)));
  };

  // Streams are not begun at one instant, so their hops and faults are spread evenly.
  std::vector<SensorRows::Cursor> cursors(size.mills);
  Jobs<void> lessons;
  const Duration begun = uptime();
  Sender::Options gateway;
  for (int i = 0; i < size.mills; ++i) {
    if (i % kMillsInGateway == 0) gateway.context = std::make_shared<zmq::context_t>();
    cursors[i] = {{250}, i * kFaultEvery / size.mills};
    Feed* mill = open(fmt::format("mill-{}", i), rows.source(cursors[i]), gateway);
    lessons.push_back(std::async(std::launch::async, [&, mill, i] {
      mill->send_rows(kBaselineRows + 1);
      cursors[i].shape = {static_cast<std::size_t>(1 + i * kHopRows / size.mills)};
      mill->send_rows(1);
      cursors[i].shape = {.fault_every = kFaultEvery};
    }));
  }
  for (int i = 0; i < size.cameras; ++i) open(fmt::format("camera-{}", i), frames.source(1, kFramePeriod, 300 + 7 * i));
  open("vessel", vessel_records(kRecordsPerMessage, size.record_step))->send_rows(1);
  open("campus", campus_hours(size.meters, kFirstDay))->send_rows(24 * kHistoryDays);
  for (Feed* camera : std::span(all).subspan(size.mills, size.cameras)) camera->send_rows(1);
  for (auto& lesson : lessons) lesson.get();
  fmt::print("Learning took {:.0f} s.\n", to_seconds(uptime() - begun));

  SensorRows::Cursor learner_cursor{{250}};
  Feed learner(daemon.ingest(), "learner", rows.source(learner_cursor));
  Trial trial(daemon, options);
  SyncProbe probe;
  const Duration start = uptime() + 50ms;
  const Duration end = start + std::chrono::round<Duration>(options.seconds * 1s);
  Jobs<Duration> pacers;
  std::span<Feed* const> rest = all;
  const auto pace_next = [&](int count, Duration period, int at_once = 1, Duration delay = {}) {
    pacers.push_back(std::async(std::launch::async, pace, rest.first(count), at_once, period, start + delay, end));
    rest = rest.subspan(count);
  };
  for (int first = 0; first < size.mills; first += kMillsInGateway) {
    const int count = std::min(size.mills - first, kMillsInGateway);
    pace_next(count, kRowPeriod, count, kRowPeriod * first / size.mills);
  }
  pace_next(size.cameras, kFramePeriod);
  pace_next(1, kRecordsPerMessage * size.record_step);
  pace_next(1, 1s);
  int fits = 0;
  for (; uptime() < end; ++fits) {
    if (fits > 0) daemon.ask({"baseline", "relearn", "--stream", "learner", "--why", "to load the daemon"});
    learner.send_rows(kBaselineRows + 250);
  }
  Duration behind{};
  for (auto& pacer : pacers) behind = std::max(behind, pacer.get());

  std::int64_t faults = 0;
  for (const SensorRows::Cursor& cursor : cursors) faults += cursor.faults;
  fmt::print(
      "{} of {} tags (mill), {}, {:.0f} acoustic events a second (vessel), and an hour of {} meters each second "
      "(campus):\n"
      "  {} sent, {} fitted meanwhile; a sender was at most {:.0f} ms behind\n",
      count_of(size.mills, "stream"), kTags, count_of(size.cameras, "camera"), 1 / to_seconds(size.record_step),
      size.meters, count_of(faults, "fault"), count_of(fits, "baseline"), 1e3 * to_seconds(behind));
  trial.report(all);
  probe.report();
  trial.expect_all_used(learner);
  const std::int64_t raised = trial.count([](const v1::Event& event) {
    return event.stream() != "learner" && event.alarm().kind() == v1::Alarm::FAULT &&
           event.alarm().transition() == v1::Alarm::RAISED;
  });
  const std::int64_t learned =
      trial.count([](const v1::Event& event) { return event.stream() == "learner" && event.has_baseline(); });
  fmt::print("  The console has heard of {} and {}.\n", count_of(raised, "fault"), count_of(learned, "baseline"));
  if (raised < faults || learned != fits) throw std::runtime_error("some are missing");
}

}  // namespace millwatch::load
