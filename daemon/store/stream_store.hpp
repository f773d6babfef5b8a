#pragma once

#include <functional>
#include <span>

#include "daemon/runtime/clock.hpp"
#include "daemon/store/draft.hpp"
#include "daemon/store/journal.hpp"
#include "daemon/store/spool_folder.hpp"

namespace millwatch::store {

/// So many senders of a stream are remembered.
inline constexpr std::size_t kMostSenders = 1024;

class Mirror;
/// Is told why a commit has to wait, and "" when it goes on.
using StallListener = std::function<void(const std::string& why)>;

/// All that one stream keeps, in one folder (docs/durability.md).
///
/// Inputs are numbered by their position. The database holds the state as of one position, and the events up to a
/// later one. The journal holds the inputs from the first of those on, and at least up to the second.
class StreamStore {
 public:
  /// The settings that a checkpoint is made under, as in its message.
  struct Terms {
    std::string shape;
    std::string settings;
  };

  struct Commit {
    const std::vector<v1::Event>& events;
    Cursor latest;
    /// What has changed of it, if anything.
    std::optional<v1::stored::Desk> desk;
    /// False if the inputs themselves may be lost in a power cut.
    bool durable = true;
    /// An operator waits for its events.
    bool urgent = false;
    /// With a state it is a checkpoint, and empties the journal.
    std::optional<std::string> state;
    Terms terms;
    HistoryLimits limits;
    TimePoint time = wall_time();
  };
  using Visitor =
      std::function<void(std::uint64_t position, const v1::stored::Input&, std::span<const std::byte> frame)>;

  /// Makes the folder if there is none. Else it checks every file, and throws, with nothing changed, if one will not
  /// do.
  /// With a mirror, which has been fetched, nothing is synced here.
  StreamStore(const std::filesystem::path& folder, std::unique_ptr<Mirror> mirror);
  explicit StreamStore(const std::filesystem::path& folder);
  ~StreamStore();

  const std::filesystem::path& folder() const { return folder_; }
  const Database& database() const { return database_; }
  SpoolFolder& spools() { return spools_; }
  /// The last message of each that has been committed.
  const std::vector<v1::stored::Sender>& senders() const { return senders_; }
  /// Whether it has ever had anything to learn from.
  bool fed() const { return fed_; }

  void on_stall(StallListener listener) { stall_listener_ = std::move(listener); }
  bool wants_checkpoint() const;

  /// These two throw StorageError. Call rewind() then. With a mirror, commit() may also throw Dismissed.
  void append(const v1::stored::Input& input, std::span<const std::byte> frame = {});
  /// `then` is called as soon as the commit stands.
  void commit(const Commit& commit, const std::function<void()>& then = [] {});
  bool has_uncommitted() const { return position_ != committed_position_; }

  /// A checkpoint that is written while inputs and commits go on. A commit with a state calls it off, and so does
  /// rewind(). A mirror needs the files at rest.
  bool can_draft() const { return !mirror_ && !journal_.is_split(); }
  /// Straight after a durable commit. `turn` is held until it is written. These two throw as commit() does.
  void begin_draft(std::string state, const Terms& terms, DiskTurns::Turn turn = {});
  /// Waits until it is written, makes it the checkpoint, and returns the uptime at which it was written.
  Duration end_draft(const HistoryLimits& limits);
  const std::optional<Draft>& draft() const { return draft_; }

  /// Forgets the inputs since the last commit, and takes the spools back to the checkpoint.
  void rewind();
  /// The inputs after the checkpoint.
  void replay(const Visitor& visit) const;

  /// Since the checkpoint.
  std::uint64_t journal_bytes() const { return journal_.bytes(); }
  /// A cheap sign that writing may work again.
  bool has_room() const;

 private:
  void note(const v1::stored::Input& input);
  void remember_senders();
  /// Without its chunks.
  v1::stored::Checkpoint checkpoint_now(const Terms& terms) const;
  std::vector<std::filesystem::path> unsynced_spools() const;
  void tidy_after_checkpoint();

  std::filesystem::path folder_;
  Database database_;
  SpoolFolder spools_;
  Journal journal_;
  std::optional<Draft> draft_;
  std::uint64_t position_ = 0;
  std::uint64_t committed_position_ = 0;
  std::uint64_t mirrored_position_ = 0;
  std::vector<v1::stored::Sender> senders_;
  std::vector<v1::stored::Sender> uncommitted_senders_;
  bool fed_ = false;
  /// Since a message without its data. Once that is in the file, its sender need not send it again, so it waits for the
  /// commit. A checkpoint, which may have its alarm, takes its place.
  bool holding_back_ = false;
  const bool synced_;
  std::unique_ptr<Mirror> mirror_;
  StallListener stall_listener_;
};

}  // namespace millwatch::store
