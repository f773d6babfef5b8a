#include "daemon/store/shredder.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <condition_variable>

#include "daemon/store/disk.hpp"
#include "daemon/store/disk_turns.hpp"

namespace millwatch::store {
namespace {

using Clock = std::chrono::steady_clock;

constexpr off_t kStep = 2 << 20;
constexpr Clock::duration kTime = std::chrono::seconds{1};

void shrink(const std::stop_token& stop, Descriptor file, off_t size) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any never;
  const Clock::duration pause = kTime / (size / kStep);
  for (auto due = Clock::now(); !stop.stop_requested() && (size -= kStep) > 0 && ftruncate(file.get(), size) == 0;) {
    never.wait_until(lock, stop, due += pause, [] { return false; });
    DiskTurns::shared().give_way();
  }
}

}  // namespace

bool Shredder::remove(const std::filesystem::path& file) {
  Descriptor open_file(open(file.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW));
  if (unlink(file.c_str()) != 0) return errno == ENOENT;
  // One that lags is waited for, or a very fast stream could fill the disk with what it has deleted.
  while (!jobs_.empty() && Clock::now() - jobs_.front().start > 2 * kTime) jobs_.pop_front();
  // Another link, as of a backup, keeps its bytes.
  if (struct stat status{}; fstat(open_file.get(), &status) == 0 && status.st_nlink == 0 && status.st_size > kStep)
    jobs_.push_back({Clock::now(), std::jthread(shrink, std::move(open_file), status.st_size)});
  return true;
}

}  // namespace millwatch::store
