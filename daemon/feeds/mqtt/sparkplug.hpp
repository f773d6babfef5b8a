#pragma once

#include "daemon/feeds/mqtt/harvest.hpp"

namespace millwatch {
namespace sparkplug {
class Metric;
class Payload;
}  // namespace sparkplug

namespace mqtt {

/// Follows Sparkplug B edge nodes and their devices. An alias means something only from a birth until the next death,
/// gap in the node's sequence or loss of the broker. After those, the node is asked for a new birth.
class SparkplugHost {
 public:
  /// The harvest must outlive it. Nodes that the filters name are asked before they have said anything.
  SparkplugHost(const std::vector<std::string>& filters, Harvest& harvest);

  void expect(std::string_view group, std::string_view node) { nodes_[fmt::format("{}/{}", group, node)]; }
  /// Throws BadData.
  void read(const Publication& publication);
  /// Anything may have been missed.
  void lose_track();
  /// The topics to which rebirth_request() is due.
  std::vector<std::string> take_rebirths(Duration now);
  static std::string rebirth_request(TimePoint now);

 private:
  struct Known {
    std::string name;
    std::uint32_t type = 0;
    std::string unit;
  };
  struct Node {
    bool born = false;
    bool wants_birth = true;
    int requests = 0;
    Duration ask_at{};
    std::optional<std::uint64_t> next_seq;
    /// bdSeq, which pairs a death with its birth.
    std::optional<std::uint64_t> session;
    /// By device and name.
    std::map<std::pair<std::string, std::string>, Known> metrics;
    /// By device too, as not every node keeps them apart.
    std::map<std::pair<std::string, std::uint64_t>, Known> aliases;
  };
  struct Reading;

  void follow_sequence(const std::string& id, Node& node, const sparkplug::Payload& payload);
  void end(const std::string& id, Node& node, bool wants_birth);
  void end_device(const std::string& id, Node& node, const std::string& device);
  void read_metric(const Reading& reading, const sparkplug::Metric& metric, const std::string& prefix,
                   std::optional<TimePoint> time);
  static Known identify(const Reading& reading, const sparkplug::Metric& metric, const std::string& prefix);

  Harvest& harvest_;
  /// By "GROUP/NODE".
  std::map<std::string, Node> nodes_;
};

}  // namespace mqtt
}  // namespace millwatch
