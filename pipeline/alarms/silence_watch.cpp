#include "pipeline/alarms/silence_watch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

const std::string kKey = "silent";

}  // namespace

std::string feed_incident(const std::string& source) { return source.empty() ? "feed" : "feed/" + printable(source); }

SilenceWatch::SilenceWatch(const Settings& settings, const Pipeline& pipeline, const RowCounts& rows, AlarmBoard& board)
    : pipeline_(pipeline),
      rows_(rows),
      board_(board),
      silent_after_(settings.has(kSilentAfter) ? settings.duration(kSilentAfter) : pipeline.patience()) {}

void SilenceWatch::tick(const Tick& now) {
  const bool heard =
      rows_.processed + rows_.waiting() > heard_.processed + heard_.waiting() || rows_.processed > heard_.processed;
  if (heard || !heard_at_) {
    // A message that has waited out a full disk arrived before the restart that followed it.
    heard_at_ = std::max(now.uptime, heard_at_.value_or(now.uptime));
    heard_ = rows_;
  }
  const std::uint64_t steps = pipeline_.progress().steps;
  if (std::exchange(steps_, steps) != steps || !moved_at_) {
    moved_at_ = std::max(now.uptime, moved_at_.value_or(now.uptime));
    stands_still_ = false;
  }

  const std::string message = trouble(now.uptime);
  if (message.empty() && heard && !stands_still_) board_.clear(now.wall, kKey, "Data is arriving again");
  if (message.empty()) return;
  if (heard || !board_.active(kKey)) stands_still_ = quiet_for(now) < silent_after_;
  if (board_.active(kKey)) return;
  board_.raise(now.wall, kKey,
               {.kind = v1::Alarm::STREAM_SILENT, .message = message, .incident = feed_incident(source_)});
}

void SilenceWatch::restart(const Tick& now) {
  heard_at_ = moved_at_ = now.uptime;
  heard_ = rows_;
  if (silent_after_ == Duration{0}) board_.clear(now.wall, kKey, "Silence is no longer watched for");
}

std::string SilenceWatch::trouble(Duration uptime) const {
  if (silent_after_ == Duration{0}) return "";
  if (uptime - *heard_at_ >= silent_after_) {
    std::string message = fmt::format("No usable data has arrived for {}", format_duration(silent_after_));
    for (const Reason reason : kRowReasons) {
      const auto dropped = rows_.dropped_for(reason) - heard_.dropped_for(reason);
      if (dropped > 0) message += ". " + dropped_rows_text(reason, dropped);
    }
    return message;
  }
  const Duration patience = std::max(silent_after_, pipeline_.patience());
  if (uptime - *moved_at_ < patience) return "";
  return fmt::format("The data's time has not moved on for {}; check the device's clock, and that it sends nanoseconds",
                     format_duration(patience));
}

}  // namespace millwatch
