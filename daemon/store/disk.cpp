#include "daemon/store/disk.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "daemon/store/errors.hpp"

namespace millwatch::store {

void sync_name(const std::filesystem::path& path) {
  const std::filesystem::path parent = std::filesystem::absolute(path).parent_path();
  const Descriptor folder(open(parent.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder.is_open() || fsync(folder.get()) != 0) throw StorageError(parent, errno);
}

void sync_gently(const std::filesystem::path& path) {
  constexpr off_t kStep = 1 << 20;
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  const off_t size = file.is_open() ? lseek(file.get(), 0, SEEK_END) : -1;
  if (size < 0) throw StorageError(path, errno);
  for (off_t done = 0; done < size; done += kStep) {
    if (sync_file_range(file.get(), done, kStep, SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER) != 0)
      throw StorageError(path, errno);
  }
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
