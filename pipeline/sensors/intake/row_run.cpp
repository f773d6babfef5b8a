#include "pipeline/sensors/intake/row_run.hpp"

#include <algorithm>
#include <cmath>

namespace millwatch::sensors {

RowRun RowRun::part(std::size_t first, std::size_t count) const {
  RowRun part = *this;
  part.slot_ += static_cast<std::int64_t>(first);
  part.first_row_ += first;
  part.size_ = count;
  return part;
}

void RowRun::places_of(std::span<const std::uint32_t> columns, std::span<int> places) const {
  if (places_ != nullptr) {
    std::ranges::transform(columns, places.begin(), [this](std::uint32_t column) { return place_of(column); });
    return;
  }
  // The same in a form that is vectorised, since a row from the grid pays for it alone.
  std::ranges::transform(columns, places.begin(), [width = static_cast<std::uint32_t>(width_)](std::uint32_t column) {
    return column < width ? static_cast<int>(column) : -1;
  });
}

void RowRun::read(std::size_t row, std::span<const int> places, std::span<double> out) const {
  if (readings_ != nullptr) return readings_->pick_values(first_row_ + row, places, out);
  for (std::size_t j = 0; j < out.size(); ++j) out[j] = places[j] < 0 ? NAN : row_[places[j]];
}

void RowRun::read(std::size_t row, std::size_t first_column, std::span<double> out) const {
  if (readings_ != nullptr) return read(row, {places_ + first_column, out.size()}, out);
  std::copy_n(row_ + first_column, out.size(), out.begin());
}

}  // namespace millwatch::sensors
