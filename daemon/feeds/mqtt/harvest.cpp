#include "daemon/feeds/mqtt/harvest.hpp"

#include "daemon/config/feeds.hpp"
#include "daemon/feeds/deliveries.hpp"
#include "daemon/publish/event_text.hpp"
#include "pipeline/core/text.hpp"
#include "pipeline/sensors/sensor_settings.hpp"

namespace millwatch::mqtt {
namespace {

constexpr std::size_t kMostSamples = 50'000;
constexpr std::size_t kMostLost = 4096;
constexpr std::size_t kLongestText = 200;

}  // namespace

Harvest::Harvest(const StreamConfig& stream, FeedLog& log)
    : stream_(stream.name),
      log_(log),
      pattern_(stream.settings.text(kMqttTag)),
      owners_(kMqttTag, ownership_span(stream)) {
  if (stream.is_sensors()) held_.emplace(stream.settings.duration(sensors::kInterval));
  log.expect(stream_, kFeedName);
}

std::string Harvest::tag_of(const Publication& from, std::string_view field, std::string_view usual,
                            std::string_view id) const {
  if (pattern_.empty()) return std::string(usual);
  const std::vector<std::string_view> levels = levels_of(from.topic);
  return pattern_.fill([&](const std::string& key) -> std::optional<std::string_view> {
    if (key == "field") return field;
    if (key == "id") return id;
    if (key == "topic") return from.topic;
    if (key.size() > 1 && !from.topic.starts_with(kSparkplugRoot)) return std::nullopt;
    const std::size_t level = key == "group" ? 2 : key == "node" ? 4 : key == "device" ? 5 : key[0] - '0';
    if (level <= levels.size()) return levels[level - 1];
    return key == "device" ? std::optional<std::string_view>("") : std::nullopt;
  });
}

void Harvest::take(const Sample& sample, const Origin& origin, bool stands, const Tick& now) {
  if (sample.time < kEarliestTime || sample.time >= kLatestTime) {
    release(sample.tag);
    throw BadData("a time is not from 1900 to 2149");
  }
  // A tag that does not change is still its origin's.
  if (const std::string* holder = held_ ? held_->origin_of(sample.tag) : nullptr;
      holder != nullptr && *holder != origin.name)
    owners_.claim(sample.tag, Origin(*holder), sample.time);
  owners_.claim(sample.tag, origin, sample.time);
  // A stream of meters refuses a whole message for one unit that it does not know.
  if (!held_ && std::exchange(open_unit_, sample.unit) != sample.unit) close_message();
  if (held_) held_->advance(sample.time, now, open_);
  open_.add(sample);
  if (held_ && stands) held_->hold(sample, origin.name, now, open_);
  if (open_.values.size() >= kMostSamples) close_message();
}

void Harvest::release(const std::string& tag) {
  if (held_) held_->release(tag);
}

void Harvest::forget(const std::string& origin) {
  if (held_) held_->forget(origin);
}

void Harvest::forget_topic(std::string_view topic) {
  if (held_) held_->forget(std::string(topic), kIdMark);
}

void Harvest::report(const std::string& link, const std::string& trouble) {
  const std::string name = as_utf8(printable(link, kLongestText));
  if (trouble.empty()) {
    lost_.erase(name);
  } else if (lost_.size() >= kMostLost || !lost_.try_emplace(name, as_utf8(trouble)).second) {
    return;
  }
  send_link(name, as_utf8(trouble));
}

void Harvest::attempt(const Publication& from, const std::function<void()>& work) try {
  work();
} catch (const BadData& problem) {
  note(BadData(fmt::format("{}: {}", printable(from.topic), problem.what()), problem.problem()));
}

void Harvest::tick(const Tick& now) {
  if (held_) held_->advance(now, open_);
  close_message();
  if (now.uptime - reported_at_ < std::chrono::minutes{1}) return;
  reported_at_ = now.uptime;
  for (const auto& [name, trouble] : lost_) send_link(name, trouble);
}

void Harvest::close_message() {
  if (!open_.values.empty()) messages.push_back(std::exchange(open_, {}));
}

void Harvest::send_link(const std::string& name, const std::string& trouble) {
  v1::Link& link = *messages.emplace_back().header.mutable_link();
  link.set_name(name);
  link.set_trouble(trouble);
}

}  // namespace millwatch::mqtt
