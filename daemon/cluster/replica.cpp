#include "daemon/cluster/replica.hpp"

#include <spdlog/spdlog.h>

#include <fstream>
#include <set>

#include "daemon/runtime/clock.hpp"
#include "daemon/store/chunks.hpp"
#include "daemon/store/errors.hpp"

namespace millwatch::cluster {
namespace {

namespace fs = std::filesystem;

/// SQLite changes pages in place and spools only grow, so chunks at fixed places mostly stay as they are.
constexpr std::size_t kChunkBytes = 256 << 10;
/// A worker that takes over fetches them one by one, and into memory.
constexpr std::uint64_t kMostEntries = 256;
constexpr std::uint64_t kMostJournalBytes = 256 << 20;
/// No server is back sooner from a power cut.
constexpr std::chrono::seconds kShortestOutage{3};

[[noreturn]] void throw_damaged(const Shelf& shelf, std::string_view fault) {
  throw std::runtime_error(fmt::format(
      "what JetStream has of {} in {} is damaged: {}. It has been left as it is. Stop all workers, move their "
      "copies from state_dir/cluster-NAME or a backup into state_dir/streams, and set another cluster.name",
      shelf.stream, shelf.shard, fault));
}

}  // namespace

std::optional<std::uint64_t> Replica::fetch(const fs::path& folder) {
  claim_ = vault_.claim(shelf_);
  const std::optional<wire::Manifest> manifest = read_log();
  if (!manifest) return std::nullopt;
  fs::create_directories(folder);
  read_chunks(*manifest, folder);
  return position_;
}

/// Of a message that is known to be there, though a new leader may not have caught up with it yet.
NatsMessage Replica::await(const std::string& filter, std::uint64_t from) {
  std::optional<NatsMessage> message;
  vault_.persist([&] {
    message = vault_.nats().next(shelf_.shard, filter, from);
    if (message) return;
    vault_.confirm(shelf_, claim_);
    throw NatsError(fmt::format("{} has nothing from message {} on", filter, from));
  });
  return *std::move(message);
}

/// Up to our own claim, after which no other writer's entries count.
std::optional<wire::Manifest> Replica::read_log() {
  std::optional<wire::Manifest> manifest;
  wire::Claim holder;
  std::set<std::uint64_t> writers;
  Joiner joiner;
  std::uint64_t number = 0;
  bool whole = true;
  for (NatsMessage message; (message = await(shelf_.log(), message.sequence + 1)).sequence < claim_.sequence;) {
    log_.push_back(message.sequence);
    if (message.subject == shelf_.claims()) {
      const std::uint64_t earlier = holder.writer();
      holder.ParseFromString(message.data);
      if (holder.writer() == earlier) continue;  // a late copy
      writers.insert(holder.writer());
      joiner = Joiner();
      number = 0;
      continue;
    }
    wire::Part part;
    if (!part.ParseFromString(message.data)) throw_damaged(shelf_, "an entry is unreadable");
    // A claim is deleted only after a later manifest.
    if (!manifest && !writers.contains(part.writer())) whole = false;
    const std::optional<std::string> bytes = part.writer() == holder.writer() ? joiner.add(part) : std::nullopt;
    if (!bytes) continue;
    wire::Entry entry;
    if (!entry.ParseFromString(*bytes)) throw_damaged(shelf_, "an entry is unreadable");
    whole = entry.has_manifest() || (whole && manifest && part.number() == number + 1);
    number = part.number();
    position_ = entry.position();
    if (entry.has_manifest()) {
      manifest = entry.manifest();
      fetched_.clear();
    } else {
      fetched_.push_back(std::move(*entry.mutable_commit()));
    }
  }
  vault_.persist([&] { vault_.confirm(shelf_, claim_); });
  if (!whole) throw_damaged(shelf_, "an entry is missing");
  return manifest;
}

/// It goes through all chunks, and so finds those that a worker has left behind.
void Replica::read_chunks(const wire::Manifest& manifest, const fs::path& folder) {
  struct Place {
    fs::path file;
    std::size_t offset;
  };
  std::map<std::uint64_t, std::pair<std::string, std::vector<Place>>> wanted;
  for (const wire::Manifest::File& file : manifest.files()) {
    const fs::path path = folder / fs::path(file.name()).filename();
    if (!std::ofstream(path)) throw store::StorageError(path, errno);
    for (std::size_t offset = 0; const wire::Manifest::Chunk& chunk : file.chunks()) {
      auto& [key, places] = wanted[chunks_[chunk.key()] = chunk.sequence()];
      key = chunk.key();
      places.push_back({path, std::exchange(offset, offset + kChunkBytes)});
    }
  }
  NatsMessage chunk;
  for (const auto& [sequence, use] : wanted) {
    while ((chunk = await(shelf_.chunks(), chunk.sequence + 1)).sequence < sequence) garbage_.push_back(chunk.sequence);
    if (chunk.sequence != sequence || store::chunk_key(chunk.data) != use.first) {
      vault_.persist([&] { vault_.confirm(shelf_, claim_); });
      throw_damaged(shelf_, "a chunk is missing or has changed");
    }
    for (const auto& [file, offset] : use.second) {
      std::ofstream out(file, std::ios::in | std::ios::binary);
      if (!(out.seekp(static_cast<std::streamoff>(offset)) << chunk.data).flush())
        throw store::StorageError(file, errno);
    }
  }
  for (std::optional<NatsMessage> rest = chunk; true; garbage_.push_back(rest->sequence)) {
    vault_.persist([&] { rest = vault_.nats().next(shelf_.shard, shelf_.chunks(), rest->sequence + 1); });
    if (!rest || rest->sequence > claim_.sequence) break;
  }
}

void Replica::catch_up(store::StreamStore& store) {
  for (const wire::Commit& commit : std::exchange(fetched_, {})) {
    for (int i = 0; i < commit.inputs_size(); ++i)
      store.append(commit.inputs(i), std::as_bytes(std::span(commit.frames().at(i))));
    const std::vector<v1::Event> events(commit.events().begin(), commit.events().end());
    store.commit({.events = events,
                  .latest = {commit.latest().begin(), commit.latest().end()},
                  .desk = commit.has_desk() ? std::optional(commit.desk()) : std::nullopt,
                  .time = from_ns(commit.time_ns())});
  }
}

void Replica::note(const v1::stored::Input& input, std::span<const std::byte> frame) {
  *next_.add_inputs() = input;
  next_.add_frames(frame.data(), frame.size());
}

void Replica::forget() {
  next_ = {};
  fetched_.clear();
  spools_.clear();
}

bool Replica::wants_checkpoint(std::uint64_t journal_bytes) const {
  return since_checkpoint_ >= kMostEntries || journal_bytes >= kMostJournalBytes;
}

void Replica::copy(const store::StreamStore::Commit& commit, std::uint64_t position, const fs::path& folder,
                   const store::StallListener& listener) try {
  wire::Entry entry;
  wire::Commit& copy = *entry.mutable_commit() = std::exchange(next_, {});
  position_ = position;
  try {
    // What was fetched may have come from the folder, and so a writer begins with a checkpoint.
    if (commit.state || written_ == 0) return write_checkpoint(folder, listener);
    copy.mutable_events()->Assign(commit.events.begin(), commit.events.end());
    copy.mutable_latest()->insert(commit.latest.begin(), commit.latest.end());
    if (commit.desk) *copy.mutable_desk() = *commit.desk;
    copy.set_time_ns(to_ns(commit.time));
    write(entry, listener);
    ++since_checkpoint_;
  } catch (const Missing&) {
    write_anew(folder, listener);
  }
} catch (const std::exception& error) {
  // The folder is now ahead of JetStream, and only a new start mends that.
  vault_.dismiss(error.what());
}

std::uint64_t Replica::append(const std::string& subject, std::string_view bytes,
                              const store::StallListener& listener) {
  std::string id;
  int tries = 0;
  const auto once = [&] {
    if (uptime() >= std::exchange(sure_until_, {})) expect_kept();
    // All tries but the first have an id, or a slow server would get a copy with each.
    if (++tries == 2) id = fmt::format("{:x}", new_run_id());
    last_sequence_ = vault_.nats().append(subject, bytes, id);
  };
  vault_.persist(once, listener);
  last_sum_ = store::checksum(bytes);
  sure_until_ = uptime() + kShortestOutage;
  return last_sequence_;
}

/// A power cut takes the end of JetStream's messages, whose numbers are then given out again. With our last, all
/// earlier ones are there.
void Replica::expect_kept() {
  if (last_sequence_ == 0) return vault_.confirm(shelf_, claim_);
  const std::optional<NatsMessage> kept = vault_.nats().at(shelf_.shard, last_sequence_);
  if (kept && store::checksum(kept->data) == last_sum_) return;
  vault_.confirm(shelf_, claim_);
  throw Missing("JetStream has lost the last of " + shelf_.stream);
}

/// No number that we know can be trusted. The next worker finds what they leave behind.
void Replica::write_anew(const fs::path& folder, const store::StallListener& listener) {
  vault_.confirm(shelf_, claim_);
  spdlog::warn("{}: JetStream has lost the last of it; writing all of it again", shelf_.stream);
  last_sequence_ = 0;
  chunks_.clear();
  spools_.clear();
  log_.clear();
  garbage_.clear();
  write_checkpoint(folder, listener);
}

void Replica::write(wire::Entry& entry, const store::StallListener& listener) {
  entry.set_position(position_);
  in_parts(entry, claim_.writer, ++written_, [&](const wire::Part& part) {
    log_.push_back(append(shelf_.entries(), part.SerializeAsString(), listener));
  });
  vault_.persist([&] { vault_.confirm(shelf_, claim_); }, listener);
}

void Replica::write_checkpoint(const fs::path& folder, const store::StallListener& listener) {
  wire::Entry entry;
  wire::Manifest& manifest = *entry.mutable_manifest();
  const std::map<std::string, Copied> before = std::exchange(spools_, {});
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    const std::string name = file.path().filename();
    const auto known = before.find(name);
    const bool same = known != before.end() && known->second.changed == file.last_write_time() &&
                      known->second.size == file.file_size();
    const wire::Manifest::File& copied = *manifest.add_files() =
        same ? known->second.file : write_chunks(file, listener);
    if (name.starts_with("spool-")) spools_[name] = {file.last_write_time(), file.file_size(), copied};
  }
  const std::vector<std::uint64_t> replaced = std::exchange(log_, {});
  write(entry, listener);
  tidy(manifest, replaced);
  since_checkpoint_ = 0;
}

wire::Manifest::File Replica::write_chunks(const fs::path& file, const store::StallListener& listener) {
  wire::Manifest::File copied;
  copied.set_name(file.filename());
  std::ifstream in(file, std::ios::binary);
  for (std::string buffer(kChunkBytes, '\0'); in.read(buffer.data(), kChunkBytes).gcount() > 0;) {
    const std::string_view bytes(buffer.data(), in.gcount());
    wire::Manifest::Chunk& chunk = *copied.add_chunks();
    chunk.set_key(store::chunk_key(bytes));
    std::uint64_t& sequence = chunks_[chunk.key()];
    if (sequence == 0) sequence = append(shelf_.chunks(), bytes, listener);
    chunk.set_sequence(sequence);
  }
  if (!in.eof()) throw std::runtime_error(fmt::format("cannot read {}: {}", file.string(), std::strerror(errno)));
  return copied;
}

/// What will not go now goes with the next checkpoint, or the next worker finds it.
void Replica::tidy(const wire::Manifest& manifest, const std::vector<std::uint64_t>& replaced) try {
  std::map<std::string, std::uint64_t> unused = std::exchange(chunks_, {});
  for (const wire::Manifest::File& file : manifest.files()) {
    for (const wire::Manifest::Chunk& chunk : file.chunks()) chunks_.insert(unused.extract(chunk.key()));
  }
  for (const auto& [key, place] : unused) garbage_.push_back(place);
  garbage_.insert(garbage_.end(), replaced.begin(), replaced.end());
  while (!garbage_.empty()) {
    const std::uint64_t place = garbage_.back();
    garbage_.pop_back();
    vault_.nats().erase(shelf_.shard, place);
  }
} catch (const NatsError& error) {
  spdlog::debug("{}: cannot tidy JetStream now: {}", shelf_.stream, error.what());
}

}  // namespace millwatch::cluster
