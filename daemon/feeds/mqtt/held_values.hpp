#pragma once

#include <map>
#include <optional>

#include "daemon/feeds/samples.hpp"

namespace millwatch::mqtt {

/// Repeats the values of tags that report only on change, in each row that they have no sample for.
///
/// Rows pass by the newest time that a device has given, and by the clock while none comes. A row is filled when it
/// has passed, with a time at its start, so that a real sample that comes late still wins.
class HeldValues {
 public:
  explicit HeldValues(Duration interval) : interval_(interval) {}

  /// Of any sample, before it is added. It fills the rows before it.
  void advance(TimePoint time, const Tick& now, Samples& out);
  void advance(const Tick& now, Samples& out);
  /// The last to arrive stands, whatever its time. One that is not good ends the holding.
  void hold(const Sample& sample, const std::string& origin, const Tick& now, Samples& out);
  void release(const std::string& tag) { held_.erase(tag); }
  /// Null unless the tag is held.
  const std::string* origin_of(const std::string& tag) const {
    return held_.contains(tag) ? &held_.at(tag).origin : nullptr;
  }
  /// Those of this origin and of all below it, as in "group/node/device". With "", all.
  void forget(const std::string& origin, std::string_view separator = "/");

 private:
  struct Held {
    Sample sample;
    std::string origin;
    Duration arrival;
    /// The last row that has a value of it.
    std::int64_t row;
  };

  std::int64_t row_of(TimePoint time) const;
  void move_to(TimePoint time, Samples& out);
  void fill(Held& held, Samples& out) const;

  Duration interval_;
  std::map<std::string, Held> held_;
  /// The newest time, and the uptime when it came.
  std::optional<std::pair<TimePoint, Duration>> newest_;
  std::int64_t row_ = INT64_MIN / 2;
};

}  // namespace millwatch::mqtt
