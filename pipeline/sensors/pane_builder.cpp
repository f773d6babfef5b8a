#include "pipeline/sensors/pane_builder.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "pipeline/core/state.hpp"

namespace millwatch::sensors {
namespace {

constexpr StateFormat kFormat{"pane", 1};
constexpr std::size_t kBlockValues = std::size_t{1} << 17;
constexpr std::uint32_t kOldest = std::uint32_t{1} << 31;
constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

double value_of(const ScaledTag& tag, std::span<const double> row) {
  return tag.column < row.size() ? row[tag.column] : kMissing;
}

/// A baseline from a file is in float64, while the same plant may send float32.
bool same_reading(double a, double b) { return a == b || a == static_cast<float>(b) || static_cast<float>(a) == b; }

}  // namespace

PaneBuilder::PaneBuilder(const SensorConfig& config, const Scaling& scaling, const Services& services)
    : config_(config),
      scaling_(scaling),
      observer_(services.observer),
      birch_(services.kernels.birch(
          {.tags = static_cast<int>(scaling.tags.size()), .budget = config.micro_clusters, .max_rows = config.hop})),
      block_rows_(std::min<std::size_t>(config.hop, kBlockValues / scaling.tags.size())),
      block_memory_(services.kernels.host_memory(block_rows_ * scaling.tags.size() * sizeof(float))),
      block_values_(reinterpret_cast<float*>(block_memory_.get()), block_rows_ * scaling.tags.size()),
      block_ages_(block_values_.size()) {
  restart();
}

void PaneBuilder::add(std::int64_t slot, std::span<const double> row, PaneListener& listener) {
  if (!pane_start_) pane_start_ = slot;
  advance_to(slot, listener);
  scale_row(row);
  watch_flat_tags(row);
  block_times_.push_back(config_.time_of(slot));
  if (block_times_.size() == block_rows_) drain(listener);
  advance_to(slot + 1, listener);
}

void PaneBuilder::advance_to(std::int64_t slot, PaneListener& listener) {
  for (int closed = 0; pane_start_ && slot >= *pane_start_ + config_.hop; ++closed) {
    if (closed <= config_.panes) {
      close_pane(listener);
    } else {
      *pane_start_ = slot - (slot - *pane_start_) % config_.hop;  // the window is empty, and more gap changes nothing
    }
  }
}

void PaneBuilder::scale_row(std::span<const double> row) {
  const std::size_t start = block_times_.size() * held_.size();
  for (std::size_t j = 0; j < held_.size(); ++j) {
    const ScaledTag& tag = scaling_.tags[j];
    if (const double value = value_of(tag, row); !std::isnan(value)) {
      // The offset goes before narrowing, so that a large one costs no precision.
      held_[j] = static_cast<float>(std::clamp((value - tag.median) / tag.scale, -kScaledLimit, kScaledLimit));
      ages_[j] = 0;
    } else {
      ages_[j] = std::min(ages_[j] + 1, kOldest);
      if (ages_[j] > tag.hold || std::isnan(held_[j])) pane_.stale[static_cast<Index>(j)] = true;
    }
    block_values_[start + j] = std::isnan(held_[j]) ? 0 : held_[j];
    block_ages_[start + j] = ages_[j];
  }
}

void PaneBuilder::watch_flat_tags(std::span<const double> row) {
  for (Index j = 0; j < std::ssize(flat_held_); ++j) {
    const ScaledTag& tag = scaling_.flat[j];
    const double value = value_of(tag, row);
    pane_.flat_age[j] = std::isnan(value) ? std::min<double>(pane_.flat_age[j] + 1, kOldest) : 0;
    if (!std::isnan(value)) flat_held_[j] = value;  // without limit: a set point may be sent only when it changes
    if (same_reading(flat_held_[j], tag.median)) continue;
    ++pane_.flat_moved[j];
    pane_.flat_value[j] = flat_held_[j];
  }
}

void PaneBuilder::drain(PaneListener& listener) {
  if (block_times_.empty()) return;
  const std::size_t values = block_times_.size() * held_.size();
  {
    const InStage stage(observer_, "birch");
    birch_->add(block_values_.first(values));
  }
  listener.on_rows({block_times_, block_values_.first(values), std::span(block_ages_).first(values)});
  block_times_.clear();
}

void PaneBuilder::close_pane(PaneListener& listener) {
  drain(listener);
  {
    const InStage stage(observer_, "birch");
    birch_->finish();
    birch_->read(nodes_);
  }
  const Index nodes = std::ssize(nodes_.count);
  const Index tags = std::ssize(held_);
  Clusters& clusters = pane_.clusters;
  clusters.count = Column::Map(nodes_.count.data(), nodes);
  clusters.mean = Table::Map(nodes_.mean.data(), nodes, tags);
  clusters.variance = Table::Map(nodes_.squares.data(), nodes, tags).colwise() / clusters.count;
  *pane_start_ += config_.hop;
  pane_.end = config_.time_of(*pane_start_);
  listener.on_pane(pane_);
  open_pane();
}

void PaneBuilder::open_pane() {
  birch_->reset();
  pane_.stale.setConstant(std::ssize(scaling_.tags), false);
  pane_.flat_moved.setZero(std::ssize(scaling_.flat));
  pane_.flat_value.setZero(std::ssize(scaling_.flat));
}

void PaneBuilder::restart() {
  held_.assign(scaling_.tags.size(), static_cast<float>(kMissing));
  ages_.assign(scaling_.tags.size(), 0);
  flat_held_.clear();
  for (const ScaledTag& tag : scaling_.flat) flat_held_.push_back(tag.median);
  pane_.flat_age.setZero(std::ssize(scaling_.flat));
  block_times_.clear();
  pane_start_.reset();
  open_pane();
}

std::string PaneBuilder::save() {
  return pack(kFormat, held_, flat_held_, ages_, pane_start_, pane_.stale, pane_.flat_moved, pane_.flat_value,
              pane_.flat_age, birch_->save());
}

void PaneBuilder::restore(const std::string& state) {
  BirchState birch;
  unpack(kFormat, state, held_, flat_held_, ages_, pane_start_, pane_.stale, pane_.flat_moved, pane_.flat_value,
         pane_.flat_age, birch);
  birch_->restore(birch);
}

}  // namespace millwatch::sensors
