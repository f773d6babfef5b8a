#pragma once

#include "pipeline/core/pipeline.hpp"

namespace millwatch {

inline constexpr Setting kSilentAfter{
    .key = "silent_after",
    .type = Setting::kDuration,
    .derived = "10 x interval, and at least 1m",
    .least = "0s",
    .most = "366d",
    .help = "Raise `STREAM_SILENT` after this long, by the clock, without usable data. 0s turns it off."};

/// The clock, as an input.
struct Tick {
  TimePoint wall;
  /// Never jumps, unlike `wall`.
  Duration uptime;
};

/// One stream of any kind, as `run`, `analyze` and the tests drive it: inputs in, numbered events out.
class Stream {
 public:
  Stream(std::string name, const StreamKind& kind, const Settings& settings, const Services& services);

  /// Throws Refused, having changed nothing, if the message is unusable.
  void push(const Message& message);
  /// Judges silence. Call it after each message, and now and then between them.
  void tick(const Tick& now);
  /// Tells the operators that the stream has stopped for good.
  void fail(TimePoint time, std::string_view why);

  std::vector<v1::Event> take_events() { return results_.events.take(); }
  const RowCounts& rows() const { return results_.rows; }
  Pipeline& pipeline() { return *pipeline_; }

  /// Take the events first.
  std::string save();
  void restore(const std::string& state);

 private:
  /// What is wrong, or "".
  std::string silence(Duration uptime) const;

  Results results_;
  std::unique_ptr<Pipeline> pipeline_;
  Duration silent_after_;
  /// When usable data last came, and the counts then.
  std::optional<Duration> heard_at_;
  RowCounts heard_;
  /// The same for data that moved on in time.
  std::optional<Duration> moved_at_;
  std::uint64_t steps_ = 0;
};

}  // namespace millwatch
