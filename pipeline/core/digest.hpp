#pragma once

#include <map>
#include <optional>

#include "pipeline/core/pipeline.hpp"
#include "pipeline/core/thinned.hpp"

namespace millwatch {

/// What a stream's events add up to, for its views: thinned trends, and the last of its results. It takes a few
/// megabytes at most.
class Digest {
 public:
  explicit Digest(Recall recall) : recall_(recall) {}

  void hear(const v1::Event& event);
  /// Of the trends, only those with these names, if any are given.
  void describe(const Period& period, const std::optional<std::vector<std::string>>& trends, v1::View& view) const;
  void describe_spells(const Period& period, v1::View& view) const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(trends_, model_since_, distribution_, path_, places_, clusters_, spells_);
  }

 private:
  struct Trend {
    std::string unit;
    /// The value and its limit.
    Thinned points;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(unit, points);
    }
  };

  /// The time for which an alarm has named a tag as off.
  struct Spell {
    std::string alarm;
    std::string tag;
    TimePoint start;
    TimePoint end = kLatestTime;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(alarm, tag, start, end);
    }
  };

  void hear_trend(TimePoint time, const v1::Trend& trend);
  void hear_blame(TimePoint time, const v1::Alarm& alarm);

  Recall recall_;
  /// By name and subject.
  std::map<std::pair<std::string, std::string>, Trend> trends_;
  std::optional<TimePoint> model_since_;
  std::optional<v1::Distribution> distribution_;
  std::deque<v1::MapPath::Step> path_;
  /// The time, x and y.
  std::deque<std::tuple<TimePoint, float, float>> places_;
  /// The one that has changed last comes last.
  std::deque<v1::Cluster> clusters_;
  std::deque<Spell> spells_;
};

}  // namespace millwatch
