#pragma once

#include "pipeline/sensors/faults/ellipsoid.hpp"
#include "pipeline/sensors/gaps.hpp"

namespace millwatch::sensors::faults {

/// What healthy rows that the fit has not seen say of the scores.
struct Limits {
  /// One in a hundred is higher.
  double limit = 1;
  /// For the lasting score: FAULT is raised above the one, and can clear below the other.
  double alarm = 0;
  double quiet = 0;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(limit, alarm, quiet);
  }
};

/// All that the stage learns.
struct FaultModel {
  /// Here, a state is a group of the stream's operating states.
  Index states() const { return std::ssize(groups); }
  bool is_rare(Index state) const { return std::ranges::count(rare, state) > 0; }
  /// The textbook takes each reading as it is.
  bool believes_frozen() const { return pca.has_value(); }
  std::vector<const Ellipsoid*> all() const {
    std::vector<const Ellipsoid*> pointers(models.size());
    std::ranges::transform(models, pointers.begin(), [](const Ellipsoid& model) { return &model; });
    return pointers;
  }

  std::vector<Indices> groups;
  /// One for each group and, if there are several, then one for the ramps between them.
  std::vector<Ellipsoid> models;
  /// The states that were seen too briefly to know how far they range.
  Indices rare;
  std::optional<double> pca;
  Patience patience;
  /// The mean score of the fitted rows, where smoothing starts.
  double usual = 0;
  /// A row that scores more in its state may be on a ramp.
  double gate = 1;
  /// The rows that a ramp may take.
  std::int64_t ramp = 0;
  Limits held_out;
  /// With the file's name.
  std::optional<std::pair<std::string, Limits>> calibrated;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(groups, models, rare, pca, patience, usual, gate, ramp, held_out, calibrated);
  }
};

}  // namespace millwatch::sensors::faults
