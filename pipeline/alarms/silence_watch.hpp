#pragma once

#include "pipeline/core/pipeline.hpp"

namespace millwatch {

inline constexpr Setting kSilentAfter{
    .key = "silent_after",
    .type = Setting::kDuration,
    .derived =
        "10 x interval, and at least 1m; acoustic: 1m, or 1h with `records`; meters: `lateness`, and at least 2h",
    .least = "0s",
    .most = "366d",
    .help = "Raise `STREAM_SILENT` after this long, by the clock, without usable data. 0s turns it off."};

/// The incident of all that goes wrong with the feed of this name.
std::string feed_incident(const std::string& source);

/// Raises STREAM_SILENT. A feed whose rows are all dropped, or all have one time, leaves the plant as unwatched as
/// a dead one.
class SilenceWatch {
 public:
  SilenceWatch(const Settings& settings, const Pipeline& pipeline, const RowCounts& rows, AlarmBoard& board);

  /// Streams that were last fed by the same source fall silent as one incident.
  void fed_by(const std::string& source) { source_ = source; }
  /// Changes nothing unless data has come since the last one, or it raises the alarm.
  void tick(const Tick& now);
  /// Counts the time anew. An alarm that stands waits for data.
  void restart(const Tick& now);
  /// Call it after tick().
  Duration quiet_for(const Tick& now) const { return now.uptime - *heard_at_; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(source_, heard_at_, heard_, moved_at_, steps_, stands_still_);
  }

 private:
  /// What is wrong, or "".
  std::string trouble(Duration uptime) const;

  const Pipeline& pipeline_;
  const RowCounts& rows_;
  AlarmBoard& board_;
  Duration silent_after_;
  std::string source_;
  /// When usable data last came, and the counts then.
  std::optional<Duration> heard_at_;
  RowCounts heard_;
  /// The same for data that moved on in time.
  std::optional<Duration> moved_at_;
  std::uint64_t steps_ = 0;
  /// Data has come all the while, so only data that moves on ends the alarm, even after a restart.
  bool stands_still_ = false;
};

}  // namespace millwatch
