#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "millwatch/v1/events.pb.h"
#include "pipeline/core/time.hpp"

namespace millwatch::cli {

/// A run's alarms, each from its raising to its clearing.
class AlarmList {
 public:
  /// Unless `all` is set, it keeps only the most telling few.
  explicit AlarmList(bool all) : all_(all) {}

  void add(const v1::Event& event);
  std::size_t count() const { return count_; }
  std::vector<std::string> lines(bool name_states) const;

 private:
  struct Episode {
    v1::Event raised;
    /// The last one.
    std::optional<v1::Event> change;
    std::optional<TimePoint> cleared;
  };

  void drop_least_telling();

  bool all_;
  /// By the number of the event that raised them.
  std::map<std::uint64_t, Episode> episodes_;
  /// That number, by alarm id.
  std::map<std::string, std::uint64_t> open_;
  /// By kind.
  std::map<std::string, std::size_t> unlisted_;
  std::size_t count_ = 0;
};

}  // namespace millwatch::cli
