#pragma once

#include <functional>

#include "daemon/store/record_file.hpp"
#include "daemon/store/shredder.hpp"

namespace millwatch::store {

/// A stream's numbered inputs since its checkpoint. While the next checkpoint is being written, those that it includes
/// are in a file of their own, which can then go while the rest stay. Writing throws StorageError.
class Journal {
 public:
  using Visitor = std::function<void(const std::filesystem::path& file, const Record&)>;

  static bool is_in(const std::filesystem::path& folder);

  explicit Journal(const std::filesystem::path& folder);

  /// Call it first. It takes all sound inputs after `checkpointed` as committed, and throws Damaged unless they reach
  /// `needed`.
  void scan(std::uint64_t checkpointed, std::uint64_t needed, const Visitor& visit);
  /// The committed ones.
  void replay(const Visitor& visit) const;
  std::uint64_t bytes() const { return newer_.bytes() + (older_ ? older_->bytes() : 0); }

  void append(std::uint64_t number, std::string_view head, std::string_view body, RecordFile::Haste haste) {
    newer_.file.gather(number, head, body, haste);
  }
  void flush() { newer_.file.flush(); }
  void sync() { newer_.file.sync(); }
  /// Of what has been flushed.
  void commit() { newer_.committed = newer_.file.written(); }
  void rewind();

  bool is_split() const { return older_.has_value(); }
  /// Straight after a synced commit.
  void split();
  /// A checkpoint has the inputs before the split, or all. They count no more, but stay on the disk.
  void pass_older();
  void pass_all();
  /// Gives back the room of those. What cannot go now goes with a later call.
  void tidy();

 private:
  struct Part {
    std::uint64_t bytes() const { return file.end() - begin; }

    RecordFile file;
    /// Of the inputs after the checkpoint.
    std::uint64_t begin = 0;
    std::uint64_t committed = 0;
  };

  /// Moves `last` on. False if the part goes on with a later number.
  static bool scan(Part& part, std::uint64_t checkpointed, std::uint64_t& last, const Visitor& visit);

  std::filesystem::path folder_;
  std::optional<Part> older_;
  Part newer_;
  Shredder shredder_;
};

}  // namespace millwatch::store
