#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <zmq.hpp>

#include "daemon/runtime/drop_log.hpp"
#include "daemon/runtime/engine.hpp"
#include "daemon/runtime/stream_status.hpp"

namespace millwatch {

/// What became of a message.
struct Outcome {
  std::optional<Refused> refusal;
  /// By reason.
  std::vector<std::pair<Reason, std::uint64_t>> dropped_rows;
};

struct Delivery {
  v1::Header header;
  zmq::message_t frame;
  /// The memory that it takes.
  std::size_t bytes = 0;
  /// Called on the worker's thread, after the message's events are published.
  std::function<void(Outcome)> settled;
};

using EventSink = std::function<void(const std::vector<v1::Event>&)>;

/// One live stream: a byte-bounded queue, and a thread that feeds its engine. So a stream that is flooded,
/// fitting or broken delays no other. Every method may be called from any thread.
class StreamWorker {
 public:
  /// The arguments must outlive it.
  StreamWorker(const StreamConfig& config, const Backend& backend, std::filesystem::path folder, EventSink publish);

  const StreamConfig& config() const { return config_; }
  /// Ready once the baseline file is loaded. It throws if that failed.
  std::shared_future<void> started() const { return started_; }

  /// False if the queue is full. It may overshoot by one message, so that any room at all is enough.
  bool offer(Delivery delivery);
  /// Counts a message that never reached the queue.
  void count_dropped(Reason reason);
  void count_missed(std::uint64_t messages);
  std::size_t free_bytes() const;
  StreamStatus status() const;

  /// Returns when the queue has been worked off.
  void stop();

 private:
  struct Queued {
    Delivery delivery;
    Tick arrival;
  };

  void run(const std::stop_token& stop);
  void serve(Engine& engine, const std::stop_token& stop);
  Outcome process(Engine& engine, const Queued& item);
  void log_dropped_rows(const RowCounts& before, const RowCounts& after, Outcome& outcome);
  void announce(Engine& engine);
  void note_progress(Engine& engine);

  const StreamConfig& config_;
  const Backend& backend_;
  std::filesystem::path folder_;
  EventSink publish_;
  std::size_t capacity_;
  DropLog log_;
  std::string failure_;
  std::promise<void> start_;
  std::shared_future<void> started_ = start_.get_future();

  mutable std::mutex mutex_;
  std::condition_variable_any arrived_;
  /// The message being processed stays at the front.
  std::deque<Queued> queue_;
  StreamStatus status_;

  std::jthread thread_;
};

}  // namespace millwatch
