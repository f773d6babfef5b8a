#include "pipeline/sensors/input_history.hpp"

#include <algorithm>

namespace millwatch::sensors {
namespace {

constexpr std::size_t kMostRezeros = 100;
/// For each tier. A report is made from long messages, which must not thin an alarm's rows before it is looked at.
constexpr std::size_t kMostBuckets = 1024;
constexpr std::size_t kMostBucketsInReport = 16384;

}  // namespace

InputHistory::InputHistory(const Settings& settings, const SensorConfig& config, const TagIndex& tags, Recall recall)
    : interval_(config.interval),
      tags_(tags),
      bytes_(recall == Recall::kNone ? 0 : settings.integer(kInputHistory)),
      most_buckets_(recall == Recall::kReport ? kMostBucketsInReport : kMostBuckets) {}

void InputHistory::add(TimePoint time, const RowScreen::Screened& row, const Monitor* monitor) {
  const std::size_t most = std::min(bytes_ / (Thinned::kBytesPerColumn * (row.values.size() + 1)), most_buckets_);
  if (most < Thinned::kFactor) {
    if (!rows_.empty()) rows_ = {};
    return;
  }
  row_.assign(1, row.suppressed ? 1 : 0);
  row_.insert(row_.end(), row.values.begin(), row.values.end());
  if (monitor != nullptr) {
    for (const ScaledTag* tag : monitor->with_sentinels()) {
      if (tag->column < row.values.size()) row_[tag->column + 1] = good_value(*tag, row.values);
    }
  }
  rows_.add(time, row_, most);
}

void InputHistory::note_rezero(TimePoint time, const std::string& tag, double before) {
  EarlierZeros& earlier = earlier_[tag];
  earlier.emplace(time, before);
  if (earlier.size() > kMostRezeros) earlier.erase(earlier.begin());
}

TagPlots InputHistory::plots(const std::vector<std::string>& names, const Period& period, const Monitor* monitor,
                             std::string_view stage) const {
  TagPlots plots{.period = period, .interval = interval_, .rows = rows_, .earlier = earlier_};
  for (const std::string& name : names) {
    if (const int column = tags_.column_of(name); column >= 0) plots.shown.push_back({tags_.tags()[column], column});
  }
  if (monitor != nullptr) {
    plots.scaling = monitor->scaling();
    plots.states = monitor->normals(stage);
  }
  return plots;
}

}  // namespace millwatch::sensors
