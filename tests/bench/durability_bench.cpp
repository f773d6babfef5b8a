#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <csignal>
#include <future>
#include <thread>

#include "daemon/runtime/clock.hpp"
#include "tests/support/disk_rate.hpp"
#include "tests/support/feeding.hpp"
#include "tests/support/program.hpp"

// The real program, fed through a socket, with its state in $TMPDIR.
namespace millwatch::test {
namespace {

using namespace std::chrono_literals;

/// One simulated day, over and over, in messages of one size.
class EndlessPlant {
 public:
  EndlessPlant(int tags, std::size_t rows_per_message) {
    const History history({.tags = tags}, 2);
    for (std::size_t row = 0; row < 1440; row += rows_per_message) {
      DenseMessage& part = parts_.emplace_back(slice(history.rows, row, row + rows_per_message));
      part.header.mutable_dense()->clear_times_ns();
      part.header.mutable_dense()->set_step_ns(Duration{1min}.count());
    }
  }

  const DenseMessage& next() {
    DenseMessage& part = parts_[messages_++ % parts_.size()];
    part.header.mutable_dense()->set_start_ns(Duration{1min}.count() * rows_);
    rows_ += part.header.dense().rows();
    return part;
  }
  /// Returns the bytes of the values.
  double send(Sender& sender, std::int64_t rows) {
    double bytes = 0;
    for (const std::int64_t end = rows_ + rows; rows_ < end;) {
      const DenseMessage& part = next();
      sender.send(part.header, part.frame());
      bytes += static_cast<double>(part.frame().size());
    }
    sender.drain();
    return bytes;
  }

 private:
  std::vector<DenseMessage> parts_;
  std::size_t messages_ = 0;
  std::int64_t rows_ = 0;
};

constexpr std::int64_t kDay = 1440;

std::string settings(const std::string& more) {
  return fmt::format("device: auto\nstreams:\n  mill: {{kind: sensors, silent_after: 0s, {}}}\n", more);
}

/// Tags, rows in a message, and whether it is still learning, when the stream has least else to do.
void journalled_ingest(benchmark::State& state) {
  const auto tags = static_cast<int>(state.range(0));
  const std::int64_t rows = state.range(1) == 1 ? 100'000 : (std::int64_t{768} << 20) / (8 * tags);
  const bool learning = state.range(2) != 0;
  const auto rate = [&](bool journal) {
    // A long window keeps the trends few, as they are in a stream that is really this fast.
    const LiveDaemon daemon(
        settings(fmt::format("journal: {}, window: 8d, baseline: {}", journal, learning ? "3660d" : "32d")));
    EndlessPlant plant(tags, state.range(1));
    Sender sender(daemon.ingest(), "mill");
    if (!learning) plant.send(sender, 33 * kDay);
    const Duration start = uptime();
    return plant.send(sender, rows) / to_seconds(uptime() - start);
  };
  for ([[maybe_unused]] auto iteration : state) {
    const double disk = synced_write_rate();
    const double plain = rate(false);
    const double journalled = rate(true);
    state.counters = {{"disk_MB/s", disk / 1e6},
                      {"unjournalled_MB/s", plain / 1e6},
                      {"journalled_MB/s", journalled / 1e6},
                      {"share_of_lesser", journalled / std::min(disk, plain)}};
  }
}
BENCHMARK(journalled_ingest)
    ->Args({32, 1, 0})
    ->Args({32, 720, 0})
    ->Args({2048, 60, 0})
    ->Args({32, 720, 1})
    ->Args({2048, 60, 1})
    ->Iterations(1)
    ->Unit(benchmark::kSecond)
    ->UseRealTime();

/// From the start of the program until it is ready, after a kill at the end of each of so many days of 2048 tags.
void restart(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    LiveDaemon daemon(settings(""), LiveDaemon::kFiles);
    EndlessPlant plant(2048, 60);
    Sender sender(daemon.ingest(), "mill");
    const auto timed = [&](int signal) {
      daemon.stop(signal);
      const Duration start = uptime();
      daemon.start();
      return to_seconds(uptime() - start);
    };
    double longest = 0;
    for (const std::int64_t days : {10, 3, 2, 1, 3, 5, 7, 9, 10}) {
      plant.send(sender, days * kDay);
      longest = std::max(longest, timed(SIGKILL));
    }
    state.counters = {{"longest_after_kill_s", longest},
                      {"after_stop_s", timed(SIGTERM)},
                      {"database_MB", std::filesystem::file_size(daemon.state_dir() / "streams/mill/state.db") / 1e6}};
  }
}
BENCHMARK(restart)->Iterations(1)->Unit(benchmark::kSecond)->UseRealTime();

/// A sender that ignores its credit offers at least ten times what a slow stream can take, for ten seconds.
void overload(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    LiveDaemon daemon(
        "device: cpu\nstreams:\n  other: {kind: sensors}\n"
        "  mill: {kind: sensors, queue: 64MiB, window: 12m, baseline: 8h}\n");
    EndlessPlant plant(256, 240);
    Sender polite(daemon.ingest(), "mill");
    plant.send(polite, kDay);
    const double memory_before = daemon.process().megabytes("VmRSS");
    const Duration end = uptime() + 10s;
    auto flood = std::async(std::launch::async, [&] {
      RawSender sender(daemon.ingest());
      for (int sent = 0, answered = 0; uptime() < end || answered < sent; std::this_thread::sleep_for(1ms)) {
        for (; sender.has_reply(0ms); ++answered) sender.reply();
        if (uptime() >= end) continue;
        sender.post(frames_of(plant.next(), 0));
        ++sent;
      }
    });
    Duration scrape{};
    Duration answer{};
    RawSender other(daemon.ingest());
    for (int minute = 0; uptime() < end; std::this_thread::sleep_for(50ms)) {
      const Duration start = uptime();
      daemon.get("/metrics");
      const Duration between = uptime();
      other.ask(frames_of(row(minute++), 0, "other"));
      scrape = std::max(scrape, between - start);
      answer = std::max(answer, uptime() - between);
    }
    const double offered = daemon.metric("messages_received_total{stream=\"mill\"") /
                           daemon.metric("messages_processed_total{stream=\"mill\"");
    flood.get();
    state.counters = {
        {"offered_times", offered},
        {"memory_growth_MB", daemon.process().megabytes("VmHWM") - memory_before},
        {"longest_scrape_ms", 1e3 * to_seconds(scrape)},
        {"longest_other_ack_ms", 1e3 * to_seconds(answer)},
        {"unaccounted", daemon.metric("messages_received_total") - daemon.metric("messages_processed_total") -
                            daemon.metric("messages_dropped_total")}};
  }
}
BENCHMARK(overload)->Iterations(1)->Unit(benchmark::kSecond)->UseRealTime();

}  // namespace
}  // namespace millwatch::test
