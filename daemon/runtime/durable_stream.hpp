#pragma once

#include <functional>

#include "daemon/runtime/engine.hpp"
#include "daemon/store/stream_store.hpp"

namespace millwatch {

using EventSink = std::function<void(const std::vector<v1::Event>&)>;

/// A stream and its store: each input goes to the journal, and no event goes out before it is committed.
///
/// Whatever goes wrong, be it a crash, the GPU or the disk, the cure is the same: abandon() what is in memory,
/// and open() it again from the checkpoint and the journal. One thread.
class DurableStream {
 public:
  /// The backend and the store must outlive it.
  DurableStream(StreamConfig config, const Backend& backend, store::StreamStore& store, EventSink publish)
      : config_(std::move(config)), backend_(&backend), store_(store), publish_(std::move(publish)) {}

  bool is_open() const { return engine_.has_value(); }
  /// Takes up the stream where the last commit left it. It stays closed if it is stopped before it has read its
  /// baseline file. A model that does not fit the settings is discarded.
  void open(const std::stop_token& stop);
  /// Forgets all since the last commit. Call it after any exception but an InputError from an input.
  void abandon();
  /// With a checkpoint, so that there is nothing to replay.
  void close();

  /// These take effect with the next open().
  void reconfigure(StreamConfig config, std::string who);
  void move_to(const Backend& backend) { backend_ = &backend; }
  void report_trouble(v1::Alarm::Kind kind, std::string message);

  /// `following` is as in a Message. Throws Refused.
  void push(const v1::stored::Input& message, std::span<const std::byte> frame, std::span<const Message> following);
  /// How many events the next commit would publish, and whether any is more than routine.
  std::size_t event_count() const { return events_.size(); }
  bool has_news() const { return has_news_; }
  /// False if the next commit has neither data nor events to sync.
  bool needs_disk() const { return config_.settings.flag(kJournal) || !events_.empty(); }
  /// Throws InputError. Commit it either way.
  std::string operate(const v1::Command& command);
  void tick();
  /// These two commit.
  void propose(v1::Selection selection);
  void end_trouble(v1::Alarm::Kind kind, std::string message);
  /// Stores and then publishes what the inputs so far have brought. If it throws, none of them counts.
  void commit();
  /// Begins and ends those that are due. Call it when all is committed: if it throws, that still counts.
  void tend_checkpoints();
  /// A restart would take far too long, as after a fit. tend_checkpoints() then waits until that is mended.
  bool is_overdue() const;

  const StreamConfig& config() const { return config_; }
  Engine& engine() { return *engine_; }
  /// Messages that were not in the journal when they were needed.
  std::uint64_t take_lost_messages() { return std::exchange(lost_messages_, 0); }

 private:
  void finish_journal_as_begun();
  void recover();
  void start();
  void take(const v1::stored::Input& input);
  std::string apply(const v1::stored::Input& input, std::span<const std::byte> frame,
                    std::span<const Message> following = {});
  void collect();
  /// From 0 after one, to 1 when the next must be begun.
  double way_to_checkpoint() const;
  double journal_share() const;
  Duration longest_replay() const;
  enum class Checkpoint { kNone, kBrief, kWhole };
  void store_and_publish(Checkpoint kind);
  void checkpoint_if_due();
  void note_checkpoint();

  StreamConfig config_;
  const Backend* backend_;
  store::StreamStore& store_;
  EventSink publish_;
  std::optional<Engine> engine_;
  std::string configured_by_ = "millwatch";
  /// The notices to give at each start, by kind.
  std::map<v1::Alarm::Kind, v1::stored::Input> troubles_;
  std::uint64_t lost_messages_ = 0;
  /// The clock then stands still, or it would take the lost data for a silence or a pause.
  bool replay_has_gap_ = false;

  /// Since the last commit.
  std::vector<v1::Event> events_;
  bool has_news_ = false;
  std::uint64_t desk_revision_ = 0;

  /// The time that the inputs have taken, as they would in a replay.
  Duration work_{};
  /// When the last checkpoint was begun.
  Duration checkpoint_at_{};
  Duration checkpoint_cost_{};
  Duration work_at_checkpoint_{};
  /// The same of the last one that is stored.
  Duration work_stored_{};
  /// So many of the next ones go by the stream's own share of the way.
  int to_spread_ = 0;
};

/// Ends the stored alarms of a stream that is no longer in the settings, and returns the committed events.
std::vector<v1::Event> retire(const std::string& stream, store::StreamStore& store);

/// An input without a body.
v1::stored::Input input_at(const Tick& time);

}  // namespace millwatch
