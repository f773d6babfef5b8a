#include "daemon/runtime/stream_worker.hpp"

#include "daemon/publish/event_text.hpp"
#include "daemon/runtime/clock.hpp"
#include "daemon/runtime/thread_name.hpp"
#include "daemon/store/disk_turns.hpp"
#include "daemon/store/errors.hpp"

namespace millwatch {
namespace {

using namespace std::chrono_literals;

constexpr auto kTickPeriod = 200ms;
/// Of work before a commit: long enough to hide the sync, and short enough for an operator.
constexpr auto kLongestGroup = 100ms;
/// The same once there is an alarm to publish.
constexpr auto kLongestGroupWithNews = 5ms;
/// A pipeline is shown so many of the messages that wait.
constexpr std::size_t kLookAhead = 64;
/// While a group waits for its turn, it takes up new messages so often: waking costs more than a row does. Messages
/// that bring results, or are about to, are more work, and are taken as they come.
constexpr Duration kNap = 9ms;
/// A longer one does not wait, or its sender would run out of room.
constexpr std::size_t kLongestWaitingGroup = 128;
/// Nor does one with more results, as an alarm would have to wait until they are stored.
constexpr std::size_t kMostWaitingEvents = 100;
/// Storage must work for this long before its alarm clears, or a disk that is all but full would make it chatter.
constexpr auto kStorageProof = 3s;

}  // namespace

StreamWorker::StreamWorker(const StreamConfig& config, Backends backends, store::StreamStore& store,
                           Publisher& publisher)
    : name_(config.name),
      backends_(backends),
      store_(store),
      publisher_(publisher),
      known_senders_(store.senders()),
      stream_(config, backends.chosen, store, [&publisher](const auto& events) { publisher.publish(events); }),
      config_(config),
      capacity_(config.settings.integer(kQueue)),
      status_{.name = config.name},
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

StreamConfig StreamWorker::config() const {
  const std::lock_guard lock(mutex_);
  return config_;
}

bool StreamWorker::offer(Delivery delivery) {
  const std::lock_guard lock(mutex_);
  if (status_.queue_bytes >= capacity_) return false;
  ++status_.messages.received;
  status_.queue_bytes += delivery.bytes;
  v1::stored::Input input = input_at(tick_now());
  *input.mutable_message() = std::move(delivery.header);
  queue_.push_back({std::move(input), std::move(delivery)});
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
  status.kind = config_.kind->name;
  status.shadow = config_.settings.flag(kShadow);
  status.rows_per_second = rate_.per_second(uptime());
  status.queue_messages = queue_.size();
  if (!queue_.empty()) status.queue_wait = uptime() - Duration{queue_.front().input.uptime_ns()};
  return status;
}

bool StreamWorker::has_run() {
  const std::lock_guard lock(mutex_);
  timespec used{};
  if (ended_ || !cpu_clock_ || clock_gettime(*cpu_clock_, &used) != 0) return true;
  const Duration time = std::chrono::seconds{used.tv_sec} + Duration{used.tv_nsec};
  return std::exchange(cpu_time_, time) != time;
}

void StreamWorker::stop() {
  thread_.request_stop();
  if (thread_.joinable()) thread_.join();
}

void StreamWorker::run(const std::stop_token& stop) {
  if (clockid_t clock = 0; pthread_getcpuclockid(pthread_self(), &clock) == 0) {
    const std::lock_guard lock(mutex_);
    cpu_clock_ = clock;
  }
  name_thread(name_);
  store_.on_stall([this](const std::string& why) { note_stall(why); });
  for (bool working = true; working;) {
    try {
      working = step(stop);
    } catch (const DeviceError& error) {
      leave_gpu(error.what());
    } catch (const store::Dismissed&) {
      stream_.abandon();
      working = false;
      if (!status_.started) start_.set_exception(std::current_exception());
    } catch (const store::StorageError& error) {
      wait_for_room(as_utf8(error.what()), stop);
      working = !stop.stop_requested();
    } catch (const std::exception& error) {
      fail(as_utf8(error.what()));
      working = status_.started;
      if (!working) start_.set_exception(std::current_exception());
    }
  }
  store_.on_stall({});
  {
    const std::lock_guard lock(mutex_);
    ended_ = true;
  }
  refuse_orders(name_ + " has stopped");
}

/// False when it has stopped.
bool StreamWorker::step(const std::stop_token& stop) {
  if (std::exchange(has_stalled_, false)) stream_.close();
  if (!stream_.is_open() && !given_up_) {
    open(stop);
    if (!stream_.is_open()) return false;
  }
  if (!status_.storage_failure.empty() && stream_.is_open() && uptime() - opened_at_ > kStorageProof) {
    stream_.end_trouble(v1::Alarm::STORAGE_FAILED, "Storage works again, and data is being taken");
    const std::lock_guard lock(mutex_);
    status_.storage_failure.clear();
  }
  if (stream_.is_open()) {
    auto selection = schedule_.poll(status_.gpu_failure.empty() ? backends_.chosen : backends_.cpu);
    if (selection) stream_.propose(std::move(*selection));
  }
  std::unique_lock lock(mutex_);
  arrived_.wait_for(lock, stop, working_ahead_ ? 0ms : kTickPeriod,
                    [&] { return !queue_.empty() || !orders_.empty() || looks_.is_due(uptime()); });
  const bool stopping = stop.stop_requested();
  const bool has_order = !orders_.empty();
  const bool has_data = !queue_.empty();
  lock.unlock();

  // Before an order or a look: they may never stop coming, and data that comes during a long one is no silence.
  if (!has_data && !given_up_ && !stopping) {
    stream_.tick();
    stream_.commit();
    tend_checkpoints();
  }
  if (has_order) carry_out_order(stop);
  if (has_data && (stream_.is_open() || given_up_)) process_group();
  take_look();
  working_ahead_ = has_order && !has_data;
  if (has_order || has_data) return true;
  if (stopping) {
    stream_.close();
    return false;
  }
  working_ahead_ = !given_up_ && stream_.engine().stream().work_ahead();
  return true;
}

void StreamWorker::commit_and_answer(const std::function<void()>& answer) {
  if (!stream_.is_open()) return answer();
  stream_.commit();
  try {
    if (stream_.is_overdue()) stream_.tend_checkpoints();
  } catch (...) {
    answer();
    throw;
  }
  answer();
  tend_checkpoints();
}

void StreamWorker::tend_checkpoints() {
  stream_.tend_checkpoints();
  const std::lock_guard lock(mutex_);
  note_progress();
}

void StreamWorker::open(const std::stop_token& stop) {
  const Duration start = uptime();
  stream_.open(stop);
  opened_at_ = uptime();
  open_cost_ = opened_at_ - start;
  if (!stream_.is_open()) return;
  publisher_.set_unstored(name_, std::nullopt);
  schedule_.follow(stream_.config(), stream_.engine().stream().pipeline());
  const std::lock_guard lock(mutex_);
  note_progress();
  note_start();
}

void StreamWorker::process_group() {
  Group group{uptime()};
  if (extend(group)) await_turn(group);
  pace_.end_group();
  commit_and_answer([&] { settle(std::move(group.outcomes)); });
}

/// By the messages that wait. False if it is time to commit.
bool StreamWorker::extend(Group& group) {
  std::unique_lock lock(mutex_);
  for (std::size_t next = group.outcomes.size(); next < queue_.size(); ++next) {
    // Half of the queue at most, so that senders refill it while the rest is worked on.
    if (group.bytes > capacity_ / 2 ||
        uptime() - group.start >= (stream_.has_news() ? kLongestGroupWithNews : kLongestGroup))
      return false;
    while (group.messages.size() < std::min(queue_.size(), next + kLookAhead)) {
      const Queued& later = queue_[group.messages.size()];
      group.messages.push_back({later.input.message(), later.delivery.raw()});
    }
    const Queued& item = queue_[next];
    pace_.note_arrival(Duration{item.input.uptime_ns()});
    lock.unlock();
    group.outcomes.push_back(process(item, std::span(group.messages).subspan(next + 1)));
    group.bytes += item.delivery.bytes;
    lock.lock();
    if (!orders_.empty()) return false;
  }
  return !stream_.has_news() && stream_.event_count() < kMostWaitingEvents &&
         group.outcomes.size() < kLongestWaitingGroup && group.bytes < capacity_ / 8;
}

void StreamWorker::await_turn(Group& group) {
  const std::optional<Duration> patience = pace_.patience();
  // A stream that has failed stores no message, and may not even be open.
  if (!patience || !status_.failure.empty() || !stream_.needs_disk()) return;
  std::size_t events = 0;
  for (const Duration turn = store::DiskTurns::shared().for_commit(uptime()); uptime() < turn;) {
    const std::size_t before = group.outcomes.size();
    const Duration start = uptime();
    const bool brought_results = std::exchange(events, stream_.event_count()) < stream_.event_count();
    const Progress progress = stream_.engine().stream().pipeline().progress();
    const bool is_due = progress.due && progress.judged && *progress.due - *progress.judged < 2 * kNap;
    if (!brought_results && !is_due) std::this_thread::sleep_for(std::min(kNap, turn - start));
    const Duration due = start + std::max(kNap, *patience);
    std::unique_lock lock(mutex_);
    const bool woken = arrived_.wait_for(lock, std::min(turn, due) - uptime(),
                                         [&] { return queue_.size() > before || !orders_.empty(); });
    lock.unlock();
    if (!woken && due <= turn) pace_.note_silence();
    group.start += uptime() - start;  // that was no work
    if (!extend(group) || group.outcomes.size() == before) return;
  }
}

Outcome StreamWorker::process(const Queued& item, std::span<const Message> following) {
  if (!status_.failure.empty()) return {Refused(Reason::kStreamFailed, "the stream has stopped: " + status_.failure)};
  Outcome outcome;
  const RowCounts& rows = stream_.engine().stream().rows();
  const RowCounts before = rows;
  try {
    stream_.push(item.input, item.delivery.raw(), following);
  } catch (const Refused& refused) {
    outcome.refusal = refused;
  }
  for (const Reason reason : kRowReasons) {
    const std::uint64_t dropped = rows.dropped_for(reason) - before.dropped_for(reason);
    if (dropped == 0) continue;
    outcome.dropped_rows.emplace_back(reason, dropped);
    log_.warn(name_, millwatch::name(reason), dropped_rows_text(reason, dropped));
  }
  if (rows.unknown_values > before.unknown_values) {
    log_.warn(name_, millwatch::name(Reason::kUnknownTag), "ignoring columns that the baseline did not have");
  }
  return outcome;
}

void StreamWorker::settle(std::vector<Outcome> outcomes) {
  std::vector<Queued> done;
  {
    const std::lock_guard lock(mutex_);
    const std::uint64_t before = status_.rows.received;
    note_progress();
    rate_.add(uptime(), status_.rows.received - before);
    looks_.note_data(uptime());
    for (const Outcome& outcome : outcomes) {
      if (outcome.refusal) {
        status_.messages.drop(outcome.refusal->reason());
      } else {
        ++status_.messages.processed;
      }
      status_.queue_bytes -= done.emplace_back(std::move(queue_.front())).delivery.bytes;
      queue_.pop_front();
    }
  }
  for (std::size_t i = 0; i < done.size(); ++i) done[i].delivery.settled(std::move(outcomes[i]));
}

void StreamWorker::note_start() {
  if (!std::exchange(status_.started, true)) start_.set_value();
}

void StreamWorker::note_progress() {
  if (!stream_.is_open()) return;
  Engine& engine = stream_.engine();
  status_.messages.missed += stream_.take_lost_messages();
  status_.journal_bytes = store_.journal_bytes();
  status_.rows = engine.stream().rows();
  status_.progress = engine.stream().pipeline().progress();
  status_.stage_seconds = engine.clock().seconds();
}

}  // namespace millwatch
