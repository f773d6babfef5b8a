#pragma once

#include <deque>
#include <filesystem>
#include <thread>

namespace millwatch::store {

/// Deletes files. A large one's room is given back over the next second, on a thread of its own, as freeing it at once
/// would hold up every sync on the disk.
class Shredder {
 public:
  /// False if the name is still there.
  bool remove(const std::filesystem::path& file);

 private:
  struct Job {
    std::chrono::steady_clock::time_point start;
    /// Stopping it frees the rest at once.
    std::jthread thread;
  };

  std::deque<Job> jobs_;
};

}  // namespace millwatch::store
