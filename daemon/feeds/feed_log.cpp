#include "daemon/feeds/feed_log.hpp"

#include <fmt/core.h>

#include "daemon/runtime/clock.hpp"

namespace millwatch {

void FeedLog::note(const std::string& stream, std::string_view feed, const BadData& problem, std::uint64_t count) {
  const std::string_view name = kFeedProblemNames.at(static_cast<std::size_t>(problem.problem()));
  const std::lock_guard lock(mutex_);
  counts_[{stream, feed, name}] += count;
  last_[{stream, feed}] = {uptime(), problem.what()};
  log_.warn(stream, fmt::format("{} {}", feed, name), problem.what());
}

void FeedLog::expect(const std::string& stream, std::string_view feed) {
  const std::lock_guard lock(mutex_);
  for (const std::string_view name : kFeedProblemNames) counts_.try_emplace({stream, feed, name});
}

FeedCounts FeedLog::counts() const {
  const std::lock_guard lock(mutex_);
  return counts_;
}

std::vector<std::string> FeedLog::recent() const {
  constexpr std::size_t kMost = 3;
  const std::lock_guard lock(mutex_);
  std::vector<std::string> sentences;
  for (const auto& [key, last] : last_) {
    if (uptime() - last.first > std::chrono::minutes{1} || sentences.size() == kMost) continue;
    sentences.push_back(fmt::format("{} {} feed{}: {}", key.first.empty() ? "An" : "The", key.second,
                                    key.first.empty() ? "" : " of " + key.first, last.second));
  }
  return sentences;
}

}  // namespace millwatch
