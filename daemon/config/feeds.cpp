#include "daemon/config/feeds.hpp"

#include <fmt/core.h>
#include <mosquitto.h>

#include "daemon/config/config.hpp"
#include "daemon/feeds/tag_names.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

void check_pattern(const Settings& settings, const Setting& setting) try {
  const TagPattern pattern(settings.text(setting));
  if (&setting != &kMqttTag) return;
  const std::vector<std::string> known{"field", "topic", "id", "group", "node", "device"};
  for (const std::string& key : pattern.keys()) {
    if (std::ranges::count(known, key) == 0 && (key.size() != 1 || key < "1" || key > "9"))
      throw InputError(fmt::format("there is no {{{}}}; the nearest is {{{}}}", printable(key), nearest(key, known)));
  }
} catch (const InputError& error) {
  throw settings.error(setting, fmt::format("{}: {}", setting.key, error.what()));
}

/// A node numbers all of its messages in one sequence, so a part of them would seem full of gaps.
bool covers_whole_nodes(const std::string& filter) {
  const std::vector<std::string_view> levels = levels_of(filter);
  return levels.back() == "#" && levels.size() <= 5 && (levels.size() <= 3 || levels[2] == "+");
}

void check_topics(const Settings& settings) {
  for (const Setting* setting : {&kStatusTopic, &kAlarmTopic}) {
    const std::string topic = settings.text(*setting);
    if (settings.has(*setting) && (topic.empty() || mosquitto_pub_topic_check(topic.c_str()) != MOSQ_ERR_SUCCESS))
      throw settings.error(*setting, fmt::format("{} must be one topic, without + and #", setting->key));
  }
  for (const std::string& filter : settings.list(kTopics)) {
    if (filter.empty() || mosquitto_sub_topic_check(filter.c_str()) != MOSQ_ERR_SUCCESS) {
      throw settings.error(kTopics, fmt::format("mqtt.topics has '{}'; + and # must be whole levels, and # the last",
                                                printable(filter)));
    }
    if (filter.starts_with(kSparkplugRoot) && !covers_whole_nodes(filter)) {
      throw settings.error(kTopics, fmt::format("'{}' leaves out some of a node's messages; use spBv1.0/GROUP/# or "
                                                "spBv1.0/GROUP/+/NODE/#",
                                                printable(filter)));
    }
  }
}

}  // namespace

Server broker_of(const Settings& settings) {
  return server_at(settings, kBroker, settings.text(kBroker), {"mqtt", 1883}, {"mqtts", 8883});
}

void check_feeds(const Settings& settings, bool takes_readings) {
  for (const Setting* setting : {&kTopics, &kInfluxTag}) {
    if (settings.has(*setting) && !takes_readings)
      throw settings.error(*setting, fmt::format("{} is only for streams of sensors and meters", setting->key));
  }
  for (const Setting* setting : feed_schema()) {
    if (setting != &kInfluxTag) expect_together(settings, *setting, kBroker);
  }
  expect_together(settings, kMqttPassword, kMqttUser);
  for (const Setting* setting : {&kMqttTag, &kInfluxTag}) check_pattern(settings, *setting);
  if (!settings.has(kBroker)) return;
  if (!broker_of(settings).tls && settings.has(kMqttAuthority))
    throw settings.error(kMqttAuthority, "mqtt.ca_file has no use without TLS; begin mqtt.broker with mqtts://");
  if (settings.list(kTopics).empty() && !settings.has(kAlarmTopic))
    throw settings.error(kBroker, "mqtt.broker needs mqtt.topics or mqtt.alarm_topic; put a topic with # in quotes");
  check_topics(settings);
}

void check_client_ids(const std::vector<StreamConfig>& streams) {
  std::map<std::pair<std::string, std::string>, std::string> users;
  for (const auto& [name, kind, settings] : streams) {
    if (!settings.has(kClientId)) continue;
    const auto [first, is_new] = users.try_emplace({broker_of(settings).address(), settings.text(kClientId)}, name);
    if (!is_new)
      throw settings.error(kClientId,
                           fmt::format("{} has this mqtt.client_id too; give each stream its own", first->second));
  }
}

}  // namespace millwatch
