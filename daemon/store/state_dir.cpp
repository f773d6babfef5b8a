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

StateDir::StateDir(const std::filesystem::path& path) : path_(path), temporary_(path.empty()) {
  if (temporary_) {
    std::string name = std::filesystem::temp_directory_path() / "millwatch-XXXXXX";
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
  if (std::error_code ignored; temporary_) std::filesystem::remove_all(path_, ignored);
}

std::vector<std::string> StateDir::streams() const {
  std::vector<std::string> names;
  if (mirrors_) return names;
  for (const auto& folder : std::filesystem::directory_iterator(path_ / "streams")) {
    if (std::error_code none; std::filesystem::exists(folder.path() / "state.db", none))
      names.push_back(folder.path().filename());
  }
  return names;
}

void StateDir::use_mirrors(Mirrors mirrors, const std::string& subfolder) {
  mirrors_ = std::move(mirrors);
  make_folder(copies_ = path_ / subfolder);
}

std::unique_ptr<StreamStore> StateDir::make_store(const std::string& stream) const {
  const std::filesystem::path own = path_ / "streams" / stream;
  if (!mirrors_) return std::make_unique<StreamStore>(own);
  const std::filesystem::path working = copies_ / stream;
  std::unique_ptr<Mirror> mirror = mirrors_(stream);
  // If the mirror proves damaged, the working copy is all that is left.
  const std::filesystem::path fresh = path_ / "fetching" / stream;
  remove_all(fresh);
  if (mirror->fetch(fresh)) {
    remove_all(working);
    rename(fresh, working);
  } else if (exists(own)) {
    spdlog::info("{}: the cluster takes it over from {}", stream, own.string());
    remove_all(working);
    copy(own, working);
  } else if (exists(working)) {
    spdlog::warn("{}: JetStream has nothing of it; going on from {}", stream, working.string());
  }
  auto store = std::make_unique<StreamStore>(working, std::move(mirror));
  if (!exists(own)) return store;
  if (const Database single(own / "state.db"); single.checkpoint().store() != store->database().checkpoint().store() ||
                                               single.head().position() > store->database().head().position()) {
    throw std::runtime_error(
        fmt::format("{} has data that JetStream's {} lacks. Move the folder away, or use another cluster.name",
                    own.string(), stream));
  }
  // Or it would come back in place of a newer working copy.
  make_folder(path_ / "imported");
  rename(own, path_ / "imported" / fmt::format("{}-{}", stream, to_ns(wall_time())));
  return store;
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
