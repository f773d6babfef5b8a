#include "pipeline/core/stream.hpp"

#include <fmt/core.h>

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
  // A feed whose rows are all dropped leaves the plant as unwatched as a dead one.
  const RowCounts& rows = results_.rows;
  if (rows.processed + rows.waiting() > heard_.processed + heard_.waiting() || rows.processed > heard_.processed) {
    results_.alarms.clear(now.wall, kSilentKey, "Data is arriving again");
    heard_at_.reset();
  }
  if (!heard_at_) {
    heard_at_ = now.uptime;
    heard_ = rows;
  }
  if (silent_after_ == Duration{0} || now.uptime - *heard_at_ < silent_after_) return;
  if (results_.alarms.active(kSilentKey)) return;

  std::string message = fmt::format("No usable data has arrived for {}", format_duration(silent_after_));
  for (const Reason reason : kRowReasons) {
    const auto dropped = rows.dropped_for(reason) - heard_.dropped_for(reason);
    if (dropped > 0) message += ". " + dropped_rows_text(reason, dropped);
  }
  results_.alarms.raise(now.wall, kSilentKey, {.kind = v1::Alarm::STREAM_SILENT, .message = message});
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
}

}  // namespace millwatch
