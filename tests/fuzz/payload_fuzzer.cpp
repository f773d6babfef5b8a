// Any bytes, as what comes from a broker: a topic on one line and its payload, with an empty line before the next.
// What is read must make messages that can be journalled, and that no stream refuses as malformed.
#include <spdlog/spdlog.h>

#include "daemon/config/feeds.hpp"
#include "daemon/feeds/mqtt/sparkplug.hpp"
#include "daemon/feeds/mqtt/text_payloads.hpp"
#include "pipeline/core/readings.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace millwatch;
  using namespace std::chrono_literals;
  spdlog::set_level(spdlog::level::off);
  static const StreamConfig stream("mill", find_kind("sensors", ""));
  FeedLog log;
  mqtt::Harvest harvest(stream, log);
  mqtt::TextPayloads text(stream.settings, harvest);
  mqtt::SparkplugHost sparkplug({}, harvest);
  const Tick now{TimePoint{1'740'900'000s}, 1h};
  for (std::string_view rest(reinterpret_cast<const char*>(data), size); !rest.empty();) {
    const std::string_view one = rest.substr(0, rest.find("\n\n"));
    rest.remove_prefix(std::min(one.size() + 2, rest.size()));
    const std::string_view topic = one.substr(0, one.find('\n'));
    const mqtt::Publication publication{topic, one.substr(std::min(topic.size() + 1, one.size())), false, now};
    harvest.attempt(publication, [&] {
      topic.starts_with(kSparkplugRoot) ? sparkplug.read(publication) : text.read(publication, true);
    });
    sparkplug.take_rebirths(now.uptime);
  }
  harvest.tick(now);
  for (const Samples& message : harvest.messages) {
    v1::Header stored;
    if (!stored.ParseFromString(message.header.SerializeAsString())) std::abort();
    if (!stored.has_link()) const Readings readings(Message{stored, std::as_bytes(std::span(message.values))});
  }
  return 0;
}
