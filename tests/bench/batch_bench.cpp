// The real daemon, fed a crystalliser's frames through a socket, with its state in $TMPDIR.
#include <benchmark/benchmark.h>

#include "daemon/demo/crystalliser.hpp"
#include "daemon/runtime/clock.hpp"
#include "pipeline/core/algebra.hpp"
#include "tests/support/feeding.hpp"
#include "tests/support/program.hpp"

namespace millwatch::test {
namespace {

constexpr int kFrames = 29898;
/// By default, at a frame a second.
constexpr int kWindow = 300;

/// A whole batch, whose crystals grow from 30 pixels to the argument.
void batch(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    LiveDaemon daemon("streams: {probe: {kind: images}}\n");
    demo::Crystalliser crystalliser(
        {.last_d50 = static_cast<double>(state.range(0)), .grows_from = kFrames / 5, .grows_until = kFrames});
    Sender sender(daemon.ingest(), "probe");
    double early = 0;
    for (int frame = 0; frame < kFrames; ++frame) {
      const files::Picture picture = crystalliser.next();
      sender.send(picture.header(), picture.pixels);
      if (frame == kFrames / 5) early = daemon.process().megabytes("VmHWM");
    }
    sender.finish();
    state.counters = {{"peak_MB_at_a_fifth", early}, {"peak_MB_at_the_end", daemon.process().megabytes("VmHWM")}};

    const std::vector<v1::Event> events = daemon.events();
    std::vector<double> errors;
    for (const v1::Event& event : events) {
      const double end = to_seconds(time_of(event.time()).time_since_epoch());
      if (event.trend().name() != "d50" || end < kWindow) continue;
      errors.push_back(100 * std::abs(event.trend().value() / crystalliser.d50_at(end - kWindow / 2.0) - 1));
    }
    if (std::ranges::count_if(events, &v1::Event::has_frame) != kFrames)
      return state.SkipWithError("frames are missing");
    state.counters.insert({{"windows", static_cast<double>(errors.size())},
                           {"worst_d50_error_percent", std::ranges::max(errors)},
                           {"median_d50_error_percent", quantile(errors)},
                           {"alarms", static_cast<double>(alarms_in(events).size())}});
  }
}
BENCHMARK(batch)->Arg(30)->Arg(48)->Iterations(1)->Unit(benchmark::kSecond)->UseRealTime();

/// From sending one frame to its acknowledgement, which comes after its event is stored and published.
void frame_round_trip(benchmark::State& state) {
  LiveDaemon daemon(std::string("streams: {probe: {kind: images, journal: ") +
                    (state.range(0) == 1 ? "true}}\n" : "false}}\n"));
  demo::Crystalliser crystalliser({.first_d50 = 40, .last_d50 = 40});
  Sender sender(daemon.ingest(), "probe");
  std::vector<double> times;
  for ([[maybe_unused]] auto iteration : state) {
    const files::Picture picture = crystalliser.next();
    const Duration start = uptime();
    sender.send(picture.header(), picture.pixels);
    sender.drain();
    times.push_back(to_seconds(uptime() - start));
    state.SetIterationTime(times.back());
  }
  state.counters = {{"median_ms", 1e3 * quantile(times)}, {"p99_ms", 1e3 * quantile(times, 0.99)}};
}
BENCHMARK(frame_round_trip)
    ->ArgName("journal")
    ->Arg(0)
    ->Arg(1)
    ->Iterations(1000)
    ->Unit(benchmark::kMillisecond)
    ->UseManualTime();

}  // namespace
}  // namespace millwatch::test
