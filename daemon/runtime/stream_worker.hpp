#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <zmq.hpp>

#include "daemon/publish/control_server.hpp"
#include "daemon/publish/publisher.hpp"
#include "daemon/runtime/drop_log.hpp"
#include "daemon/runtime/durable_stream.hpp"
#include "daemon/runtime/looks.hpp"
#include "daemon/runtime/rate_meter.hpp"
#include "daemon/runtime/sender_pace.hpp"
#include "daemon/runtime/stream_status.hpp"
#include "daemon/selection/schedule.hpp"

namespace millwatch {

/// What became of a message.
struct Outcome {
  std::optional<Refused> refusal;
  /// By reason.
  std::vector<std::pair<Reason, std::uint64_t>> dropped_rows;
};

struct Delivery {
  std::span<const std::byte> raw() const { return {frame.data<std::byte>(), frame.size()}; }

  v1::Header header;
  zmq::message_t frame;
  /// The memory that it takes.
  std::size_t bytes = 0;
  /// Called on the worker's thread, after the message is committed and its events are published.
  std::function<void(Outcome)> settled;
};

/// One live stream: a byte-bounded queue, and a thread that works it off in groups, with one commit for each. So a
/// stream that is flooded, fitting or broken holds up no other. Every method may be called from any thread.
class StreamWorker {
 public:
  struct Backends {
    const Backend& chosen;
    /// For when that one fails.
    const Backend& cpu;
  };

  /// All but the settings must outlive it.
  StreamWorker(const StreamConfig& config, Backends backends, store::StreamStore& store, Publisher& publisher);

  const std::string& name() const { return name_; }
  StreamConfig config() const;
  /// As the store had them before this worker.
  const std::vector<v1::stored::Sender>& known_senders() const { return known_senders_; }
  /// Ready once the stream is open, or waits for room on the disk. It throws if that failed.
  std::shared_future<void> started() const { return started_; }

  /// False if the queue is full. It may overshoot by one message, so that any room at all is enough.
  bool offer(Delivery delivery);
  /// Counts a message that never reached the queue.
  void count_dropped(Reason reason);
  void count_missed(std::uint64_t messages);
  std::size_t free_bytes() const;
  StreamStatus status() const;

  /// These go ahead of the messages that wait, and are answered on the worker's thread.
  void operate(v1::Command command, Answer answer);
  void describe_model(Answer answer);
  void describe_meters(v1::MeterRequest request, Answer answer);
  /// The answer has any warnings on the new settings.
  void reconfigure(StreamConfig config, std::string who, Answer answer);
  /// This does not go ahead of them. Throws if too many wait.
  std::future<Sketch> view(const v1::ViewRequest& request);
  /// Whether its thread has run since the last call, as it does even while it is idle. For one caller.
  bool has_run();

  void request_stop() { thread_.request_stop(); }
  /// Returns when the queue has been worked off, unless the disk is full.
  void stop();

 private:
  struct Queued {
    v1::stored::Input input;
    Delivery delivery;
  };
  struct Order {
    std::function<v1::ControlReply()> carry_out;
    Answer answer;
    bool needs_stream = true;
  };
  /// Messages that are committed together, from the front of the queue.
  struct Group {
    Duration start;
    std::vector<Outcome> outcomes;
    std::size_t bytes = 0;
    /// Those, and some that wait behind them.
    std::vector<Message> messages;
  };

  void give(Order order);
  void run(const std::stop_token& stop);
  bool step(const std::stop_token& stop);
  void open(const std::stop_token& stop);
  void carry_out_order(const std::stop_token& stop);
  void take_look();
  /// It answers even if a checkpoint fails after the commit, or what is committed would be taken again.
  void commit_and_answer(const std::function<void()>& answer);
  void tend_checkpoints();
  void process_group();
  bool extend(Group& group);
  void await_turn(Group& group);
  Outcome process(const Queued& item, std::span<const Message> following);
  void settle(std::vector<Outcome> outcomes);
  void leave_gpu(const std::string& why);
  void wait_for_room(const std::string& why, const std::stop_token& stop);
  void note_storage_failure(const std::string& why, const std::string& message);
  void note_stall(const std::string& why);
  void fail(const std::string& why);
  void publish_unstored(v1::Alarm::Kind kind, const std::string& message);
  void refuse_orders(const std::string& why);
  /// With the lock held.
  void note_start();
  void note_progress();

  const std::string name_;
  const Backends backends_;
  store::StreamStore& store_;
  Publisher& publisher_;
  const std::vector<v1::stored::Sender> known_senders_;
  DurableStream stream_;
  DropLog log_;
  SelectSchedule schedule_;
  /// It has failed, and cannot even be opened to say so.
  bool given_up_ = false;
  bool working_ahead_ = true;
  /// A commit has had to wait, and its alarm is not stored yet.
  bool has_stalled_ = false;
  SenderPace pace_;
  Duration opened_at_{};
  Duration open_cost_{};
  std::promise<void> start_;
  std::shared_future<void> started_ = start_.get_future();

  mutable std::mutex mutex_;
  std::condition_variable_any arrived_;
  StreamConfig config_;
  std::size_t capacity_;
  /// What is being worked on stays at the front of these until it is committed.
  std::deque<Queued> queue_;
  std::deque<Order> orders_;
  /// Only the worker's thread writes its texts, and so may read them without the lock.
  StreamStatus status_;
  RateMeter rate_;
  Looks looks_;
  bool ended_ = false;
  std::optional<clockid_t> cpu_clock_;
  Duration cpu_time_{};

  std::jthread thread_;
};

}  // namespace millwatch
