#include "daemon/feeds/mqtt/sparkplug.hpp"

#include "daemon/config/feeds.hpp"
#include "daemon/publish/event_text.hpp"
#include "pipeline/core/text.hpp"
#include "sparkplug/payload.pb.h"

namespace millwatch::mqtt {
namespace {

using namespace std::chrono_literals;
using sparkplug::Metric;
using sparkplug::Payload;

enum Type : std::uint32_t { kInt8 = 1, kInt16 = 2, kInt32 = 3, kInt64 = 4, kBoolean = 11 };

constexpr std::size_t kMostNodes = 4096;
constexpr std::size_t kMostMetrics = 65536;
constexpr std::size_t kLongestName = 256;
constexpr std::size_t kLongestUnit = 32;
/// The pause doubles with each request that is not answered.
constexpr Duration kRebirthPause = 5s;
constexpr int kMostDoublings = 4;
constexpr int kRequestsUntilLost = 4;

/// They are about the node, and not about the plant.
bool is_housekeeping(const std::string& name) {
  return name == "bdSeq" || std::ranges::any_of(std::array{"Node Control/", "Device Control/", "Node Info/",
                                                           "Device Info/", "Properties/"},
                                                [&](const char* folder) { return name.starts_with(folder); });
}

std::optional<std::uint64_t> session_of(const Payload& payload) {
  const auto found = std::ranges::find(payload.metrics(), "bdSeq", &Metric::name);
  return found == payload.metrics().end() ? std::nullopt : std::optional(found->long_value() + found->int_value());
}

const sparkplug::Properties::Value* property(const Metric& metric, std::string_view key) {
  const sparkplug::Properties& all = metric.properties();
  for (int i = 0; i < std::min(all.keys_size(), all.values_size()); ++i) {
    if (lower_case(all.keys(i)) == key) return &all.values(i);
  }
  return nullptr;
}

/// Signed integers come as their bits.
double value_of(const Metric& metric, std::uint32_t type) {
  if (metric.is_null() || metric.value_case() == Metric::VALUE_NOT_SET) return NAN;
  if (metric.has_float_value()) return metric.float_value();
  if (metric.has_double_value()) return metric.double_value();
  if (metric.has_boolean_value()) return metric.boolean_value() ? 1 : 0;
  const std::uint64_t bits = metric.long_value() + metric.int_value();
  if (type == kInt8) return static_cast<std::int8_t>(bits);
  if (type == kInt16) return static_cast<std::int16_t>(bits);
  if (type == kInt32) return static_cast<std::int32_t>(bits);
  return type == kInt64 ? static_cast<double>(static_cast<std::int64_t>(bits)) : static_cast<double>(bits);
}

/// The specification has 0 for bad, 192 for good and 500 for stale.
v1::SparseSamples::Quality quality_of(const Metric& metric) {
  const auto* quality = property(metric, "quality");
  if (quality == nullptr) return v1::SparseSamples::GOOD;
  const std::uint64_t code = quality->long_value() + quality->int_value();
  return code >= 192 && code < 256 ? v1::SparseSamples::GOOD : v1::SparseSamples::BAD;
}

TimePoint from_milliseconds(std::uint64_t count) {
  if (std::cmp_greater_equal(count, kLatestTime.time_since_epoch() / 1ms))
    throw BadData(fmt::format("the time {} is after 2150; send milliseconds since 1970", count));
  return TimePoint{static_cast<std::int64_t>(count) * 1ms};
}

}  // namespace

struct SparkplugHost::Reading {
  const Publication& from;
  Node& node;
  std::string device;
  Origin origin;
  bool birth;
  TimePoint sent;
};

SparkplugHost::SparkplugHost(const std::vector<std::string>& filters, Harvest& harvest) : harvest_(harvest) {
  for (const std::string& filter : filters) {
    const std::vector<std::string_view> levels = levels_of(filter);
    if (filter.starts_with(kSparkplugRoot) && levels.size() == 5 && levels[1] != "+" && levels[3] != "+")
      expect(levels[1], levels[3]);
  }
}

void SparkplugHost::read(const Publication& publication) {
  const std::vector<std::string_view> levels = levels_of(publication.topic);
  const std::string_view kind = levels.size() > 2 ? levels[2] : "";
  if (levels[1] == "STATE" || kind == "NCMD" || kind == "DCMD") return;
  const std::string_view what = kind.substr(kind.empty() ? 0 : 1);
  if ((what != "BIRTH" && what != "DATA" && what != "DEATH") || levels.size() != (kind[0] == 'N'   ? 4
                                                                                  : kind[0] == 'D' ? 5
                                                                                                   : 0))
    throw BadData("this is no topic of Sparkplug B; use spBv1.0/GROUP/TYPE/NODE, with /DEVICE for a device");
  const std::string id = fmt::format("{}/{}", levels[1], levels[3]);
  if (nodes_.size() >= kMostNodes && !nodes_.contains(id))
    throw BadData(fmt::format("there are over {} nodes; narrow mqtt.topics", kMostNodes), FeedProblem::kOversized);
  Node& node = nodes_[id];
  if (publication.retained) return;  // Sparkplug retains nothing, so it is of an unknown session
  Payload payload;
  if (!payload.ParseFromArray(publication.payload.data(), static_cast<int>(publication.payload.size()))) {
    end(id, node, node.born);  // it may have told of a change
    throw BadData("this is no Sparkplug B payload");
  }

  if (kind == "NDEATH") {
    // The broker may notice the end of an old connection only after the next birth.
    if (node.session && session_of(payload).value_or(*node.session) != node.session) return;
    end(id, node, false);
    return harvest_.report(id, "the broker has lost that node");
  }
  if (kind == "NBIRTH") {
    end(id, node, false);
    node.born = true;
    node.requests = 0;
    node.session = session_of(payload);
  }
  follow_sequence(id, node, payload);

  const std::string device(levels.size() == 5 ? levels[4] : "");
  const std::string link = device.empty() ? id : id + "/" + device;
  if (kind == "DBIRTH" || kind == "DDEATH") end_device(id, node, device);
  if (kind == "DDEATH") return harvest_.report(link, "its node has lost that device");
  if (what == "BIRTH") harvest_.report(link, "");
  const Reading reading{
      publication,     node,
      device,          Origin(link),
      what == "BIRTH", payload.has_timestamp() ? from_milliseconds(payload.timestamp()) : publication.arrival.wall};
  for (const Metric& metric : payload.metrics())
    harvest_.attempt(publication, [&] { read_metric(reading, metric, "", std::nullopt); });
}

void SparkplugHost::follow_sequence(const std::string& id, Node& node, const Payload& payload) {
  if (node.born && node.next_seq && payload.has_seq() && payload.seq() != node.next_seq) {
    harvest_.note(BadData(fmt::format("{} has sent message {} where {} was due; asking it for a new birth",
                                      printable(id), payload.seq(), *node.next_seq),
                          FeedProblem::kSequenceGap));
    end(id, node, true);
  }
  node.wants_birth |= !node.born;
  node.next_seq = payload.has_seq() ? std::optional((payload.seq() + 1) % 256) : std::nullopt;
}

void SparkplugHost::end(const std::string& id, Node& node, bool wants_birth) {
  node = {.wants_birth = wants_birth, .requests = node.requests, .ask_at = node.ask_at, .session = node.session};
  harvest_.forget(id);
}

void SparkplugHost::end_device(const std::string& id, Node& node, const std::string& device) {
  const auto is_its = [&](const auto& entry) { return entry.first.first == device; };
  std::erase_if(node.metrics, is_its);
  std::erase_if(node.aliases, is_its);
  harvest_.forget(id + "/" + device);
}

SparkplugHost::Known SparkplugHost::identify(const Reading& reading, const Metric& metric, const std::string& prefix) {
  Node& node = reading.node;
  if (metric.name().empty()) {
    const auto found = node.aliases.find({reading.device, metric.alias()});
    if (metric.has_alias() && found != node.aliases.end()) return found->second;
    node.wants_birth = true;
    throw BadData(fmt::format("no birth has named alias {}, so its value is dropped; asking the node for a new birth",
                              metric.alias()),
                  FeedProblem::kUnknownAlias);
  }
  Known known{(prefix + metric.name()).substr(0, kLongestName + 1), metric.datatype()};
  if (!reading.birth) {
    const auto found = node.metrics.find({reading.device, known.name});
    return found != node.metrics.end() ? found->second : known;
  }
  if (node.metrics.size() >= kMostMetrics || node.aliases.size() >= kMostMetrics)
    throw BadData(fmt::format("the node has over {} metrics", kMostMetrics), FeedProblem::kOversized);
  if (const auto* unit = property(metric, "engunit"))
    known.unit = as_utf8(printable(unit->string_value(), kLongestUnit));
  if (metric.has_alias()) node.aliases[{reading.device, metric.alias()}] = known;
  return node.metrics[{reading.device, known.name}] = known;
}

void SparkplugHost::read_metric(const Reading& reading, const Metric& metric, const std::string& prefix,
                                std::optional<TimePoint> time) {
  const Known known = identify(reading, metric, prefix);
  if (is_housekeeping(known.name) || metric.template_value().is_definition()) return;
  if (metric.has_timestamp()) time = from_milliseconds(metric.timestamp());
  for (const Metric& member : metric.template_value().metrics())
    harvest_.attempt(reading.from, [&] { read_metric(reading, member, known.name + "/", time); });
  // Without its type, an integer's sign is not known.
  const bool has_real = metric.has_float_value() || metric.has_double_value() || metric.has_boolean_value();
  if (known.type > kBoolean || (known.type == 0 && !has_real)) return;

  // A birth tells how things are now, with the times of their last changes.
  if (!time || (reading.birth && harvest_.can_hold())) time = reading.sent;
  const std::string usual = reading.device.empty() ? known.name : reading.device + "/" + known.name;
  harvest_.take({harvest_.tag_of(reading.from, known.name, usual), *time, value_of(metric, known.type),
                 quality_of(metric), known.unit},
                reading.origin, reading.node.born && !metric.is_historical(), reading.from.arrival);
}

void SparkplugHost::lose_track() {
  for (auto& [id, node] : nodes_) node = {.session = node.session};
}

std::vector<std::string> SparkplugHost::take_rebirths(Duration now) {
  std::vector<std::string> topics;
  for (auto& [id, node] : nodes_) {
    if (!node.wants_birth || now < node.ask_at) continue;
    node.ask_at = now + kRebirthPause * (1 << std::min(node.requests, kMostDoublings));
    if (++node.requests == kRequestsUntilLost && !node.born)
      harvest_.report(id, "it does not answer requests for a birth");
    topics.push_back(std::string(kSparkplugRoot) + std::string(id).insert(id.find('/'), "/NCMD"));
  }
  return topics;
}

std::string SparkplugHost::rebirth_request(TimePoint now) {
  Payload payload;
  payload.set_timestamp(now.time_since_epoch() / 1ms);
  Metric& metric = *payload.add_metrics();
  metric.set_name("Node Control/Rebirth");
  metric.set_timestamp(payload.timestamp());
  metric.set_datatype(kBoolean);
  metric.set_boolean_value(true);
  return payload.SerializeAsString();
}

}  // namespace millwatch::mqtt
