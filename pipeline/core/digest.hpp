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
  /// Of the trends, only those with one of these names, unless there are none.
  void describe(const Period& period, const std::vector<std::string>& trends, v1::View& view) const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(trends_, model_since_, distribution_, path_, places_, clusters_);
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

  void hear_trend(TimePoint time, const v1::Trend& trend);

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
};

}  // namespace millwatch
