// One stream, as fast as the daemon takes it.
#include <fmt/core.h>

#include "tests/load/ceilings.hpp"
#include "tests/load/sources.hpp"
#include "tests/load/trial.hpp"
#include "tests/support/disk_rate.hpp"

namespace millwatch::load {
namespace {

using namespace std::chrono_literals;

void flood(test::LiveDaemon& daemon, Feed& feed, const Options& options, const std::string& what, double ceiling,
           std::string_view of) {
  feed.flood(300ms);  // the buffers grow
  Trial trial(daemon, options);
  const double bytes = feed.bytes();
  const std::uint64_t rows = feed.rows();
  const double rate = feed.flood(std::chrono::round<Duration>(options.seconds * 1s));
  fmt::print("{}: {:.0f} a second, {:.2f} GB/s, {:.0f}% of {} {:.2f}\n", what,
             rate * static_cast<double>(feed.rows() - rows) / (feed.bytes() - bytes), rate / 1e9, 100 * rate / ceiling,
             of, ceiling / 1e9);
  trial.report(std::array{&feed});
}

}  // namespace

void run_wide(const Options& options) {
  constexpr int kTags = 2048;
  const auto settings = [&](bool journal) {
    return fmt::format(
        "device: {}\nstreams:\n  wide: {{kind: sensors, stages: [drift, faults], interval: 1s, baseline: 4d, "
        "silent_after: 0s, journal: {}}}",
        options.device, journal);
  };
  const SensorRows rows(kTags, 1s);
  test::LiveDaemon daemon(settings(false));
  SensorRows::Cursor cursor{{1000}};
  Feed feed(daemon.ingest(), "wide", rows.source(cursor));
  feed.send_rows(5 * 86'400);
  for (const SensorRows::Shape shape : {SensorRows::Shape{1000}, {125}, {500, v1::FLOAT64}}) {
    cursor.shape = shape;
    const int bits = shape.type == v1::FLOAT32 ? 32 : 64;
    flood(daemon, feed, options, fmt::format("Rows of float{}, {} in a message", bits, shape.rows_per_message),
          sink_rate(rows.memory(shape.type), shape.rows_per_message * kTags * bits / 8), "the bare sink's");
  }
  cursor.shape = {1000};
  daemon.rewrite(settings(true));
  daemon.ask({"reload"});
  flood(daemon, feed, options, "Rows of float32, journalled", test::synced_write_rate(), "the disk's");
}

void run_camera(const Options& options) {
  const CameraFrames frames;
  for (const int per_message : {1, 32}) {
    const double ceiling = sink_rate(frames.memory(), per_message * CameraFrames::kBytes);
    test::LiveDaemon daemon(fmt::format(
        "device: {0}\nstreams:\n  classic: {{method: classic, {1}}}\n  refined: {{method: refined, {1}}}",
        options.device, "kind: images, interval: 1ms, hop: 1s, baseline: 5s, silent_after: 0s, journal: false"));
    for (const std::string method : {"classic", "refined"}) {
      Feed feed(daemon.ingest(), method, frames.source(per_message, 1ms));
      flood(daemon, feed, options, fmt::format("Frames by {}, {} in a message", method, per_message), ceiling,
            "the bare sink's");
    }
  }
}

}  // namespace millwatch::load
