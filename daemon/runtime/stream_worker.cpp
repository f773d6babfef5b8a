#include "daemon/runtime/stream_worker.hpp"

#include <spdlog/spdlog.h>

#include "daemon/publish/event_text.hpp"
#include "daemon/runtime/clock.hpp"

namespace millwatch {
namespace {

constexpr std::chrono::milliseconds kTickPeriod{200};

Tick now() { return {wall_time(), uptime()}; }

}  // namespace

StreamWorker::StreamWorker(const StreamConfig& config, const Backend& backend, std::filesystem::path folder,
                           EventSink publish)
    : config_(config),
      backend_(backend),
      folder_(std::move(folder)),
      publish_(std::move(publish)),
      capacity_(config.settings.integer(kQueue)),
      status_{.name = config.name},
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

bool StreamWorker::offer(Delivery delivery) {
  const std::lock_guard lock(mutex_);
  if (status_.queue_bytes >= capacity_) return false;
  ++status_.messages.received;
  status_.queue_bytes += delivery.bytes;
  queue_.push_back({std::move(delivery), now()});
  arrived_.notify_one();
  return true;
}

void StreamWorker::count_dropped(Reason reason) {
  const std::lock_guard lock(mutex_);
  ++status_.messages.received;
  status_.messages.drop(reason);
}

void StreamWorker::count_missed(std::uint64_t messages) {
  const std::lock_guard lock(mutex_);
  status_.messages.missed += messages;
}

std::size_t StreamWorker::free_bytes() const {
  const std::lock_guard lock(mutex_);
  return capacity_ - std::min(capacity_, status_.queue_bytes);
}

StreamStatus StreamWorker::status() const {
  const std::lock_guard lock(mutex_);
  StreamStatus status = status_;
  status.queue_messages = queue_.size();
  if (!queue_.empty()) status.queue_wait = uptime() - queue_.front().arrival.uptime;
  return status;
}

void StreamWorker::stop() {
  thread_.request_stop();
  if (thread_.joinable()) thread_.join();
}

void StreamWorker::run(const std::stop_token& stop) {
  std::optional<Engine> engine;
  try {
    engine.emplace(config_, backend_, folder_);
    for (const std::string& note : engine->load_baseline(stop)) spdlog::info("{}: {}", config_.name, note);
  } catch (...) {
    return start_.set_exception(std::current_exception());
  }
  // A baseline file that was cut short by the stop must not be filled up with live data.
  if (stop.stop_requested()) failure_ = "millwatch is stopping";
  announce(*engine);
  {
    const std::lock_guard lock(mutex_);
    status_.started = true;
    note_progress(*engine);
  }
  start_.set_value();
  serve(*engine, stop);
}

void StreamWorker::serve(Engine& engine, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!queue_.empty() || !stop.stop_requested()) {
    const bool has_work = arrived_.wait_for(lock, stop, kTickPeriod, [&] { return !queue_.empty(); });
    const Queued* item = has_work ? &queue_.front() : nullptr;
    lock.unlock();
    Outcome outcome = has_work ? process(engine, *item) : Outcome{};
    // A queued message shows how things stood when it came, so a backlog is not taken for silence.
    if (failure_.empty()) engine.stream().tick(has_work ? item->arrival : now());
    announce(engine);
    lock.lock();
    if (!has_work) continue;

    note_progress(engine);
    if (outcome.refusal) {
      status_.messages.drop(outcome.refusal->reason());
    } else {
      ++status_.messages.processed;
    }
    Delivery done = std::move(queue_.front().delivery);
    queue_.pop_front();
    status_.queue_bytes -= done.bytes;
    lock.unlock();
    done.settled(std::move(outcome));
    lock.lock();
  }
}

Outcome StreamWorker::process(Engine& engine, const Queued& item) {
  Outcome outcome;
  const RowCounts before = engine.stream().rows();
  try {
    const std::span frame(item.delivery.frame.data<std::byte>(), item.delivery.frame.size());
    if (failure_.empty()) engine.stream().push({item.delivery.header, frame, item.arrival.wall});
  } catch (const Refused& refused) {
    outcome.refusal = refused;
  } catch (const std::exception& error) {
    failure_ = error.what();
    engine.stream().fail(wall_time(), failure_);
  }
  if (!failure_.empty()) outcome.refusal = Refused(Reason::kStreamFailed, "the stream has stopped: " + failure_);
  log_dropped_rows(before, engine.stream().rows(), outcome);
  return outcome;
}

void StreamWorker::log_dropped_rows(const RowCounts& before, const RowCounts& after, Outcome& outcome) {
  for (const Reason reason : kRowReasons) {
    const std::uint64_t rows = after.dropped_for(reason) - before.dropped_for(reason);
    if (rows == 0) continue;
    outcome.dropped_rows.emplace_back(reason, rows);
    log_.warn(config_.name, name(reason), dropped_rows_text(reason, rows));
  }
  if (after.unknown_values > before.unknown_values) {
    log_.warn(config_.name, name(Reason::kUnknownTag), "ignoring columns that the baseline did not have");
  }
}

void StreamWorker::announce(Engine& engine) {
  const std::vector<v1::Event> events = engine.stream().take_events();
  if (events.empty()) return;
  publish_(events);
  for (const v1::Event& event : events) {
    const auto level = event.has_trend() ? spdlog::level::debug : spdlog::level::info;
    if (spdlog::should_log(level)) spdlog::log(level, "{}", to_text(event));
  }
}

void StreamWorker::note_progress(Engine& engine) {
  status_.failure = failure_;
  status_.rows = engine.stream().rows();
  status_.progress = engine.stream().pipeline().progress();
  status_.stage_seconds = engine.clock().seconds();
}

}  // namespace millwatch
