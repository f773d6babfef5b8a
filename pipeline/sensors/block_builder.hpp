#pragma once

#include <algorithm>
#include <utility>

#include "pipeline/sensors/held_row.hpp"
#include "pipeline/sensors/sensor_settings.hpp"

namespace millwatch::sensors {

/// Gathers scaled rows into a RowBlock, whose values lie in the caller's memory.
class BlockBuilder {
 public:
  BlockBuilder(const SensorConfig& config, std::size_t tags) : config_(config), tags_(tags) {}

  /// While it is empty. It must last until the next call.
  void use(std::span<float> memory) {
    values_ = memory;
    ages_.resize(memory.size());
  }

  bool empty() const { return times_.empty(); }
  /// In rows.
  std::size_t capacity() const { return values_.size() / tags_; }
  std::size_t room() const { return capacity() - times_.size(); }

  /// It fills in the values and the ages of `out`.
  void add(HeldRow& held, const RowRun& rows, HeldRow::Output out, const Crew& crew = kAlone) {
    out.values = values_.subspan(used());
    out.ages = std::span(ages_).subspan(used());
    oldest_ |= held.take(rows, out, crew);
    for (std::int64_t i = 0; i < std::ssize(rows); ++i) times_.push_back(config_.time_of(rows.slot() + i));
  }

  RowBlock block() const { return {times_, values_.first(used()), std::span(ages_).first(used()), oldest_}; }

  void clear() {
    if (std::exchange(oldest_, 0) != 0) std::fill_n(ages_.begin(), used(), 0);
    times_.clear();
  }

 private:
  std::size_t used() const { return times_.size() * tags_; }

  const SensorConfig& config_;
  std::size_t tags_;
  std::span<float> values_;
  std::vector<std::uint32_t> ages_;
  std::uint32_t oldest_ = 0;
  std::vector<TimePoint> times_;
};

}  // namespace millwatch::sensors
