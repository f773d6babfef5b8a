#pragma once

#include <deque>

#include "pipeline/sensors/drift/drift_model.hpp"

namespace millwatch::sensors::drift {

/// Tells a new operating state from a fault that drives the plant about. Only in a state do the rows that fit no known
/// one stay as close to their own centre as healthy rows do.
class Settling {
 public:
  explicit Settling(const DriftModel& model) : model_(model) {}

  void add(const ExaminedPane& pane);
  bool steady() const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(outside_, stale_);
  }

 private:
  const DriftModel& model_;
  /// Of as few of the newest panes as have enough such rows. Oldest first.
  std::deque<Clusters> outside_;
  Mask stale_;
};

}  // namespace millwatch::sensors::drift
