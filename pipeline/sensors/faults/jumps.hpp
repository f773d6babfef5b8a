#pragma once

#include <deque>

#include "pipeline/sensors/faults/blame.hpp"

namespace millwatch::sensors::faults {

/// Scores the change from the row a little earlier. A fault that stands cancels out of that, so it hides no other.
class Jumps {
 public:
  /// A jump lasts if it holds for `rows`.
  explicit Jumps(std::size_t rows) : rows_(rows) {}

  /// The least score of the last few changes, or none until there are enough.
  std::optional<double> next(TimePoint time, std::span<const float> row, const Ellipsoid& model);
  /// Of the last change.
  Blame blame(const Ellipsoid& model) const;
  /// Whether that took the tag further from this centre.
  bool went_away(Index tag, const Row& centre) const;
  /// It starts again with the next row, which may have another model.
  void stop();

  template <class Archive>
  void serialize(Archive& archive) {
    archive(time_, step_, past_, scores_);
  }

 private:
  std::size_t rows_;
  /// Of the last row, and from the one before to it.
  TimePoint time_;
  Duration step_{};
  /// The oldest first.
  std::deque<std::vector<float>> past_;
  std::deque<double> scores_;

  /// The change, as a row that is so far from the model's centre.
  std::vector<float> change_;
  Indices missing_;
  std::optional<Completion> completion_;
};

}  // namespace millwatch::sensors::faults
