#include "daemon/store/record_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <bit>
#include <cstring>

#include "daemon/store/disk_turns.hpp"
#include "daemon/store/errors.hpp"

namespace millwatch::store {
namespace {

static_assert(std::endian::native == std::endian::little);

/// Less than this is not worth a write of its own.
constexpr std::size_t kLargeBytes = 64 << 10;

struct Label {
  std::uint64_t number;
  std::uint64_t head_bytes;
  std::uint64_t body_bytes;
  std::uint64_t sum;
};

std::uint64_t sum_of(std::uint64_t number, std::string_view head, std::string_view body) {
  return checksum(body, checksum(head, number + 1));
}

}  // namespace

RecordFile::RecordFile(std::filesystem::path path)
    : path_(std::move(path)), file_(open(path_.c_str(), O_RDWR | O_CLOEXEC)) {
  if (!file_.is_open() && errno != ENOENT) throw StorageError(path_, errno);
}

bool RecordFile::read_at(std::uint64_t offset, std::string& bytes) const {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t got = pread(file_.get(), &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (got < 0) throw Damaged(path_, std::generic_category().message(errno));
    if (got == 0) return false;
    done += got;
  }
  return true;
}

std::optional<Record> RecordFile::read(std::uint64_t& offset) const {
  std::string bytes(sizeof(Label), '\0');
  struct stat status{};
  if (!file_.is_open() || !read_at(offset, bytes) || fstat(file_.get(), &status) != 0) return std::nullopt;
  Label label{};
  std::memcpy(&label, bytes.data(), sizeof label);
  const std::uint64_t start = offset + sizeof label;
  const std::uint64_t left = status.st_size - start;
  if (label.head_bytes > left || label.body_bytes > left - label.head_bytes) return std::nullopt;

  Record record{label.number, std::string(label.head_bytes, '\0'), std::string(label.body_bytes, '\0')};
  if (!read_at(start, record.head) || !read_at(start + label.head_bytes, record.body) ||
      sum_of(record.number, record.head, record.body) != label.sum) {
    return std::nullopt;
  }
  offset = start + label.head_bytes + label.body_bytes;
  return record;
}

void RecordFile::end_at(std::uint64_t offset) {
  written_ = handed_over_ = offset;
  gathered_.clear();
  trimmed_ = false;
}

/// Only if there is anything to cut off: ext4 writes out all of a file that was once cut to nothing as soon as it is
/// closed. For a spool that is about to be deleted, that would hold up every alarm.
bool RecordFile::try_trim() {
  const auto end = static_cast<off_t>(written_);
  trimmed_ = !file_.is_open() || lseek(file_.get(), 0, SEEK_END) == end || ftruncate(file_.get(), end) == 0;
  return trimmed_;
}

void RecordFile::append(std::uint64_t number, std::string_view head, std::string_view body) {
  gather(number, head, body, kLater);
  flush();
}

void RecordFile::gather(std::uint64_t number, std::string_view head, std::string_view body, Haste haste) {
  const Label label{number, head.size(), body.size(), sum_of(number, head, body)};
  const std::size_t before = gathered_.size();
  try {
    gathered_.append(reinterpret_cast<const char*>(&label), sizeof label).append(head);
    if (haste == kHeldBack || body.size() < kLargeBytes) gathered_ += std::exchange(body, {});
    if (haste != kHeldBack && gathered_.size() + body.size() >= kLargeBytes) write(body, haste);
  } catch (...) {
    gathered_.resize(before);
    throw;
  }
}

void RecordFile::flush() {
  if (!gathered_.empty()) write({}, kLater);
  gathered_.shrink_to_fit();
}

void RecordFile::write(std::string_view body, Haste haste) {
  if (!file_.is_open()) file_ = Descriptor(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0640));
  if (!file_.is_open() || (!trimmed_ && !try_trim())) throw StorageError(path_, errno);
  trimmed_ = synced_ = false;
  auto offset = static_cast<off_t>(written_);
  for (std::string_view rest : {std::string_view(gathered_), body}) {
    while (!rest.empty()) {
      const ssize_t written = pwrite(file_.get(), rest.data(), std::min(rest.size(), DiskTurns::kStepBytes), offset);
      if (written < 0) throw StorageError(path_, errno);
      rest.remove_prefix(written);
      offset += written;
      if (haste == kSoon) hand_over(offset);
    }
  }
  written_ = offset;
  gathered_.clear();
  trimmed_ = true;
}

RecordFile RecordFile::move_aside(const std::filesystem::path& path) {
  if (std::rename(path_.c_str(), path.c_str()) != 0) throw StorageError(path, errno);
  return RecordFile(std::exchange(path_, path));
}

void RecordFile::hand_over(std::uint64_t written) {
  for (; handed_over_ + DiskTurns::kStepBytes <= written; handed_over_ += DiskTurns::kStepBytes)
    write_step(file_, path_, handed_over_);
}

void RecordFile::sync() {
  flush();
  if (synced_ || !file_.is_open()) return;
  if (fdatasync(file_.get()) != 0) throw StorageError(path_, errno);
  if (!name_synced_) sync_name(path_);
  synced_ = name_synced_ = true;
  handed_over_ = written_;
}

}  // namespace millwatch::store
