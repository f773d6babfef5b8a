#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "millwatch/v1/events.pb.h"
#include "pipeline/core/time.hpp"

namespace millwatch {

struct TrendPoint {
  std::string name;
  std::string subject;
  double value = 0;
  std::optional<double> limit;
  std::optional<std::uint64_t> rows;
  std::string unit;
  /// Its subject is one of very many.
  bool itemised = false;
};

/// Collects what one stream's stages say. The AlarmDesk numbers it.
class EventLog {
 public:
  explicit EventLog(std::string stream) : stream_(std::move(stream)) {}

  const std::string& stream() const { return stream_; }
  /// The caller fills in the body.
  v1::Event& add(TimePoint time);
  void append(std::vector<v1::Event> events);
  void trend(TimePoint time, const TrendPoint& point);
  /// The events since the last call. They are sorted by time, so that the order in which stages speak, which
  /// follows the cuts between messages, does not show.
  std::vector<v1::Event> take();

 private:
  std::string stream_;
  std::vector<v1::Event> pending_;
};

/// The last sequence number of each topic. Topics left out are at their beginning.
using Cursor = std::map<std::string, std::uint64_t>;

/// "alarm/STREAM", "shadow/STREAM", "action/STREAM", "trend/STREAM" or "result/STREAM".
std::string topic_of(const v1::Event& event);
/// A trend, or a result other than a baseline: it comes all the time, and changes nothing that operators rely on.
bool is_routine(const v1::Event& event);
void set_time(google::protobuf::Timestamp& stamp, TimePoint time);
TimePoint time_of(const google::protobuf::Timestamp& stamp);

}  // namespace millwatch
