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
  if (!std::filesystem::exists(file) && Journal::is_in(folder)) throw Damaged(file, "it is missing");
  return file;
}

SpoolFolder::Lengths spools_of(const v1::stored::Checkpoint& checkpoint) {
  return {checkpoint.spools().begin(), checkpoint.spools().end()};
}

Input input_of(const std::filesystem::path& file, const Record& record) {
  Input input;
  if (!input.ParseFromString(record.head)) throw Damaged(file, "an input is unreadable");
  return input;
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
      journal_(folder),
      position_(database_.checkpoint().position()),
      mirrored_position_(database_.head().mirrored()),
      senders_(database_.checkpoint().senders().begin(), database_.checkpoint().senders().end()),
      fed_(database_.checkpoint().fed()),
      synced_(!mirror) {
  journal_.scan(position_, database_.head().position(),
                [&](const auto& file, const Record& record) { note(input_of(file, record)); });
  committed_position_ = position_;
  remember_senders();
  // A killed daemon may have left inputs in the page cache, and these are acknowledged from now on.
  if (synced_) journal_.sync();
  if (mirror) mirror->catch_up(*this);
  mirror_ = std::move(mirror);
}

StreamStore::~StreamStore() = default;

bool StreamStore::wants_checkpoint() const { return mirror_ && mirror_->wants_checkpoint(journal_bytes()); }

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

void StreamStore::remember_senders() {
  for (const Sender& sender : std::exchange(uncommitted_senders_, {})) remember(senders_, sender);
}

void StreamStore::append(const Input& input, std::span<const std::byte> frame) {
  holding_back_ |= input.has_unstored();
  const RecordFile::Haste haste = synced_ ? RecordFile::kSoon : RecordFile::kLater;
  journal_.append(position_ + 1, input.SerializeAsString(), {reinterpret_cast<const char*>(frame.data()), frame.size()},
                  holding_back_ ? RecordFile::kHeldBack : haste);
  note(input);
  if (mirror_) mirror_->note(input, frame);
}

v1::stored::Checkpoint StreamStore::checkpoint_now(const Terms& terms) const {
  std::vector<Sender> senders = senders_;
  for (const Sender& sender : uncommitted_senders_) remember(senders, sender);
  const SpoolFolder::Lengths spools = spools_.lengths();
  v1::stored::Checkpoint checkpoint;
  checkpoint.set_position(position_);
  checkpoint.set_store(database_.checkpoint().store());
  checkpoint.set_shape(terms.shape);
  checkpoint.set_settings(terms.settings);
  checkpoint.set_fed(fed_);
  checkpoint.mutable_spools()->insert(spools.begin(), spools.end());
  checkpoint.mutable_senders()->Assign(senders.begin(), senders.end());
  return checkpoint;
}

std::vector<std::filesystem::path> StreamStore::unsynced_spools() const {
  return spools_.grown_since(spools_of(database_.checkpoint()));
}

void StreamStore::commit(const Commit& commit, const std::function<void()>& then) {
  Database::Change change{
      .events = commit.events, .desk = commit.desk, .limits = commit.limits, .time = commit.time, .synced = synced_};
  change.head.set_position(position_);
  change.head.set_mirrored(mirrored_position_);
  change.head.mutable_latest()->insert(commit.latest.begin(), commit.latest.end());
  if (holding_back_ && commit.state) {
    journal_.rewind();  // or a kill before the checkpoint stands would leave them counted as received
  } else {
    journal_.flush();
  }
  holding_back_ = false;
  fed_ |= std::ranges::any_of(commit.events, &v1::Event::has_baseline);
  if (commit.state) {
    draft_.reset();
    if (synced_) std::ranges::for_each(unsynced_spools(), sync_gently);
    change.checkpoint = checkpoint_now(commit.terms);
    change.state = *commit.state;
  }
  if (commit.durable || commit.state || commit.desk || !commit.events.empty()) {
    const auto turn = commit.urgent ? DiskTurns::shared().for_alarm() : nullptr;
    if (synced_ && !commit.state) journal_.sync();
    database_.commit(std::move(change));
  }
  remember_senders();
  journal_.commit();
  committed_position_ = position_;
  if (commit.state) journal_.pass_all();
  if (!mirror_) then();
  if (commit.state) tidy_after_checkpoint();
  if (!mirror_) return;
  mirror_->copy(commit, position_, folder_, stall_listener_);
  mirrored_position_ = position_;
  then();
}

void StreamStore::begin_draft(std::string state, const Terms& terms, DiskTurns::Turn turn) {
  journal_.split();
  draft_.emplace(database_, Draft::Job{checkpoint_now(terms), std::move(state), unsynced_spools(), std::move(turn)});
}

Duration StreamStore::end_draft(const HistoryLimits& limits) {
  auto [checkpoint, written_at] = draft_.value().take();
  draft_.reset();
  const std::vector<v1::Event> none;
  const std::optional<v1::stored::Desk> unchanged;
  database_.commit({.head = database_.head(),
                    .events = none,
                    .desk = unchanged,
                    .checkpoint = std::move(checkpoint),
                    .limits = limits,
                    .time = wall_time()});
  journal_.pass_older();
  tidy_after_checkpoint();
  return written_at;
}

/// The checkpoint stands, so no failure of the disk may throw. What cannot go now goes with the next one.
void StreamStore::tidy_after_checkpoint() {
  if (!database_.consolidate()) return;
  spools_.sweep(spools_of(database_.checkpoint()));
  journal_.tidy();
}

void StreamStore::rewind() {
  draft_.reset();
  position_ = committed_position_;
  uncommitted_senders_.clear();
  holding_back_ = false;
  if (mirror_) mirror_->forget();
  journal_.rewind();
  spools_.rewind(spools_of(database_.checkpoint()));
}

void StreamStore::replay(const Visitor& visit) const {
  journal_.replay([&](const auto& file, const Record& record) {
    visit(record.number, input_of(file, record), std::as_bytes(std::span(record.body)));
  });
}

bool StreamStore::has_room() const try {
  files::TempFile(folder_).append(std::vector<std::byte>(256 << 10));
  return true;
} catch (const std::system_error&) {
  return false;
}

}  // namespace millwatch::store
