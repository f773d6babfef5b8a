// A fleet of meters through the real program, with its journal and checkpoints.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <fstream>

#include "daemon/demo/campus.hpp"
#include "daemon/feeds/sender.hpp"
#include "daemon/publish/control_client.hpp"
#include "daemon/runtime/clock.hpp"
#include "pipeline/meters/kernels/window.hpp"
#include "tests/support/program.hpp"

namespace millwatch::test {
namespace {

constexpr int kPerMessage = 40'000;
constexpr int kHistoryHours = 168;

template <class Work>
double seconds_for(Work work) {
  const Duration start = uptime();
  work();
  return to_seconds(uptime() - start);
}

double bytes_written(pid_t process) {
  std::ifstream figures(fmt::format("/proc/{}/io", process));
  for (std::string word; figures >> word && word != "wchar:";) continue;
  double bytes = 0;
  figures >> bytes;
  return bytes;
}

/// Of the whole card, or 0.
double card_megabytes(const std::string& device) {
  double bytes = 0;
  for (const CardUse& card : backend(device)->cards()) bytes += card.memory_used_bytes.value_or(0);
  return bytes / 1e6;
}

void time_fleet(benchmark::State& state, const std::string& device, int count) {
  if (backend(device) == nullptr) return state.SkipWithError("there is no GPU");
  const demo::Campus campus({.buildings = count});
  const double card_before = card_megabytes(device);
  LiveDaemon daemon(fmt::format("device: {}\nstreams:\n  campus: {{kind: meters, temperature: temp_c}}\n", device),
                    LiveDaemon::kFiles);
  Sender sender(daemon.ingest(), "campus");
  std::vector<float> values;
  const auto send = [&](int first, int hours) {
    for (int building = 0; building < count; building += kPerMessage) {
      const v1::Header header = campus.message(first, hours, values, building, kPerMessage);
      sender.send(header, std::as_bytes(std::span(values)));
    }
  };
  v1::ControlRequest request;
  request.mutable_meters()->set_stream("campus");
  request.mutable_meters()->set_meter(demo::Campus::name_of(count - 1));
  request.mutable_meters()->set_analytics(true);
  v1::Meter meter;
  const auto ask = [&] { meter = ControlClient(daemon.control()).ask(request).meters().meters(0); };

  const auto stage_seconds = [&](const char* stage) {
    return daemon.metric(fmt::format("stage_seconds_total{{stream=\"campus\",stage=\"{}\"", stage));
  };

  // As a site would: it goes live, sends the history after that, and runs on.
  constexpr int kLive = meters::kWindowHours - 24 * 30;
  constexpr int kDaysMore = 7;
  while (state.KeepRunning()) {
    for (int hour = kLive; hour < meters::kWindowHours; hour += 24) send(hour, 24);
    sender.finish();
    for (int hour = 0; hour < kLive; hour += kHistoryHours) send(hour, std::min(kHistoryHours, kLive - hour));
    send(meters::kWindowHours, 24);
    sender.finish();
  }
  const double alarms_before = stage_seconds("alarms");
  for (int day = 1; day <= kDaysMore; ++day) send(meters::kWindowHours + 24 * day, 24);
  sender.finish();
  state.counters["day_alarms_s"] = (stage_seconds("alarms") - alarms_before) / kDaysMore;
  ask();
  v1::ControlRequest page;
  page.mutable_meters()->set_stream("campus");
  page.mutable_meters()->set_count(100);
  page.mutable_meters()->set_analytics(true);
  state.counters["all_peers_s"] = seconds_for([&] { ControlClient(daemon.control()).ask(page); });
  state.counters["peak_MB"] = daemon.process().megabytes("VmHWM");
  state.counters["card_MB"] = card_megabytes(device) - card_before;

  // A reload with other settings makes a checkpoint, and reads all back from it.
  const auto reopen = [&](int queue) {
    daemon.rewrite(
        fmt::format("device: {}\nstreams:\n  campus: {{kind: meters, temperature: temp_c, "
                    "checkpoint_every: 10ms, queue: {}MiB}}\n",
                    device, queue));
    daemon.ask({"reload"});
  };
  state.counters["reopen_s"] = seconds_for([&] { reopen(65); });
  state.counters["first_answer_s"] = seconds_for(ask);
  const double before = bytes_written(daemon.process().pid());
  state.counters["hour_s"] = seconds_for([&] {
    send(meters::kWindowHours + 24 * (kDaysMore + 1), 1);
    sender.drain();
    eventually([&] { return daemon.metric("journal_bytes") == 0; });  // the checkpoint ends later
  });
  state.counters["hour_written_MB"] = (bytes_written(daemon.process().pid()) - before) / 1e6;
  state.counters["answer_s"] = seconds_for(ask);
  double stored = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(daemon.state_dir()))
    stored += file.is_regular_file() ? static_cast<double>(file.file_size()) : 0;
  state.counters["stored_MB"] = stored / 1e6;
  if (meter.scored_days() < kDaysMore || meter.valid_hours() != meters::kWindowHours ||
      meter.peers_size() != meters::kPeers || !meter.has_dissimilarity())
    state.SkipWithError("hours are lost, or days are not scored");
}

void define_all() {
  for (const auto& [device, count] : {std::pair("cpu", 5000), {"gpu", 28'165}, {"gpu", 280'000}}) {
    benchmark::RegisterBenchmark(fmt::format("{}/fleet/{}", device, count).c_str(), time_fleet, device, count)
        ->Iterations(1)
        ->UseRealTime()
        ->Unit(benchmark::kSecond);
  }
}

const bool kDefined = (define_all(), true);

}  // namespace
}  // namespace millwatch::test
