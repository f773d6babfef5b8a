#pragma once

#include <future>
#include <thread>

#include "daemon/config/config.hpp"

namespace millwatch {

/// Repeats one stream's search for tags as `select.every` says, on a thread of the lowest priority, with kernels of its
/// own. The files are read anew each time, so a folder of faults may grow. One thread calls it, and never waits.
class SelectSchedule {
 public:
  /// Calls off a search under way if the settings have changed. The first is due at once, unless the stream has a
  /// result.
  void follow(const StreamConfig& config, const Pipeline& pipeline);
  /// Starts a search if one is due, and returns a result that has come. The backend must outlive this object.
  std::optional<v1::Selection> poll(const Backend& backend);

 private:
  std::optional<StreamConfig> config_;
  std::optional<TimePoint> last_;
  /// The last result is for other files or labels.
  bool outdated_ = false;
  std::future<v1::Selection> result_;
  /// False while the thread works, even on a search that was called off.
  std::atomic<bool> ended_ = true;
  std::jthread thread_;
};

}  // namespace millwatch
