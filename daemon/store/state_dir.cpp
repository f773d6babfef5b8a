#include "daemon/store/state_dir.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cstdlib>

#include "daemon/store/errors.hpp"

namespace millwatch::store {

StateDir::StateDir(const std::filesystem::path& path) : path_(path), temporary_(path.empty()) {
  if (temporary_) {
    std::string name = std::filesystem::temp_directory_path() / "millwatch-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw StorageError(name, errno);
    path_ = name;
  }
  make_folder(path_);
  // On the folder itself: there is no file to delete by mistake, and the lock ends with the process.
  lock_ = Descriptor(open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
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
  for (const auto& folder : std::filesystem::directory_iterator(path_ / "streams")) {
    if (std::error_code none; std::filesystem::exists(folder.path() / "state.db", none))
      names.push_back(folder.path().filename());
  }
  return names;
}

StreamStore& StateDir::of(const std::string& stream) {
  if (!stores_.contains(stream)) stores_.emplace(stream, std::make_unique<StreamStore>(path_ / "streams" / stream));
  return *stores_.at(stream);
}

}  // namespace millwatch::store
