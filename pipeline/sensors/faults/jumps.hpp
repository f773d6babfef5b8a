#pragma once

#include <deque>
#include <map>

#include "pipeline/sensors/faults/blame.hpp"
#include "pipeline/sensors/faults/recent_peak.hpp"

namespace millwatch::sensors::faults {

/// Scores the change from the row a little earlier. A fault that stands cancels out of that, so it hides no other.
class Jumps {
 public:
  /// The rows that a jump may take.
  static constexpr int kRise = 5;

  /// A jump lasts if it holds for `rows`.
  explicit Jumps(std::size_t rows) : rows_(rows) {}

  /// How many times as far above the usual the last few rows' jumps are as any of the `memory` rows before them.
  /// It is 0 unless they are `least` above.
  double next(TimePoint time, std::span<const float> row, const Ellipsoid& model, double least, std::int64_t memory);
  /// Whether this fault's jump would have gone unseen, as it came over a gap in the feed, in its tag or in a twin.
  bool is_blind_to(const Blame& blame) const;
  bool is_blind_to_any() const { return blinded_ > 0 || !returned_.empty(); }
  /// Whether mending the first tag of this blame would leave little of the jump.
  bool is_lone(const Blame& blame) const;
  /// That jump is accounted for, and later ones are not held against it.
  void disregard();
  /// Of the last change.
  Blame blame(const Ellipsoid& model) const;
  /// Whether that brought the tag nearer to the value that fits the others, but for those that are known to be off,
  /// which are ascending.
  bool mended(Index tag, const Indices& off, const Ellipsoid& model) const;
  /// It starts again with the next row, which may have another model.
  void forget() { *this = Jumps(rows_); }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(time_, step_, blinded_, returned_, past_, scores_, count_, calm_, disregarded_, peak_);
  }

 private:
  /// Call it before the row joins those that are past.
  void note_gaps(TimePoint time, std::span<const float> row);
  /// The least score of the last few changes, or none until there are enough.
  std::optional<double> lasting_score(TimePoint time, std::span<const float> row, const Ellipsoid& model);

  std::size_t rows_;
  /// Of the last row, and from the one before to it.
  TimePoint time_;
  Duration step_{};
  /// For so many more rows: to all tags, and to each that has been missing.
  std::uint64_t blinded_ = 0;
  std::map<Index, std::uint64_t> returned_;
  /// The oldest first.
  std::deque<std::vector<float>> past_;
  std::deque<double> scores_;
  /// The lasting scores: their count, their slow mean, and their peak.
  std::int64_t count_ = 0;
  double calm_ = 0;
  /// The count up to which they are not remembered.
  std::int64_t disregarded_ = 0;
  RecentPeak peak_{rows_ + kRise};

  /// The change, as a row that is so far from the model's centre.
  std::vector<float> change_;
  Indices missing_;
  std::optional<Completion> completion_;
};

}  // namespace millwatch::sensors::faults
