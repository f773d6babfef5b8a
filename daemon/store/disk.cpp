#include "daemon/store/disk.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "daemon/store/disk_turns.hpp"
#include "daemon/store/errors.hpp"

namespace millwatch::store {
namespace {

constexpr auto kStep = static_cast<off_t>(DiskTurns::kStepBytes);
/// gVisor refuses the first without the second.
constexpr unsigned kWait = SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WAIT_AFTER;

}  // namespace

void sync_name(const std::filesystem::path& path) {
  const std::filesystem::path parent = std::filesystem::absolute(path).parent_path();
  const Descriptor folder(open(parent.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder.is_open() || fsync(folder.get()) != 0) throw StorageError(parent, errno);
}

void write_step(const Descriptor& file, const std::filesystem::path& path, std::uint64_t offset) {
  const auto start = static_cast<off_t>(offset);
  // A failure is reported only once, so a later sync would not know of it.
  if (start >= 2 * kStep && sync_file_range(file.get(), start - 2 * kStep, kStep, kWait) != 0)
    throw StorageError(path, errno);
  DiskTurns::shared().give_way();
  if (sync_file_range(file.get(), start, kStep, SYNC_FILE_RANGE_WRITE) != 0) throw StorageError(path, errno);
}

void sync_gently(const std::filesystem::path& path) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!file.is_open()) throw StorageError(path, errno);
  // It may grow meanwhile.
  for (off_t done = 0; done + kStep < lseek(file.get(), 0, SEEK_END); done += kStep) write_step(file, path, done);
  if (fdatasync(file.get()) != 0) throw StorageError(path, errno);
  sync_name(path);
}

void make_folder(const std::filesystem::path& folder) {
  std::filesystem::path done;
  for (const auto& part : std::filesystem::absolute(folder)) {
    done /= part;
    if (std::error_code unknown; std::filesystem::is_directory(done, unknown)) continue;
    if (mkdir(done.c_str(), 0750) != 0) throw StorageError(done, errno);
    sync_name(done);
  }
}

std::uint64_t checksum(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace millwatch::store
