#pragma once

#include <deque>
#include <map>
#include <tuple>

#include "pipeline/core/event_log.hpp"
#include "pipeline/sensors/baseline/scaling.hpp"
#include "pipeline/sensors/baseline/training.hpp"

namespace millwatch::sensors::drift {

/// The classic dissimilarity of Lau's thesis: how far each state's centroid has moved, with tags scaled to their
/// baseline range. Load moves it as much as a fault does, so it is a trend and never an alarm.
class Dissimilarity {
 public:
  /// Keeps the window.
  void fit(const Training& training, const Scaling& scaling);
  void slide(const Clusters& pane, int panes);
  /// For each state in the window: "dissimilarity" from the baseline, and "dissimilarity_previous" from the last
  /// window that had the state.
  void publish(TimePoint time, const std::vector<std::string>& states, EventLog& events);

  /// What it has learned. serialize() has the rest.
  auto model() { return std::tie(to_range_, baseline_); }
  template <class Archive>
  void serialize(Archive& archive) {
    archive(previous_, counts_, means_);
  }

 private:
  /// From scaled units to shares of the range.
  Row to_range_;
  /// Centroids, a row per state.
  Table baseline_;
  std::map<Index, Row> previous_;
  /// The window's micro-clusters, by pane.
  std::deque<Column> counts_;
  std::deque<Table> means_;
};

}  // namespace millwatch::sensors::drift
