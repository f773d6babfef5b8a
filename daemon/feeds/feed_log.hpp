#pragma once

#include <array>
#include <mutex>
#include <tuple>
#include <vector>

#include "daemon/runtime/drop_log.hpp"
#include "pipeline/core/errors.hpp"

namespace millwatch {

/// What can go wrong with a feed of another protocol, before its data becomes a stream's message.
enum class FeedProblem {
  kMalformed,
  kOversized,
  kClash,
  kForbidden,
  kUnknownStream,
  kUnreachable,
  kUnknownAlias,
  kSequenceGap
};

inline constexpr std::array<std::string_view, 8> kFeedProblemNames{
    "malformed", "oversized", "clash", "forbidden", "unknown_stream", "unreachable", "unknown_alias", "sequence_gap"};

class BadData : public InputError {
 public:
  explicit BadData(const std::string& message, FeedProblem problem = FeedProblem::kMalformed)
      : InputError(message), problem_(problem) {}
  FeedProblem problem() const { return problem_; }

 private:
  FeedProblem problem_;
};

/// By stream, feed and problem.
using FeedCounts = std::map<std::tuple<std::string, std::string_view, std::string_view>, std::uint64_t>;

/// Counts the feeds' problems, and explains them in the log and on the console. Safe to share between threads.
class FeedLog {
 public:
  /// `stream` is one of the settings, or empty. `feed` is a literal.
  void note(const std::string& stream, std::string_view feed, const BadData& problem, std::uint64_t count = 1);
  /// Starts the feed's counts at 0, as Prometheus would miss the first problem of a series that it has not seen.
  void expect(const std::string& stream, std::string_view feed);

  FeedCounts counts() const;
  /// A sentence on each of a few feeds that have had a problem in the last minute.
  std::vector<std::string> recent() const;

 private:
  mutable std::mutex mutex_;
  FeedCounts counts_;
  /// With the uptime, by stream and feed.
  std::map<std::pair<std::string, std::string_view>, std::pair<Duration, std::string>> last_;
  DropLog log_;
};

}  // namespace millwatch
