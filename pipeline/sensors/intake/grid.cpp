#include "pipeline/sensors/intake/grid.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "pipeline/core/readings.hpp"

namespace millwatch::sensors {
namespace {

/// The slots that must agree on a jump.
constexpr std::size_t kWitnesses = 16;

}  // namespace

void Grid::Slot::write(TimePoint time, std::span<const int> columns, std::span<const double> readings) {
  if (rows == 0 && columns[0] == 0 && is_unbroken(columns)) {
    values.assign(readings.begin(), readings.end());
    first_time = time;
    rows = 1;
    return;
  }
  int last_column = -1;
  for (const int column : columns) last_column = std::max(last_column, column);
  values.resize(std::max<std::size_t>(values.size(), last_column + 1), std::numeric_limits<double>::quiet_NaN());
  if (rows++ == 0) {
    first_time = time;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (columns[i] >= 0) values[columns[i]] = readings[i];
    }
    return;
  }
  times.resize(values.size(), first_time);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const int column = columns[i];
    if (column < 0 || std::isnan(readings[i]) || (time < times[column] && !std::isnan(values[column]))) continue;
    values[column] = readings[i];
    times[column] = time;
  }
}

Grid::Grid(const SensorConfig& config, RowCounts& counts, RowSink sink)
    : config_(config),
      counts_(counts),
      sink_(std::move(sink)),
      horizon_(std::max(config.window(), std::chrono::days{1} / config.interval)),
      open_(config.lateness + 1) {}

void Grid::add(TimePoint time, std::span<const int> columns, std::span<const double> values) {
  const std::int64_t slot = slot_of(time);
  if (!in_reach(slot)) {
    if (!waiting_.contains(slot)) ++slots_opened_;
    waiting_[slot].write(time, columns, values);
    if (waiting_.size() < kWitnesses) return;
    learn_step();
    return accept_jump();
  }
  if (slot < first_open_) return counts_.drop(Reason::kLate);
  if (slot > *newest_) {
    note_step(slot - *newest_);
    drop_waiting();
    advance(slot);
  }
  open_slot(slot).write(time, columns, values);
  ++counts_.processed;
}

void Grid::note_step(std::int64_t slots) {
  if (2 * slots < usual_step_) usual_step_ = (usual_step_ + 1) / 2;  // the feed may have sped up
  ++slots_opened_;
}

void Grid::skip(std::size_t count) {
  close_before(*newest_ + 1);
  for (std::size_t i = 0; i < count; ++i) note_step(1);
  last_filled_ = *newest_ += static_cast<std::int64_t>(count);
  first_open_ = *newest_ + 1;
  counts_.processed += count;
}

void Grid::flush() {
  while (!waiting_.empty() && (!newest_ || waiting_.begin()->first <= *newest_ + horizon_)) accept_jump();
  if (newest_) close_before(*newest_ + 1);
}

void Grid::widen() {
  std::vector<Slot> slots;
  for (std::int64_t slot = first_open_; newest_ >= slot; ++slot) slots.push_back(std::move(open_slot(slot)));
  open_.assign(config_.lateness + 1, {});
  for (std::int64_t i = 0; i < std::ssize(slots); ++i) open_slot(first_open_ + i) = std::move(slots[i]);
}

Grid::Slot& Grid::open_slot(std::int64_t slot) { return open_[ring_place(slot, static_cast<int>(open_.size()))]; }

void Grid::advance(std::int64_t slot) {
  if (newest_) {
    close_before(slot - config_.lateness);
  } else {
    first_open_ = slot - config_.lateness;
  }
  newest_ = slot;
}

void Grid::close_before(std::int64_t slot) {
  for (; first_open_ < slot; ++first_open_) {
    Slot& row = open_slot(first_open_);
    if (row.rows > 0) last_filled_ = first_open_;
    if (last_filled_ && first_open_ - *last_filled_ <= config_.stale_after) {
      sink_(first_open_, row.values);
      row.values.clear();
      row.times.clear();
      row.rows = 0;
    } else if (first_open_ > *newest_) {
      first_open_ = slot - 1;  // the rest of the gap is empty too
    }
  }
}

/// A stray early time at the very start would otherwise begin the baseline.
void Grid::drop_early_strays() {
  const std::int64_t median = std::next(waiting_.begin(), (std::ssize(waiting_) - 1) / 2)->first;
  while (waiting_.begin()->first < median - horizon_) {
    counts_.drop(Reason::kLate, waiting_.begin()->second.rows);
    waiting_.erase(waiting_.begin());
  }
}

void Grid::learn_step() {
  std::vector<std::int64_t> steps;
  for (auto next = std::next(waiting_.begin()); next != waiting_.end(); ++next) {
    steps.push_back(next->first - std::prev(next)->first);
  }
  std::ranges::sort(steps);
  usual_step_ = std::min(steps[steps.size() / 2], config_.window());
}

void Grid::accept_jump() {
  if (!newest_) drop_early_strays();
  do {
    auto node = waiting_.extract(waiting_.begin());
    advance(node.key());
    counts_.processed += node.mapped().rows;
    open_slot(node.key()) = std::move(node.mapped());
  } while (!waiting_.empty() && in_reach(waiting_.begin()->first));
}

void Grid::drop_waiting() {
  for (const auto& [slot, row] : waiting_) counts_.drop(Reason::kFuture, row.rows);
  waiting_.clear();
}

}  // namespace millwatch::sensors
