#pragma once

#include <map>
#include <ranges>

#include "pipeline/sensors/faults/tracker.hpp"

namespace millwatch::sensors::faults {

/// The zero points of replaced transmitters. A tag is left out of the score for a window, while its offset is measured
/// as its mean distance from what the other tags make of it; then that is taken off its values.
class Offsets {
 public:
  explicit Offsets(std::int64_t window) : window_(window) {}

  void begin(Index tag) { points_[tag] = {}; }
  bool empty() const { return points_.empty(); }
  Indices tags() const {
    const auto keys = std::views::keys(points_);
    return {keys.begin(), keys.end()};
  }
  /// So many rows can be corrected at a time, as no offset will become known before the last of them.
  std::size_t rows_at_a_time() const;
  /// Keeps the values of the tags that it leaves out.
  void correct(std::span<float> rows, std::size_t tags);
  /// The gauge is turned to that one of those rows.
  void measure(std::size_t row, const Scored& scored, Gauge& gauge);

  template <class Archive>
  void serialize(Archive& archive) {
    archive(points_);
  }

 private:
  struct Point {
    /// Scaled.
    double sum = 0;
    std::int64_t rows = 0;
    std::vector<float> values;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(sum, rows);
    }
  };

  std::int64_t window_;
  std::map<Index, Point> points_;
};

}  // namespace millwatch::sensors::faults
