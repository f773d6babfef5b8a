#pragma once

#include "daemon/config/addresses.hpp"

namespace millwatch {

struct StreamConfig;

inline constexpr Setting kBroker{.key = "mqtt.broker",
                                 .takes = "mqtt://HOST or, for TLS, mqtts://HOST, each with or without :PORT",
                                 .help = "The broker of this stream."};
inline constexpr Setting kTopics{.key = "mqtt.topics",
                                 .type = Setting::kList,
                                 .takes = "a topic filter or a list of them, as in 'spBv1.0/plant/#'",
                                 .help = "Where plain values, JSON or Sparkplug B come. For sensors and meters."};
inline constexpr Setting kMqttTag{.key = "mqtt.tag",
                                  .derived = "the topic, the JSON key, or the device and the metric",
                                  .help =
                                      "Names the tags, from `{field}`, `{topic}`, its levels `{1}` to `{9}`, `{id}`, "
                                      "`{group}`, `{node}` and `{device}`."};
inline constexpr Setting kOnChange{
    .key = "mqtt.on_change",
    .type = Setting::kFlag,
    .fallback = "false",
    .help = "Plain and JSON values come only when they change, and so stand while the link to their device is up."};
inline constexpr Setting kStatusTopic{
    .key = "mqtt.status_topic", .help = "Where that device says `online`, and leaves `offline` as its last will."};
inline constexpr Setting kAlarmTopic{.key = "mqtt.alarm_topic", .help = "Where to publish the stream's alarm events."};
inline constexpr Setting kMqttUser{.key = "mqtt.user", .help = "The name to log in with."};
inline constexpr Setting kMqttPassword{
    .key = "mqtt.password_file", .type = Setting::kPath, .help = "Holds its password."};
inline constexpr Setting kMqttAuthority{.key = "mqtt.ca_file",
                                        .type = Setting::kPath,
                                        .derived = "the system's",
                                        .help = "The PEM certificates that the broker's must be signed with."};
inline constexpr Setting kClientId{
    .key = "mqtt.client_id",
    .help = "With one, the broker keeps messages of QoS 1 while the daemon is away. They need times of their own."};
inline constexpr Setting kInfluxTag{
    .key = "influx.tag",
    .fallback = "{field}",
    .help = "Names the tags of line protocol, from `{field}`, `{measurement}` and `{KEY}` of any tag."};

inline Schema feed_schema() {
  return {&kBroker,   &kTopics,       &kMqttTag,       &kOnChange, &kStatusTopic, &kAlarmTopic,
          &kMqttUser, &kMqttPassword, &kMqttAuthority, &kClientId, &kInfluxTag};
}

inline constexpr std::string_view kSparkplugRoot = "spBv1.0/";

/// Throws InputError.
void check_feeds(const Settings& settings, bool takes_readings);
void check_client_ids(const std::vector<StreamConfig>& streams);
Server broker_of(const Settings& settings);

}  // namespace millwatch
