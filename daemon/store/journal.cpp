#include "daemon/store/journal.hpp"

#include "daemon/store/errors.hpp"

namespace millwatch::store {
namespace {

constexpr const char* kNewer = "journal";
constexpr const char* kOlder = "journal-older";

}  // namespace

bool Journal::is_in(const std::filesystem::path& folder) { return exists(folder / kNewer) || exists(folder / kOlder); }

Journal::Journal(const std::filesystem::path& folder) : folder_(folder), newer_{RecordFile(folder / kNewer)} {
  if (exists(folder / kOlder)) older_ = Part{RecordFile(folder / kOlder)};
}

/// A part ends at its first record that is not sound. Beyond `needed`, that is a write that a crash cut short.
bool Journal::scan(Part& part, std::uint64_t checkpointed, std::uint64_t& last, const Visitor& visit) {
  for (std::uint64_t offset = 0; const std::optional<Record> record = part.file.read(offset); part.committed = offset) {
    if (record->number <= checkpointed && last == checkpointed) {
      part.begin = offset;
      continue;
    }
    if (record->number <= last) break;
    if (record->number > last + 1) return false;
    visit(part.file.path(), *record);
    ++last;
  }
  part.file.end_at(part.committed);
  return true;
}

void Journal::scan(std::uint64_t checkpointed, std::uint64_t needed, const Visitor& visit) {
  std::uint64_t last = checkpointed;
  const bool unbroken =
      (!older_ || scan(*older_, checkpointed, last, visit)) && scan(newer_, checkpointed, last, visit);
  if (last >= needed) {
    if (unbroken) return;
    throw Damaged(folder_ / "state.db", "it is older than the journal, so a part of it is lost");
  }
  if (!unbroken && !older_) throw Damaged(folder_ / kOlder, "it is missing");
  const bool is_older = older_ && (!unbroken || older_->committed < file_size(folder_ / kOlder));
  const Part& part = is_older ? *older_ : newer_;
  if (!exists(part.file.path()))
    throw Damaged(part.file.path(), older_ ? "it is missing" : "it or journal-older is missing");
  throw Damaged(part.file.path(), fmt::format("it is cut short or has changed at byte {}, and {} inputs are lost",
                                              part.committed, needed - last));
}

void Journal::replay(const Visitor& visit) const {
  const auto replay_part = [&](const Part& part) {
    for (std::uint64_t offset = part.begin; offset < part.committed;) {
      const std::optional<Record> record = part.file.read(offset);
      if (!record) throw Damaged(part.file.path(), fmt::format("it has changed at byte {}", offset));
      visit(part.file.path(), *record);
    }
  };
  if (older_) replay_part(*older_);
  replay_part(newer_);
}

void Journal::rewind() {
  newer_.file.end_at(newer_.committed);
  newer_.file.try_trim();
}

/// The new name is synced with the next file's. Until then, either is as good.
void Journal::split() {
  RecordFile next = newer_.file.move_aside(folder_ / kOlder);
  older_ = std::exchange(newer_, Part{std::move(next)});
}

void Journal::pass_older() {
  if (older_) older_->begin = older_->committed;
}

void Journal::pass_all() {
  pass_older();
  newer_.begin = newer_.committed;
}

void Journal::tidy() {
  if (newer_.begin > 0 && newer_.bytes() == 0) {
    newer_.begin = newer_.committed = 0;
    rewind();
  }
  if (older_ && older_->bytes() == 0 && shredder_.remove(folder_ / kOlder)) older_.reset();
}

}  // namespace millwatch::store
