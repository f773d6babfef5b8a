// The pass over all readings that gives each series its history.
#include <algorithm>
#include <cmath>

#include "daemon/files/meters/meter_table.hpp"

namespace millwatch::files {
namespace {

/// Most steps are the same as the one before.
class StepRounder {
 public:
  Duration operator()(Duration step) {
    if (step != raw_) rounded_ = round_step(raw_ = step);
    return rounded_;
  }

 private:
  Duration raw_{};
  Duration rounded_{};
};

void add_to(History& history, const ReadingStore::Row& row, double value, bool zero_is_missing, StepRounder& round) {
  if (history.first_row == TimePoint::max()) {
    history.first_row = row.time;
    history.length = row.length;
  } else if (row.time != history.last_row) {
    history.least_row_step = std::min(history.least_row_step, round(row.time - history.last_row));
  }
  history.last_row = row.time;
  if (std::isnan(value)) return;

  const bool again = row.time == history.last;
  if (history.first == TimePoint::max()) {
    history.first = row.time;
  } else if (!again) {
    const Duration step = round(row.time - history.last);
    history.spacing.add(history.last, step);
    ++history.steps;
    history.jitters = history.jitters || (step != row.time - history.last && step <= kLongestInHours);
  }
  history.last = row.time;
  if (value == 0 && zero_is_missing) return;

  if (history.readings++ == 0) {
    history.first_value = value;
  } else if (again) {
    history.clashes += value != history.last_value ? 1 : 0;
  } else {
    history.rises += value > history.last_value ? 1 : 0;
    history.falls += value < history.last_value ? 1 : 0;
  }
  history.last_value = value;
  history.highest = std::max(history.highest, value);
}

}  // namespace

void MeterTable::take_histories() {
  std::vector<Series>& all = context_.series.all();
  const bool zero_is_missing = context_.options.zero_is_missing;
  StepRounder round;
  context_.store.rewind();
  while (const ReadingStore::Row* row = context_.store.next()) {
    context_.estimates += row->estimate ? 1 : 0;
    for (std::size_t i = 0; i < row->series.size(); ++i) {
      add_to(all[row->series[i]].history, *row, row->values[i], zero_is_missing, round);
    }
  }
  for (Series& series : all) series.history.spacing.finish();
}

}  // namespace millwatch::files
