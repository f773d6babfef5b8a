#pragma once

#include <optional>
#include <string>

#include "daemon/store/disk.hpp"

namespace millwatch::store {

struct Record {
  std::uint64_t number = 0;
  std::string head;
  std::string body;
};

/// A file of numbered records with checksums, which grows at its end. It is neither made nor changed before the
/// first writing or try_trim(). Writing throws StorageError.
class RecordFile {
 public:
  /// When what is appended must be on the disk. If soon, each full step of it goes to the disk at once, and appending
  /// keeps pace with the disk. The sync then has little left to do, and holds up no other. What is held back is not
  /// even written until flush().
  enum Haste { kHeldBack, kLater, kSoon };

  explicit RecordFile(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  /// Moves the offset on to the next record. None if there is no whole and sound one there.
  std::optional<Record> read(std::uint64_t& offset) const;

  /// Where the next record goes: at first, at the start.
  std::uint64_t end() const { return written_ + gathered_.size(); }
  std::uint64_t written() const { return written_; }
  /// What lies beyond is given up.
  void end_at(std::uint64_t offset);
  /// Gives that space back now, and not with the next writing.
  bool try_trim();
  /// Writes it at once.
  void append(std::uint64_t number, std::string_view head, std::string_view body);
  /// Small records wait in memory, as writing each would cost three times as much. If it throws, the earlier ones are
  /// still there.
  void gather(std::uint64_t number, std::string_view head, std::string_view body, Haste haste);
  /// Writes those, so that they can be read and outlast the process.
  void flush();
  void sync();
  /// Takes another name, and returns an empty file under its former one.
  RecordFile move_aside(const std::filesystem::path& path);

 private:
  bool read_at(std::uint64_t offset, std::string& bytes) const;
  /// What is gathered, and then this.
  void write(std::string_view body, Haste haste);
  void hand_over(std::uint64_t written);

  std::filesystem::path path_;
  Descriptor file_;
  std::uint64_t written_ = 0;
  std::string gathered_;
  /// The disk has been given all before this.
  std::uint64_t handed_over_ = 0;
  bool trimmed_ = false;
  bool name_synced_ = false;
  bool synced_ = false;
};

}  // namespace millwatch::store
