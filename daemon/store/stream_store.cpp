#include "daemon/store/stream_store.hpp"

#include <algorithm>

#include "daemon/files/temp_file.hpp"
#include "daemon/store/errors.hpp"
#include "daemon/store/mirror.hpp"

namespace millwatch::store {
namespace {

using v1::stored::Input;
using v1::stored::Sender;

std::filesystem::path prepare_database(const std::filesystem::path& folder) {
  make_folder(folder);
  std::filesystem::path file = folder / "state.db";
  if (!std::filesystem::exists(file) && std::filesystem::exists(folder / "journal"))
    throw Damaged(file, "it is missing");
  return file;
}

SpoolFolder::Lengths spools_of(const v1::stored::Checkpoint& checkpoint) {
  return {checkpoint.spools().begin(), checkpoint.spools().end()};
}

/// Puts it last.
void remember(std::vector<Sender>& senders, const Sender& sender) {
  std::erase_if(senders, [&](const Sender& s) { return s.run() == sender.run() && s.source() == sender.source(); });
  if (senders.size() == kMostSenders) senders.erase(senders.begin());
  senders.push_back(sender);
}

}  // namespace

StreamStore::StreamStore(const std::filesystem::path& folder) : StreamStore(folder, nullptr) {}

StreamStore::StreamStore(const std::filesystem::path& folder, std::unique_ptr<Mirror> mirror)
    : folder_(folder),
      database_(prepare_database(folder)),
      spools_(folder, spools_of(database_.checkpoint())),
      journal_(folder / "journal"),
      position_(database_.checkpoint().position()),
      mirrored_position_(database_.head().mirrored()),
      senders_(database_.checkpoint().senders().begin(), database_.checkpoint().senders().end()),
      fed_(database_.checkpoint().fed()),
      synced_(!mirror) {
  scan_journal();
  // A killed daemon may have left inputs in the page cache, and these are acknowledged from now on.
  if (synced_) journal_.sync();
  if (mirror) mirror->catch_up(*this);
  mirror_ = std::move(mirror);
}

StreamStore::~StreamStore() = default;

bool StreamStore::wants_checkpoint() const { return mirror_ && mirror_->wants_checkpoint(); }

/// It ends at the first record that is not sound. Beyond the committed position, that is a write that a crash cut
/// short.
void StreamStore::scan_journal() {
  const std::uint64_t checkpointed = position_;
  for (std::uint64_t offset = 0; const std::optional<Record> record = journal_.read(offset); committed_end_ = offset) {
    if (record->number <= checkpointed && position_ == checkpointed) {
      checkpoint_end_ = offset;
      continue;
    }
    if (record->number <= position_) break;
    if (record->number > position_ + 1) {
      throw Damaged(folder_ / "state.db", "it is older than the journal, so a part of it is lost");
    }
    Input input;
    if (!input.ParseFromString(record->head)) throw Damaged(journal_.path(), "an input is unreadable");
    note(input);
  }
  if (position_ < database_.head().position()) {
    throw Damaged(journal_.path(), fmt::format("it is cut short or has changed at byte {}, and {} inputs are lost",
                                               committed_end_, database_.head().position() - position_));
  }
  journal_.end_at(committed_end_);
  committed_position_ = position_;
  for (const Sender& sender : std::exchange(uncommitted_senders_, {})) remember(senders_, sender);
}

void StreamStore::note(const Input& input) {
  ++position_;
  const v1::Header& header = input.has_message() ? input.message() : input.unstored();
  fed_ |= (input.has_message() || input.has_unstored()) && !header.has_link();
  if (header.sequence() == 0) return;
  Sender sender;
  sender.set_source(header.source());
  sender.set_run(header.run());
  sender.set_sequence(header.sequence());
  remember(uncommitted_senders_, sender);
}

void StreamStore::append(const Input& input, std::span<const std::byte> frame) {
  journal_.append(position_ + 1, input.SerializeAsString(),
                  {reinterpret_cast<const char*>(frame.data()), frame.size()});
  note(input);
  if (mirror_) mirror_->note(input, frame);
}

void StreamStore::commit(const Commit& commit) {
  Database::Change change{
      .events = commit.events, .desk = commit.desk, .limits = commit.limits, .time = commit.time, .synced = synced_};
  change.head.set_position(position_);
  change.head.set_mirrored(mirrored_position_);
  change.head.mutable_latest()->insert(commit.latest.begin(), commit.latest.end());
  fed_ |= std::ranges::any_of(commit.events, &v1::Event::has_baseline);
  if (commit.state) {
    std::vector<Sender> senders = senders_;
    for (const Sender& sender : uncommitted_senders_) remember(senders, sender);
    const SpoolFolder::Lengths spools = spools_.seal(synced_);
    v1::stored::Checkpoint& checkpoint = change.checkpoint.emplace();
    checkpoint.set_position(position_);
    checkpoint.set_store(database_.checkpoint().store());
    checkpoint.set_shape(commit.shape);
    checkpoint.set_fed(fed_);
    checkpoint.mutable_spools()->insert(spools.begin(), spools.end());
    checkpoint.mutable_senders()->Assign(senders.begin(), senders.end());
    change.state = *commit.state;
  }
  if (commit.durable || commit.state || commit.desk || !commit.events.empty()) {
    if (synced_) journal_.sync();
    database_.commit(std::move(change));
  }
  for (const Sender& sender : std::exchange(uncommitted_senders_, {})) remember(senders_, sender);
  if (commit.state) tidy_after_checkpoint();
  committed_end_ = journal_.end();
  committed_position_ = position_;
  if (!mirror_) return;
  mirror_->copy(commit, position_, folder_, stall_listener_);
  mirrored_position_ = position_;
}

/// The commit stands, so nothing here may throw. What cannot go now goes with the next checkpoint.
void StreamStore::tidy_after_checkpoint() {
  checkpoint_end_ = journal_.end();
  if (!database_.consolidate()) return;
  spools_.sweep();
  journal_.end_at(checkpoint_end_ = 0);
  journal_.try_trim();
}

void StreamStore::rewind() {
  position_ = committed_position_;
  uncommitted_senders_.clear();
  if (mirror_) mirror_->forget();
  journal_.end_at(committed_end_);
  journal_.try_trim();
  spools_.rewind(spools_of(database_.checkpoint()));
}

void StreamStore::replay(const Visitor& visit) const {
  Input input;
  for (std::uint64_t offset = checkpoint_end_; offset < committed_end_;) {
    const std::optional<Record> record = journal_.read(offset);
    if (!record || !input.ParseFromString(record->head)) {
      throw Damaged(journal_.path(), fmt::format("it has changed at byte {}", offset));
    }
    visit(record->number, input, std::as_bytes(std::span(record->body)));
  }
}

bool StreamStore::has_room() const try {
  files::TempFile(folder_).append(std::vector<std::byte>(256 << 10));
  return true;
} catch (const std::system_error&) {
  return false;
}

}  // namespace millwatch::store
