#include "daemon/publish/metrics.hpp"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include "pipeline/alarms/alarm_desk.hpp"

namespace millwatch {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;

/// Built anew for each scrape, so that the counts of a stream are of one moment and add up.
class Families {
 public:
  /// Names that end in _total are counters, and the rest gauges.
  template <class Number>
  void add(const std::string& name, const char* help, Labels labels, Number value) {
    const bool counter = name.ends_with("_total");
    const auto [index, is_new] = index_.try_emplace(name, families_.size());
    if (is_new) {
      families_.push_back(
          {"millwatch_" + name, help, counter ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge, {}});
    }
    prometheus::ClientMetric& metric = families_[index->second].metric.emplace_back();
    metric.label = std::move(labels);
    (counter ? metric.counter.value : metric.gauge.value) = static_cast<double>(value);
  }

  std::string text() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  std::map<std::string, std::size_t> index_;
  std::vector<prometheus::MetricFamily> families_;
};

void add_messages(Families& out, const std::string& stream, const MessageCounts& counts,
                  std::initializer_list<Reason> reasons) {
  out.add("messages_received_total", "Messages that arrived.", {{"stream", stream}}, counts.received);
  for (const Reason reason : reasons) {
    out.add("messages_dropped_total", "Messages that were refused, by reason.",
            {{"stream", stream}, {"reason", std::string(name(reason))}},
            counts.dropped.at(static_cast<std::size_t>(reason)));
  }
}

void add_stream(Families& out, const StreamStatus& status, TimePoint now) {
  using enum Reason;
  const Labels stream{{"stream", status.name}};
  add_messages(out, status.name, status.messages,
               {kMalformed, kOversized, kWrongWidth, kUnknownTag, kTooManyTags, kQueueFull, kDuplicate, kOutOfOrder,
                kStreamFailed});
  out.add("messages_processed_total", "Messages that were taken.", stream, status.messages.processed);
  out.add("messages_missed_total", "Gaps in senders' sequence numbers, and messages lost without a journal.", stream,
          status.messages.missed);
  out.add("rows_received_total", "Rows, sparse samples, frames or records in messages that were taken.", stream,
          status.rows.received);
  out.add("rows_processed_total", "Rows that were used.", stream, status.rows.processed);
  for (const Reason reason : kRowReasons) {
    out.add("rows_dropped_total", "Rows that were dropped, by reason.",
            {stream[0], {"reason", std::string(name(reason))}}, status.rows.dropped_for(reason));
  }
  out.add("rows_waiting", "Rows after a jump in time that is not confirmed yet.", stream, status.rows.waiting());
  out.add("unknown_tag_values_total", "Values in columns that the baseline did not have.", stream,
          status.rows.unknown_values);
  out.add("queue_messages", "Messages that wait or are being processed.", stream, status.queue_messages);
  out.add("queue_bytes", "The memory of those messages.", stream, status.queue_bytes);
  out.add("queue_wait_seconds", "The age of the oldest of those messages.", stream, to_seconds(status.queue_wait));
  if (status.progress.time) {
    out.add("lag_seconds", "How far the newest data is behind the clock.", stream,
            to_seconds(now - *status.progress.time));
  }
  out.add("baseline_progress_ratio", "How much of the baseline is in; 1 while monitoring.", stream,
          status.progress.learned);
  out.add("stream_up", "1 unless the stream is starting, has failed or cannot store.", stream,
          status.started && status.failure.empty() && status.storage_failure.empty());
  out.add("gpu_failed", "1 if the stream has fallen back to the CPU.", stream, !status.gpu_failure.empty());
  out.add("journal_bytes", "The inputs since the last checkpoint.", stream, status.journal_bytes);
  for (const auto& [stage, seconds] : status.stage_seconds) {
    out.add("stage_seconds_total", "Time spent in each stage.", {stream[0], {"stage", std::string(stage)}}, seconds);
  }
}

void add_card(Families& out, const CardUse& card) {
  const auto add = [&](const char* name, const char* help, std::optional<double> value) {
    if (value) out.add(name, help, {{"gpu", card.uuid}}, *value);
  };
  add("gpu_memory_used_bytes", "The card's memory that is taken, by any program.", card.memory_used_bytes);
  add("gpu_memory_bytes", "All of the card's memory.", card.memory_bytes);
  add("gpu_busy_ratio", "The share of the last moment in which a kernel ran on the card.", card.busy_share);
  add("gpu_energy_joules_total", "The energy that the card has taken since its driver was loaded.", card.joules);
}

void add_alarms(Families& out, const Snapshot& snapshot) {
  std::map<std::pair<std::string, int>, int> active;
  std::map<std::pair<std::string, int>, int> in_state;
  for (const auto& [key, count] : snapshot.alarms) {
    const auto& [stream, kind, state] = key;
    if (is_lit(state)) active[{stream, kind}] += count;
    in_state[{stream, state}] += count;
  }
  for (const StreamStatus& stream : snapshot.streams) {
    for (int kind = 1; kind < v1::Alarm::Kind_ARRAYSIZE; ++kind) {
      out.add("alarms_active", "Active alarms that are not kept quiet, by kind.",
              {{"stream", stream.name}, {"kind", v1::Alarm::Kind_Name(kind)}}, active[{stream.name, kind}]);
    }
    for (int state = 1; state < v1::Alarm::State_ARRAYSIZE; ++state) {
      if (state == v1::Alarm::NORMAL) continue;
      out.add("alarms", "Current alarms, by state.", {{"stream", stream.name}, {"state", v1::Alarm::State_Name(state)}},
              in_state[{stream.name, state}]);
    }
  }
}

void add_trends(Families& out, const LastTrends& trends) {
  std::map<std::string, TimePoint> newest;
  for (const auto& [key, event] : trends) {
    TimePoint& time = newest.try_emplace(event.stream(), kEarliestTime).first->second;
    time = std::max(time, time_of(event.time()));
  }
  for (const auto& [key, event] : trends) {
    const v1::Trend& trend = event.trend();
    const Labels labels{{"stream", event.stream()}, {"name", trend.name()}, {"subject", trend.subject()}};
    out.add("trend", "The last value of each trend.", labels, trend.value());
    if (trend.has_limit()) out.add("trend_limit", "The limit of each trend that has one.", labels, trend.limit());
    out.add("trend_age_seconds", "How far each trend is behind the newest of its stream.", labels,
            std::chrono::duration<double>(newest.at(event.stream()) - time_of(event.time())).count());
  }
}

}  // namespace

std::string render_metrics(const Snapshot& snapshot) {
  Families out;
  out.add("build_info", "The version of millwatch.", {{"version", MILLWATCH_VERSION}}, 1);
  out.add("device_info", "The processor that runs the kernels.",
          {{"device", snapshot.device}, {"model", snapshot.device_description}}, 1);
  for (const CardUse& card : snapshot.cards) add_card(out, card);
  add_messages(
      out, "", snapshot.strays,
      {Reason::kMalformed, Reason::kOversized, Reason::kUnknownStream, Reason::kForbidden, Reason::kOtherWorker});
  for (const auto& [key, count] : snapshot.feed_problems) {
    const auto& [stream, protocol, reason] = key;
    out.add("feed_problems_total", "What was wrong with MQTT and line protocol, by reason.",
            {{"stream", stream}, {"protocol", std::string(protocol)}, {"reason", std::string(reason)}}, count);
  }
  out.add("reload_refused", "1 if the last reload was refused.", {}, snapshot.reload_refused);
  for (const auto& [url, trouble] : snapshot.alertmanagers) {
    out.add("alertmanager_up", "1 unless the last push failed.", {{"url", url}}, trouble.empty());
  }
  for (const StreamStatus& stream : snapshot.streams) add_stream(out, stream, snapshot.time);
  add_alarms(out, snapshot);
  add_trends(out, snapshot.trends);
  return out.text();
}

}  // namespace millwatch
