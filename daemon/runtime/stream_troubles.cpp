// What a stream worker does when its GPU, its disk or its own code fails.
#include <fmt/core.h>

#include "daemon/runtime/clock.hpp"
#include "daemon/runtime/stream_worker.hpp"

namespace millwatch {
namespace {

constexpr std::chrono::milliseconds kLeastRetryPause{500};
constexpr std::chrono::milliseconds kRoomCheckPeriod{200};

}  // namespace

/// After a fatal CUDA error only a new process can use the card again.
void StreamWorker::leave_gpu(const std::string& why) {
  stream_.abandon();
  stream_.move_to(backends_.cpu);
  stream_.report_trouble(
      v1::Alarm::GPU_FAILED,
      fmt::format("The GPU has failed ({}). Monitoring goes on with the CPU until millwatch is restarted", why));
  const std::lock_guard lock(mutex_);
  status_.gpu_failure = why;
}

void StreamWorker::wait_for_room(const std::string& why, const std::stop_token& stop) {
  // A retry replays the journal, so one that fails again and again must leave time for the other streams.
  const Duration pause = std::max<Duration>(kLeastRetryPause, 2 * open_cost_);
  stream_.abandon();
  note_storage_failure(why, "No data is being taken or judged until there is room again, as millwatch " + why);
  for (const Duration until = uptime() + pause; !stop.stop_requested() && (uptime() < until || !store_.has_room());) {
    refuse_orders("nothing can be done or stored now, as millwatch " + why);
    std::this_thread::sleep_for(kRoomCheckPeriod);
  }
}

void StreamWorker::note_storage_failure(const std::string& why, const std::string& message) {
  if (!status_.storage_failure.empty()) return;
  stream_.report_trouble(v1::Alarm::STORAGE_FAILED, message);
  publish_unstored(v1::Alarm::STORAGE_FAILED, message);
  const std::lock_guard lock(mutex_);
  status_.storage_failure = why;
  note_start();
}

void StreamWorker::note_stall(const std::string& why) {
  has_stalled_ = true;
  if (!why.empty()) note_storage_failure(why, "No data is being taken or judged, as millwatch " + why);
}

/// It is opened again as of the last commit, so that its alarms can still be handled. The messages that it refuses
/// are not acknowledged.
void StreamWorker::fail(const std::string& why) {
  stream_.abandon();
  given_up_ = !status_.failure.empty();
  if (!given_up_) {
    const std::lock_guard lock(mutex_);
    status_.failure = why;
  }
  refuse_orders(name_ + " has stopped: " + why);
  const std::string message = "Monitoring has stopped until millwatch is restarted: " + status_.failure;
  stream_.report_trouble(v1::Alarm::STREAM_FAILED, message);
  if (given_up_) publish_unstored(v1::Alarm::STREAM_FAILED, message);
}

void StreamWorker::publish_unstored(v1::Alarm::Kind kind, const std::string& message) {
  const auto [key, finding] = own_trouble(kind, message);
  Results results(name_);
  results.alarms.raise(wall_time(), key, finding);
  AlarmDesk desk(name_, stream_.config().settings);
  desk.hear(results.events.take().at(0));
  v1::Event event = desk.take().at(0);
  event.clear_sequence();
  event.mutable_alarm()->clear_number();
  publisher_.set_unstored(name_, std::move(event));
}

}  // namespace millwatch
