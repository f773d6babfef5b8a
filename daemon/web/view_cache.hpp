#pragma once

#include <functional>
#include <future>
#include <map>
#include <mutex>

#include "daemon/runtime/clock.hpp"

namespace millwatch::web {

/// Lets all consoles that show one view share one answer, so that a stream's cost does not grow with their number.
class ViewCache {
 public:
  /// Calls `make`, unless an answer for the key is under way or fresh. Throws what that threw.
  std::string get(const std::string& key, const std::function<std::string()>& make) {
    std::packaged_task<std::string()> task(make);
    std::unique_lock lock(mutex_);
    std::erase_if(entries_, [now = uptime()](const auto& entry) { return entry.second.expires < now; });
    const auto [entry, is_new] = entries_.try_emplace(key, Entry{task.get_future().share()});
    const std::shared_future<std::string> answer = entry->second.answer;
    lock.unlock();
    if (is_new) {
      task();
      lock.lock();
      entry->second.expires = uptime() + kFresh;
      lock.unlock();
    }
    return answer.get();
  }

 private:
  static constexpr Duration kFresh = std::chrono::seconds{1};

  struct Entry {
    std::shared_future<std::string> answer;
    Duration expires = Duration::max();
  };

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace millwatch::web
