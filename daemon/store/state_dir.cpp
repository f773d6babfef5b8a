#include "daemon/store/state_dir.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>

#include <atomic>
#include <cstdlib>
#include <future>

#include "daemon/store/errors.hpp"
#include "daemon/store/mirror.hpp"

namespace millwatch::store {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCopiesPrefix = "cluster-";

/// Whether the working copy is sound, and had more acknowledged than the mirror now has. That it is ahead proves
/// nothing: its last commit may never have counted, and another worker may have gone on since.
bool has_what_is_lost(const fs::path& working, const fs::path& fetched, std::uint64_t position) try {
  if (!exists(working)) return false;
  const StreamStore copy(working);
  return copy.database().head().mirrored() > position &&
         copy.database().checkpoint().store() == Database(fetched / "state.db").checkpoint().store();
} catch (const std::runtime_error&) {
  return false;  // it is never synced, and so need not outlast a power cut
}

}  // namespace

StateDir::StateDir(const fs::path& path) : path_(path), temporary_(path.empty()) {
  if (temporary_) {
    std::string name = fs::temp_directory_path() / "millwatch-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw StorageError(name, errno);
    path_ = name;
  }
  make_folder(path_);
  // On the folder itself: there is no file to delete by mistake, and the lock ends with the process.
  lock_ = Descriptor(::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (lock_.is_open() && flock(lock_.get(), LOCK_EX | LOCK_NB) == 0) return;
  if (errno != EWOULDBLOCK) throw StorageError(path_, errno);
  throw std::runtime_error(fmt::format(
      "{} is in use by another millwatch; stop that one, or set state_dir to another folder", path_.string()));
}

StateDir::~StateDir() {
  stores_.clear();
  if (std::error_code ignored; temporary_) fs::remove_all(path_, ignored);
}

std::vector<std::string> StateDir::streams() const {
  std::vector<std::string> names;
  if (mirrors_) return names;
  for (const auto& folder : fs::directory_iterator(path_ / "streams")) {
    if (std::error_code none; fs::exists(folder.path() / "state.db", none)) names.push_back(folder.path().filename());
  }
  return names;
}

void StateDir::use_mirrors(Mirrors mirrors, const std::string& cluster) {
  mirrors_ = std::move(mirrors);
  make_folder(copies_ = path_ / (kCopiesPrefix + cluster));
}

std::unique_ptr<StreamStore> StateDir::make_store(const std::string& stream) const {
  const fs::path own = path_ / "streams" / stream;
  if (!mirrors_) {
    if (!exists(own)) expect_no_copy(own);
    return std::make_unique<StreamStore>(own);
  }
  const fs::path working = copies_ / stream;
  std::unique_ptr<Mirror> mirror = mirrors_(stream);
  const bool from_own = prepare_copy(*mirror, own, working);
  auto store = std::make_unique<StreamStore>(working, std::move(mirror));
  if (!exists(own)) return store;
  if (const Database single(own / "state.db"); single.checkpoint().store() != store->database().checkpoint().store() ||
                                               single.head().position() > store->database().head().position()) {
    throw std::runtime_error(
        fmt::format("{} has data that JetStream's {} lacks. Move the folder away, or use another cluster.name",
                    own.string(), stream));
  }
  // Or it would come back in place of a newer working copy.
  const fs::path aside = path_ / "imported" / fmt::format("{}-{}", stream, to_ns(wall_time()));
  make_folder(aside.parent_path());
  rename(own, aside);
  if (!from_own) {
    spdlog::warn("{}: {} is not used, as JetStream has all of it, and is now {}. A backup takes another cluster.name",
                 stream, own.string(), aside.string());
  }
  return store;
}

bool StateDir::prepare_copy(Mirror& mirror, const fs::path& own, const fs::path& working) const {
  const std::string stream = own.filename();
  // If the mirror proves damaged, the working copy is all that is left.
  const fs::path fresh = path_ / "fetching" / stream;
  remove_all(fresh);
  const std::optional<std::uint64_t> position = mirror.fetch(fresh);
  if (position && has_what_is_lost(working, fresh, *position)) {
    spdlog::warn("{}: JetStream has lost the last of it; going on from {}", stream, working.string());
    mirror.forget();
    remove_all(fresh);
  } else if (position) {
    remove_all(working);
    rename(fresh, working);
  } else if (exists(own)) {
    spdlog::info("{}: the cluster takes it over from {}", stream, own.string());
    remove_all(working);
    copy(own, working);
    return true;
  } else if (exists(working)) {
    spdlog::warn("{}: JetStream has nothing of it; going on from {}", stream, working.string());
  } else {
    expect_no_copy(own);
  }
  return false;
}

void StateDir::expect_no_copy(const fs::path& own) const {
  for (const fs::directory_entry& folder : fs::directory_iterator(path_)) {
    const fs::path copy = folder.path() / own.filename();
    if (!folder.path().filename().string().starts_with(kCopiesPrefix) || !exists(copy)) continue;
    make_folder(own.parent_path());
    throw std::runtime_error(
        fmt::format("{} would lose its model and its alarms, which are in {}. Move that folder into {} to go on from "
                    "it, or delete it to start anew",
                    own.filename().string(), copy.string(), own.parent_path().string()));
  }
}

void StateDir::open(const std::vector<std::string>& streams) {
  // They mostly wait for their mirrors.
  const std::size_t threads = mirrors_ ? 16 : 1;
  std::vector<std::unique_ptr<StreamStore>> stores(streams.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = 0; (i = next++) < streams.size();) stores[i] = make_store(streams[i]);
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() < std::min(threads, streams.size())) helpers.push_back(std::async(std::launch::async, work));
  for (std::future<void>& helper : helpers) helper.get();
  for (std::size_t i = 0; i < streams.size(); ++i) stores_[streams[i]] = std::move(stores[i]);
}

StreamStore& StateDir::of(const std::string& stream) {
  if (!stores_.contains(stream)) stores_.emplace(stream, make_store(stream));
  return *stores_.at(stream);
}

}  // namespace millwatch::store
