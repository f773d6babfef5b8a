#include "daemon/files/meters/reading_store.hpp"

#include <array>
#include <bit>

namespace millwatch::files {
namespace {

/// Each has a buffer and a temporary file. Further sets of columns are stored as single readings.
constexpr std::size_t kMostLanes = 8;

/// A single reading is stored as this and its value.
struct Label {
  std::uint32_t series : 31;
  std::uint32_t estimate : 1;
  std::uint32_t seconds;
};

}  // namespace

void ReadingStore::add(const Reading& reading) {
  if (lanes_.empty() || !lanes_.back().columns.empty()) lanes_.push_back({{}, RowSorter(2)});
  const auto seconds = static_cast<std::uint32_t>(reading.length / std::chrono::seconds{1});
  const Label label{reading.series, reading.estimate ? 1U : 0U, seconds};
  lanes_.back().sorter.add(reading.time, std::array{std::bit_cast<double>(label), reading.value});
}

void ReadingStore::set_columns(std::vector<std::uint32_t> series) {
  columns_ = std::move(series);
  const bool same = !lanes_.empty() && lanes_.back().columns == columns_;
  in_lane_ = same || lanes_.size() < kMostLanes;
  if (in_lane_ && !same) lanes_.push_back({columns_, RowSorter(columns_.size())});
}

void ReadingStore::add_row(TimePoint time, std::span<const double> values) {
  if (in_lane_) return lanes_.back().sorter.add(time, values);
  for (std::size_t i = 0; i < values.size(); ++i) add({time, columns_[i], values[i]});
}

std::span<const std::uint32_t> ReadingStore::common_columns() const {
  return lanes_.size() == 1 ? lanes_[0].columns : std::span<const std::uint32_t>();
}

void ReadingStore::rewind() {
  taken_ = nullptr;
  for (Lane& lane : lanes_) {
    lane.sorter.rewind();
    lane.head = lane.sorter.next();
  }
}

const ReadingStore::Row* ReadingStore::next() {
  if (taken_ != nullptr) taken_->head = taken_->sorter.next();
  taken_ = nullptr;
  for (Lane& lane : lanes_) {
    if (lane.head && (taken_ == nullptr || lane.head->time < taken_->head->time)) taken_ = &lane;
  }
  if (taken_ == nullptr) return nullptr;
  const auto [time, values] = *taken_->head;
  if (taken_->columns.empty()) {
    const auto label = std::bit_cast<Label>(values[0]);
    single_ = label.series;
    row_ = {time, {&single_, 1}, values.subspan(1), std::chrono::seconds{label.seconds}, label.estimate != 0};
  } else {
    row_ = {time, taken_->columns, values};
  }
  return &row_;
}

}  // namespace millwatch::files
