#include "pipeline/core/stream.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "pipeline/core/state.hpp"

namespace millwatch {
namespace {

constexpr StateFormat kFormat{"stream", 1};
const std::string kSilentKey = "silent";

}  // namespace

Stream::Stream(std::string name, const StreamKind& kind, const Settings& settings, const Services& services)
    : results_(std::move(name)),
      pipeline_(kind.make(settings, services, results_)),
      silent_after_(settings.has(kSilentAfter) ? settings.duration(kSilentAfter) : pipeline_->patience()) {}

void Stream::push(const Message& message) {
  if (message.header.body_case() != v1::Header::BODY_NOT_SET) pipeline_->push(message);
  if (message.header.flush()) pipeline_->flush();
}

void Stream::tick(const Tick& now) {
  // A feed whose rows are all dropped, or all have one time, leaves the plant as unwatched as a dead one.
  const RowCounts& rows = results_.rows;
  const bool heard =
      rows.processed + rows.waiting() > heard_.processed + heard_.waiting() || rows.processed > heard_.processed;
  if (heard || !heard_at_) {
    heard_at_ = now.uptime;
    heard_ = rows;
  }
  const std::uint64_t steps = pipeline_->progress().steps;
  if (std::exchange(steps_, steps) != steps || !moved_at_) moved_at_ = now.uptime;

  const std::string trouble = silence(now.uptime);
  if (trouble.empty() && heard) results_.alarms.clear(now.wall, kSilentKey, "Data is arriving again");
  if (trouble.empty() || results_.alarms.active(kSilentKey)) return;
  results_.alarms.raise(now.wall, kSilentKey, {.kind = v1::Alarm::STREAM_SILENT, .message = trouble});
}

std::string Stream::silence(Duration uptime) const {
  if (silent_after_ == Duration{0}) return "";
  if (uptime - *heard_at_ >= silent_after_) {
    std::string message = fmt::format("No usable data has arrived for {}", format_duration(silent_after_));
    for (const Reason reason : kRowReasons) {
      const auto dropped = results_.rows.dropped_for(reason) - heard_.dropped_for(reason);
      if (dropped > 0) message += ". " + dropped_rows_text(reason, dropped);
    }
    return message;
  }
  const Duration patience = std::max(silent_after_, pipeline_->patience());
  if (uptime - *moved_at_ < patience) return "";
  return fmt::format("The data's time has not moved on for {}; check the source's clock, and that it sends nanoseconds",
                     format_duration(patience));
}

void Stream::fail(TimePoint time, std::string_view why) {
  const auto message = fmt::format("Monitoring has stopped until millwatch is restarted: {}", why);
  results_.alarms.raise(time, "failed", {.kind = v1::Alarm::NOT_MONITORING, .message = message});
}

std::string Stream::save() { return pack(kFormat, results_.events, results_.alarms, results_.rows, pipeline_->save()); }

void Stream::restore(const std::string& state) {
  std::string pipeline;
  unpack(kFormat, state, results_.events, results_.alarms, results_.rows, pipeline);
  pipeline_->restore(pipeline);
  heard_ = results_.rows;
  heard_at_.reset();
  moved_at_.reset();
}

}  // namespace millwatch
