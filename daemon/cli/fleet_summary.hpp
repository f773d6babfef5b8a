#pragma once

#include <map>
#include <string>
#include <vector>

#include "millwatch/v1/events.pb.h"

namespace millwatch::cli {

/// Boils a run of meters down to its alarms, by incident, and the meters that use more than they should.
class FleetSummary {
 public:
  /// Unless `all` is set, lists are cut to about a screen.
  explicit FleetSummary(bool all) : all_(all) {}

  void add(const v1::Event& event);
  /// The parts of the ranking, in order.
  void add(const v1::Fleet& part);

  std::vector<std::string> alarm_lines() const;
  std::vector<std::string> remarks() const;
  /// One of those, or "".
  std::string waiting_remark() const;
  /// A heading, and a table that must not be wrapped.
  std::vector<std::string> ranking() const;

 private:
  struct Incident {
    /// The alarm with the most at stake.
    v1::Event worst;
    std::vector<std::string> meters;
    double kwh = 0;
    int standing = 0;
  };

  bool all_;
  std::map<std::string, Incident> incidents_;
  std::map<std::string, std::size_t> raised_;
  /// Without its meters.
  v1::Fleet fleet_;
  std::vector<v1::Meter> worst_;
  std::vector<std::string> without_hours_;
  std::vector<std::string> unscored_;
  std::vector<std::string> odd_;
};

}  // namespace millwatch::cli
