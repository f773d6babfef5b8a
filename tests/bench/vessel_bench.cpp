// An acoustic stream through the real program and a real socket.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <thread>

#include "daemon/feeds/sender.hpp"
#include "daemon/runtime/clock.hpp"
#include "tests/support/program.hpp"
#include "tests/support/waves.hpp"

namespace millwatch::test {
namespace {

using demo::Vessel;

constexpr int kPerMessage = 50;
constexpr int kMessages = 80;

struct Load {
  /// Of event time, a second.
  int rate = 10'000;
  int events = 0;
  /// Or as fast as the daemon takes them.
  bool paced = true;
  /// Of the bursts. The others come from all over the shell.
  double from_crack = 0.5;
};

void time_daemon(benchmark::State& state, const std::string& device, const Load& load) {
  if (backend(device) == nullptr) return state.SkipWithError("there is no GPU");
  Vessel vessel({.samples = 8192});
  const std::vector<std::int16_t> samples = busy_records(vessel, kMessages * kPerMessage, load.from_crack);
  const std::size_t length = samples.size() / kMessages;
  const TempDir folder;
  LiveDaemon daemon(
      fmt::format("device: {}\nstreams:\n  vessel: {{kind: acoustic, records: true, journal: false, queue: {}, "
                  "geometry: cylinder, radius: 0.5, speed: 5000, sensors: {}}}\n",
                  device, load.paced ? "4GiB" : "64MiB", folder.write("sensors.csv", Vessel::table()).string()));
  Sender sender(daemon.ingest(), "vessel");
  const Duration step = Duration{std::chrono::seconds{1}} / load.rate;
  std::vector<Vessel::Source> sources(kPerMessage);
  std::vector<double> waits;
  std::jthread watcher([&](const std::stop_token& stop) {
    for (; !stop.stop_requested() && load.paced; std::this_thread::sleep_for(std::chrono::milliseconds{100}))
      waits.push_back(daemon.metric("queue_wait_seconds"));
  });

  Duration behind{};
  while (state.KeepRunning()) {
    const Duration start = uptime();
    for (int sent = 0; sent < load.events; sent += kPerMessage) {
      if (load.paced) std::this_thread::sleep_for(start + sent * step - uptime());
      behind = std::max(behind, uptime() - start - sent * step);
      for (int i = 0; i < kPerMessage; ++i) sources[i].time = Vessel::kStart + (sent + i) * step;
      sender.send(vessel.header(sources),
                  std::as_bytes(std::span(samples).subspan(sent / kPerMessage % kMessages * length, length)));
    }
    sender.drain();
  }
  state.SetItemsProcessed(load.events);
  state.counters["peak_MB"] = daemon.process().megabytes("VmHWM");
  state.counters["rejected"] = daemon.metric("trend{stream=\"vessel\",name=\"rejected_share\"");
  state.counters["located"] = daemon.metric("trend{stream=\"vessel\",name=\"located_share\"");
  sender.finish();
  for (const char* stage : {"waveforms", "location", "clusters", "events"})
    state.counters[fmt::format("{}_s", stage)] =
        daemon.metric(fmt::format("stage_seconds_total{{stream=\"vessel\",stage=\"{}\"", stage));
  if (daemon.metric("rows_processed_total") != load.events || !daemon.alarms().contains("vessel/cluster/1"))
    state.SkipWithError("events are lost, or the crack is not found");
  if (!load.paced) return;
  watcher = {};
  std::ranges::sort(waits);
  state.counters["median_wait_s"] = waits[waits.size() / 2];
  state.counters["longest_wait_s"] = waits.back();
  state.counters["sender_behind_s"] = to_seconds(behind);
}

void define(const std::string& device, const std::string& name, const Load& load) {
  benchmark::RegisterBenchmark(fmt::format("{}/vessel/{}", device, name).c_str(), time_daemon, device, load)
      ->Iterations(1)
      ->UseRealTime()
      ->Unit(benchmark::kSecond);
}

void define_all() {
  define("gpu", "paced", {.events = 600'000});
  define("gpu", "flat_out", {.events = 300'000, .paced = false});
  // 100,000 located events in one window, all in one cluster.
  for (const char* device : {"gpu", "cpu"})
    define(device, "memory", {.events = 200'000, .paced = false, .from_crack = 1});
}

const bool kDefined = (define_all(), true);

}  // namespace
}  // namespace millwatch::test
