#include "pipeline/sensors/input_history.hpp"

#include <algorithm>

namespace millwatch::sensors {
namespace {

constexpr std::size_t kMostRezeros = 100;
/// For each tier. A report is made from long messages, which must not thin an alarm's rows before it is looked at.
constexpr std::size_t kMostBuckets = 1024;
constexpr std::size_t kMostBucketsInReport = 16384;

}  // namespace

InputHistory::InputHistory(const Settings& settings, const SensorConfig& config, const TagIndex& tags,
                           const Services& services)
    : config_(config),
      crew_(services.crew),
      tags_(tags),
      bytes_(services.recall == Recall::kNone ? 0 : settings.integer(kInputHistory)),
      most_buckets_(services.recall == Recall::kReport ? kMostBucketsInReport : kMostBuckets) {}

void InputHistory::add(const RowRun& rows, bool suppressed, const Monitor* monitor) {
  const std::size_t width = rows.width() + 1;
  const std::size_t most = std::min(bytes_ / (Thinned::kBytesPerColumn * width), most_buckets_);
  if (most < Thinned::kFactor) {
    if (!rows_.empty()) rows_ = {};
    return;
  }
  const auto read = [&](std::size_t row, std::size_t first, std::span<double> out) {
    if (first == 0) out[0] = suppressed ? 1 : 0;
    const std::span values = out.subspan(first == 0 ? 1 : 0);
    const std::size_t column = first == 0 ? 0 : first - 1;
    rows.read(row, column, values);
    if (monitor == nullptr) return;
    for (const ScaledTag* tag : monitor->with_sentinels()) {
      if (const std::size_t j = tag->column - column; j < values.size()) values[j] = good_value(*tag, values[j]);
    }
  };
  rows_.add({config_.time_of(rows.slot()), config_.interval, rows.size(), width, std::cref(read)}, most, crew_);
}

void InputHistory::note_rezero(TimePoint time, const std::string& tag, double before) {
  EarlierZeros& earlier = earlier_[tag];
  earlier.emplace(time, before);
  if (earlier.size() > kMostRezeros) earlier.erase(earlier.begin());
}

TagPlots InputHistory::plots(const std::vector<std::string>& names, const Period& period, const Monitor* monitor,
                             std::string_view stage) const {
  TagPlots plots{.period = period, .interval = config_.interval, .rows = rows_, .earlier = earlier_};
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
