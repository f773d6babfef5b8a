#include "daemon/web/overview.hpp"

#include "daemon/publish/event_text.hpp"
#include "pipeline/alarms/alarm_desk.hpp"
#include "pipeline/alarms/alarm_verbs.hpp"

namespace millwatch::web {
namespace {

using v1::Alarm;
using v1::Overview;

std::pair<Overview::Health, std::string> health_of(const StreamStatus& stream, const AlarmList::Tally& tally,
                                                   bool suppressed) {
  if (!stream.failure.empty()) return {Overview::STOPPED, stream.failure};
  if (!stream.storage_failure.empty()) return {Overview::STORAGE_FAILED, stream.storage_failure};
  const Overview::Health health = !stream.started               ? Overview::STARTING
                                  : tally.silent                ? Overview::STREAM_SILENT
                                  : stream.rows.received == 0   ? Overview::WAITING
                                  : stream.progress.learned < 1 ? Overview::LEARNING
                                  : tally.not_monitoring        ? Overview::NOT_MONITORING
                                  : !stream.gpu_failure.empty() ? Overview::GPU_FAILED
                                  : suppressed                  ? Overview::SUPPRESSED
                                                                : Overview::MONITORING;
  return {health, stream.gpu_failure};
}

}  // namespace

AlarmList::AlarmList(std::vector<v1::Event> current) : events(std::move(current)) {
  std::ranges::stable_sort(events, std::greater(), [](const v1::Event& event) {
    const Alarm& alarm = event.alarm();
    return std::tuple(waits_for_ack(alarm), is_lit(alarm), alarm.priority(), alarm.raised().seconds());
  });
  for (const v1::Event& event : events) {
    const Alarm& alarm = event.alarm();
    Tally& tally = tallies[event.stream()];
    Overview::Stream& counts = tally.counts;
    if (is_lit(alarm)) counts.set_active_alarms(counts.active_alarms() + 1);
    if (waits_for_ack(alarm)) counts.set_unacknowledged_alarms(counts.unacknowledged_alarms() + 1);
    if (is_lit(alarm) || waits_for_ack(alarm)) counts.set_priority(std::max(counts.priority(), alarm.priority()));
    if (is_kept_quiet(alarm)) counts.set_quiet_alarms(counts.quiet_alarms() + 1);
    tally.silent |= alarm.active() && alarm.kind() == Alarm::STREAM_SILENT;
    tally.not_monitoring |= alarm.active() && alarm.kind() == Alarm::NOT_MONITORING;
  }
}

v1::Overview overview_of(const Snapshot& vitals, const AlarmList& alarms, const Publisher& publisher) {
  Overview overview;
  set_time(*overview.mutable_time(), vitals.time);
  overview.set_version(MILLWATCH_VERSION);
  overview.set_device_model(vitals.device_description);
  for (const auto& [url, why] : vitals.alertmanagers) {
    if (!why.empty()) overview.add_troubles(as_utf8(fmt::format("Alarms are not reaching {}: {}", url, why)));
  }
  for (const std::string& trouble : vitals.feed_troubles) overview.add_troubles(as_utf8(trouble));
  if (vitals.reload_refused) overview.add_troubles("The last reload was refused, so the earlier settings still hold");

  for (const StreamStatus& stream : vitals.streams) {
    const AlarmList::Tally tally =
        alarms.tallies.contains(stream.name) ? alarms.tallies.at(stream.name) : AlarmList::Tally();
    Overview::Stream& out = *overview.add_streams() = tally.counts;
    const auto [health, trouble] = health_of(stream, tally, publisher.last_value(stream.name, "suppressed_share") == 1);
    out.set_name(stream.name);
    out.set_kind(std::string(stream.kind));
    out.set_shadow(stream.shadow);
    out.set_health(health);
    out.set_trouble(as_utf8(trouble));
    out.set_device(stream.gpu_failure.empty() ? vitals.device : "cpu");
    out.set_progress(stream.progress.learned);
    out.set_rows_per_second(stream.rows_per_second);
    out.set_rows(stream.rows.received);
    out.set_dropped_rows(stream.rows.received - stream.rows.processed - stream.rows.waiting());
    out.set_refused_messages(stream.messages.refused_for_good());
    out.set_queue_wait_seconds(to_seconds(stream.queue_wait));
    if (stream.progress.time) set_time(*out.mutable_newest(), *stream.progress.time);
  }
  return overview;
}

}  // namespace millwatch::web
