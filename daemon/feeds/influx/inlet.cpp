#include "daemon/feeds/influx/inlet.hpp"

#include "daemon/config/feeds.hpp"
#include "daemon/feeds/deliveries.hpp"
#include "daemon/feeds/influx/line_protocol.hpp"
#include "daemon/publish/event_text.hpp"
#include "daemon/runtime/clock.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::influx {
namespace {

constexpr std::chrono::seconds kPatience{20};

/// Senders try again after 503, and give a batch up after 400 and 422.
v1::cluster::Written store(StreamWorker& worker, const Samples& samples) {
  const auto settled = std::make_shared<std::promise<Outcome>>();
  std::future<Outcome> answer = settled->get_future();
  if (!deliver(worker, kFeedName, samples, [settled](Outcome outcome) { settled->set_value(std::move(outcome)); })) {
    worker.count_dropped(Reason::kQueueFull);
    return written(503, "the stream's queue is full; send it again later");
  }
  if (answer.wait_for(kPatience) != std::future_status::ready)
    return written(503, "the stream is busy or cannot store; send it again later");
  const Outcome outcome = answer.get();
  if (outcome.refusal)
    return written(outcome.refusal->reason() == Reason::kStreamFailed ? 503 : 400, outcome.refusal->what());
  for (const auto& [reason, rows] : outcome.dropped_rows) {
    if (reason != Reason::kUnknownTag) return written(422, "partial write: " + dropped_rows_text(reason, rows));
  }
  return written(204, "");
}

}  // namespace

v1::cluster::Written written(int status, const std::string& message) {
  v1::cluster::Written answer;
  answer.set_status(status);
  answer.set_message(as_utf8(message));
  return answer;
}

Inlet::Inlet(std::shared_ptr<StreamWorker> worker, FeedLog& log)
    : worker_(std::move(worker)),
      log_(log),
      pattern_(worker_->config().settings.text(kInfluxTag)),
      owners_(kInfluxTag, ownership_span(worker_->config())) {}

v1::cluster::Written Inlet::write(const v1::cluster::Write& request) {
  log_.expect(worker_->name(), kFeedName);
  const auto precision = request.precision_ns() > 0 ? std::optional(Duration{request.precision_ns()}) : std::nullopt;
  std::unique_lock lock(mutex_);
  const Lines lines = read_lines(request.body(), precision, wall_time(), pattern_, owners_);
  lock.unlock();
  v1::cluster::Written answer = lines.samples.values.empty() ? written(204, "") : store(*worker_, lines.samples);
  if (answer.status() == 400) log_.note(worker_->name(), kFeedName, BadData(answer.message()));
  if (!lines.problem || answer.status() == 503) return answer;
  log_.note(worker_->name(), kFeedName, *lines.problem, lines.bad_lines);
  return written(
      400, fmt::format("partial write: {} dropped; {}{}", count_of(lines.bad_lines, "line"), lines.problem->what(),
                       answer.message().empty() ? "" : ". Also, " + answer.message()));
}

}  // namespace millwatch::influx
