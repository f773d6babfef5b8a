#include "daemon/publish/alertmanager.hpp"

#include <httplib.h>
#include <spdlog/spdlog.h>

#include "daemon/publish/event_text.hpp"
#include "daemon/runtime/clock.hpp"
#include "pipeline/alarms/alarm_desk.hpp"
#include "pipeline/alarms/alarm_verbs.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

using namespace std::chrono_literals;

constexpr auto kPoll = 50ms;
constexpr auto kRetryPause = 1s;
constexpr auto kTimeout = 3s;
/// An alert lasts for so many repeats, and so outlives a restart of the daemon.
constexpr int kLifetime = 10;

std::map<std::string, std::string> labels_of(const v1::Event& event) {
  const v1::Alarm& alarm = event.alarm();
  return {{"job", "millwatch"},           {"alertname", v1::Alarm::Kind_Name(alarm.kind())},
          {"stream", event.stream()},     {"id", alarm.id()},
          {"incident", alarm.incident()}, {"priority", lower_case(v1::Alarm::Priority_Name(alarm.priority()))}};
}

}  // namespace

AlertPusher::AlertPusher(Url url, Duration repeat, const Publisher& publisher)
    : url_(std::move(url)), repeat_(repeat), publisher_(publisher) {
  // An earlier run may have pushed these, or have crashed between the end of one and its push.
  for (const v1::Event& event : publisher_.alarms()) {
    if (event.alarm().state() != v1::Alarm::SHADOW)
      set_time(*alerts_[labels_of(event)].mutable_startsat(), wall_time());
  }
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

std::string AlertPusher::trouble() const {
  const std::lock_guard lock(mutex_);
  return trouble_;
}

void AlertPusher::run(const std::stop_token& stop) {
  std::uint64_t revision = 0;
  bool delivered = true;
  // Alerts last by the period at their push, so they could lapse within a longer one.
  Duration period = repeat_;
  for (Duration last = uptime() - period; !stop.stop_requested(); std::this_thread::sleep_for(kPoll)) {
    const std::uint64_t now = publisher_.alarm_revision();
    const bool changed = now != revision || period != repeat_.load();
    if (uptime() - last < (!delivered ? kRetryPause : changed ? 0s : period)) continue;
    revision = now;
    period = repeat_;
    delivered = push();
    last = uptime();
  }
  if (delivered && publisher_.alarm_revision() != revision) push();
}

bool AlertPusher::push() {
  const TimePoint now = wall_time();
  for (auto& [labels, alert] : alerts_) set_time(*alert.mutable_endsat(), now);
  for (const v1::Event& event : publisher_.alarms()) {
    const v1::Alarm& alarm = event.alarm();
    if (!is_lit(alarm)) continue;
    v1::alertmanager::Alert& alert = alerts_[labels_of(event)];
    // By the clock, since Alertmanager's is what counts, and the data's time may be far from it.
    if (!alert.has_startsat()) set_time(*alert.mutable_startsat(), now);
    set_time(*alert.mutable_endsat(), now + kLifetime * repeat_.load());
    auto& annotations = *alert.mutable_annotations();
    annotations["summary"] = alarm.message();
    annotations["guidance"] = alarm.guidance();
    annotations["state"] = state_text(alarm);
    annotations["raised"] = format_time(time_of(alarm.raised()));
  }

  std::vector<std::string> list;
  for (auto& [labels, alert] : alerts_) {
    alert.mutable_labels()->insert(labels.begin(), labels.end());
    // One alert that ends before it starts, as when the clock is set back, would get the whole push refused.
    set_time(*alert.mutable_startsat(), std::min(time_of(alert.startsat()), now));
    list.push_back(to_json(alert));
  }
  const std::string trouble = post(fmt::format("[{}]", fmt::join(list, ",")));
  if (trouble.empty()) std::erase_if(alerts_, [&](const auto& entry) { return time_of(entry.second.endsat()) <= now; });

  const std::lock_guard lock(mutex_);
  if (trouble.empty() && !trouble_.empty()) spdlog::info("Alertmanager at {} takes alarms again", url());
  if (!trouble.empty() && trouble_.empty()) spdlog::error("cannot push alarms to {}: {}; trying on", url(), trouble);
  trouble_ = trouble;
  return trouble.empty();
}

std::string AlertPusher::post(const std::string& body) const {
  httplib::Client client(url_.origin);
  client.set_connection_timeout(kTimeout);
  client.set_read_timeout(kTimeout);
  client.set_write_timeout(kTimeout);
  const auto response = client.Post(url_.prefix + "/api/v2/alerts", body, "application/json");
  if (!response) return fmt::format("no answer ({})", httplib::to_string(response.error()));
  return response->status == 200 ? "" : fmt::format("status {}, {}", response->status, printable(response->body));
}

}  // namespace millwatch
