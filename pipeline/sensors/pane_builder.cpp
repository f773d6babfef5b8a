#include "pipeline/sensors/pane_builder.hpp"

#include <algorithm>
#include <cmath>

#include "pipeline/core/state.hpp"

namespace millwatch::sensors {
namespace {

constexpr StateFormat kFormat{"pane", 1};
constexpr std::size_t kBlockValues = std::size_t{1} << 17;
constexpr std::int64_t kMostWindowSamples = 288;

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
      block_ages_(block_values_.size()),
      sample_step_((config.window() - 1) / kMostWindowSamples + 1),
      held_(scaling.tags) {
  restart();
}

void PaneBuilder::add(std::int64_t slot, std::span<const double> row, PaneListener& listener) {
  advance_to(slot, listener);
  const std::size_t tags = scaling_.tags.size();
  const std::size_t start = block_times_.size() * tags;
  held_.take(row, block_values_.subspan(start, tags), std::span(block_ages_).subspan(start, tags), pane_.stale);
  if (const std::int64_t place = slot - *pane_start_; place % sample_step_ == 0) {
    held_.sample({&pane_.samples(place / sample_step_, 0), tags});
  }
  watch_flat_tags(row);
  block_times_.push_back(config_.time_of(slot));
  if (block_times_.size() == block_rows_) drain(listener);
  advance_to(slot + 1, listener);
}

void PaneBuilder::add_suppressed(std::int64_t slot, std::span<const double> row, PaneListener& listener) {
  advance_to(slot, listener);
  ++pane_.suppressed;
  // A set point that changes now may never be sent again.
  for (std::size_t j = 0; j < flat_held_.size(); ++j) {
    if (const double value = good_value(scaling_.flat[j], row); !std::isnan(value)) flat_held_[j] = value;
  }
  advance_to(slot + 1, listener);
}

void PaneBuilder::advance_to(std::int64_t slot, PaneListener& listener) {
  if (!pane_start_) pane_start_ = slot;
  for (int closed = 0; slot >= *pane_start_ + config_.hop; ++closed) {
    if (closed <= config_.panes) {
      close_pane(listener);
    } else {
      *pane_start_ = slot - (slot - *pane_start_) % config_.hop;  // the window is empty, and more gap changes nothing
    }
  }
}

void PaneBuilder::watch_flat_tags(std::span<const double> row) {
  for (Index j = 0; j < std::ssize(flat_held_); ++j) {
    const ScaledTag& tag = scaling_.flat[j];
    const double value = good_value(tag, row);
    pane_.flat_age[j] = std::isnan(value) ? std::min<double>(pane_.flat_age[j] + 1, UINT32_MAX) : 0;
    if (!std::isnan(value)) flat_held_[j] = value;  // without limit: a set point may be sent only when it changes
    if (same_reading(flat_held_[j], tag.median)) continue;
    ++pane_.flat_moved[j];
    pane_.flat_value[j] = flat_held_[j];
  }
}

void PaneBuilder::drain(PaneListener& listener) {
  if (block_times_.empty()) return;
  const std::size_t values = block_times_.size() * scaling_.tags.size();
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
  const Index tags = std::ssize(scaling_.tags);
  Clusters& clusters = pane_.clusters;
  clusters.count = Column::Map(nodes_.count.data(), nodes);
  clusters.mean = Table::Map(nodes_.mean.data(), nodes, tags);
  clusters.variance = Table::Map(nodes_.squares.data(), nodes, tags).colwise() / clusters.count;
  held_.report_frozen(pane_);
  *pane_start_ += config_.hop;
  pane_.end = config_.time_of(*pane_start_);
  listener.on_pane(pane_);
  open_pane();
}

void PaneBuilder::open_pane() {
  birch_->reset();
  pane_.stale.setConstant(std::ssize(scaling_.tags), false);
  pane_.samples.setConstant((config_.hop - 1) / sample_step_ + 1, std::ssize(scaling_.tags), NAN);
  pane_.suppressed = 0;
  pane_.flat_moved.setZero(std::ssize(scaling_.flat));
  pane_.flat_value.setZero(std::ssize(scaling_.flat));
}

void PaneBuilder::restart() {
  held_.forget();
  flat_held_.clear();
  for (const ScaledTag& tag : scaling_.flat) flat_held_.push_back(tag.median);
  pane_.flat_age.setZero(std::ssize(scaling_.flat));
  block_times_.clear();
  pane_start_.reset();
  open_pane();
}

double PaneBuilder::rezero_flat(Index tag) {
  pane_.flat_moved[tag] = 0;
  return flat_held_[tag];
}

std::string PaneBuilder::save() {
  return pack(kFormat, held_, flat_held_, pane_start_, pane_.stale, pane_.samples, pane_.suppressed, pane_.flat_moved,
              pane_.flat_value, pane_.flat_age, birch_->save());
}

void PaneBuilder::restore(const std::string& state) {
  BirchState birch;
  unpack(kFormat, state, held_, flat_held_, pane_start_, pane_.stale, pane_.samples, pane_.suppressed, pane_.flat_moved,
         pane_.flat_value, pane_.flat_age, birch);
  birch_->restore(birch);
}

}  // namespace millwatch::sensors
