#pragma once

#include <span>
#include <vector>

#include "pipeline/sensors/baseline/scaling.hpp"
#include "pipeline/sensors/pane.hpp"

namespace millwatch::sensors {

/// A tag's value in a row of the grid; NaN if that is missing or one of its sentinels.
double good_value(const ScaledTag& tag, std::span<const double> row);

/// The last good value of each measurement, and whether it can still be believed.
/// It has an array for each field, so that a row of thousands of tags stays in the cache.
class HeldRow {
 public:
  explicit HeldRow(const std::vector<ScaledTag>& tags);

  /// Writes the scaled values and their ages, and marks those that are stale.
  void take(std::span<const double> row, std::span<float> scaled, std::span<std::uint32_t> ages, Mask& stale);
  /// Of the last row, scaled, with NaN for those that are stale.
  void sample(std::span<float> scaled) const;
  void report_frozen(Pane& pane) const;
  /// It looks up the tags' columns anew too.
  void forget();

  template <class Archive>
  void serialize(Archive& archive) {
    archive(value_, age_, repeats_);
  }

 private:
  bool frozen(std::size_t j) const { return repeats_[j] > most_repeats_[j]; }
  bool stale(std::size_t j) const { return age_[j] > hold_[j] || frozen(j) || std::isnan(value_[j]); }
  float scaled(std::size_t j) const;

  const std::vector<ScaledTag>& tags_;
  std::vector<std::size_t> with_sentinels_;
  std::vector<std::uint32_t> column_;
  std::vector<double> median_;
  std::vector<double> scale_;
  std::vector<std::uint32_t> hold_;
  std::vector<std::uint32_t> most_repeats_;
  std::vector<double> incoming_;

  /// NaN before the first.
  std::vector<double> value_;
  std::vector<std::uint32_t> age_;
  /// The rows from the value's first coming to its last, without long dropouts. Zeros are not counted.
  std::vector<std::uint32_t> repeats_;
};

}  // namespace millwatch::sensors
