#include "pipeline/sensors/faults/offsets.hpp"

#include <utility>

namespace millwatch::sensors::faults {

std::size_t Offsets::rows_at_a_time() const {
  std::size_t rows = SIZE_MAX;
  for (const auto& [tag, point] : points_) {
    if (point.rows < window_) rows = std::min<std::size_t>(rows, window_ - point.rows);
  }
  return rows;
}

void Offsets::correct(std::span<float> rows, std::size_t tags) {
  for (auto& [tag, point] : points_) {
    point.values.clear();
    for (std::size_t i = tag; i < rows.size(); i += tags) {
      if (point.rows < window_) {
        point.values.push_back(std::exchange(rows[i], NAN));
      } else {
        rows[i] -= static_cast<float>(point.sum / static_cast<double>(point.rows));
      }
    }
  }
}

void Offsets::measure(std::size_t row, const Scored& scored, Gauge& gauge) {
  for (auto& [tag, point] : points_) {
    if (point.values.empty() || std::isnan(point.values[row])) continue;
    const Ellipsoid& model = gauge.model(scored.model);
    point.sum += point.values[row] - (model.centre[tag] + gauge.examine(scored.model).z[tag] / model.unit[tag]);
    ++point.rows;
  }
}

}  // namespace millwatch::sensors::faults
