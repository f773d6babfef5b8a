#include "pipeline/sensors/pane_builder.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "pipeline/core/state.hpp"

namespace millwatch::sensors {
namespace {

constexpr StateFormat kFormat{"pane", 1};
/// A block grows from the one to the other if the rows come in long runs, which spreads the cost of each launch.
constexpr std::size_t kLeastBlockValues = std::size_t{1} << 17;
constexpr std::size_t kMostBlockValues = std::size_t{1} << 21;
constexpr std::int64_t kMostWindowSamples = 288;

}  // namespace

PaneBuilder::PaneBuilder(const SensorConfig& config, const Scaling& scaling, const Services& services)
    : config_(config),
      scaling_(scaling),
      services_(services),
      birch_(services.kernels.birch(
          {.tags = static_cast<int>(scaling.tags.size()), .budget = config.micro_clusters, .max_rows = config.hop})),
      sample_step_((config.window() - 1) / kMostWindowSamples + 1),
      held_(scaling.tags) {
  make_room(kLeastBlockValues / scaling.tags.size());
  restart();
}

void PaneBuilder::make_room(std::size_t rows) {
  block_.use(block_memory_.take(std::min<std::size_t>(rows, config_.hop) * scaling_.tags.size()));
}

void PaneBuilder::add(const RowRun& rows, PaneListener& listener) {
  const std::size_t wanted = std::min(
      {std::bit_ceil(rows.size()), kMostBlockValues / scaling_.tags.size(), static_cast<std::size_t>(config_.hop)});
  if (wanted > block_.capacity()) {
    drain(listener);
    make_room(wanted);
  }
  advance_to(rows.slot(), listener);
  for (std::size_t done = 0; done < rows.size();) {
    const auto left_in_pane = static_cast<std::size_t>(*pane_start_ + config_.hop - rows.slot()) - done;
    const RowRun part = rows.part(done, std::min({rows.size() - done, left_in_pane, block_.room()}));
    take(part);
    if (block_.room() == 0) drain(listener);
    advance_to(part.slot() + std::ssize(part), listener);
    done += part.size();
  }
}

/// They fit the block and the pane.
void PaneBuilder::take(const RowRun& rows) {
  const auto sample = [this](std::int64_t slot) {
    const std::int64_t place = slot - *pane_start_;
    return place % sample_step_ == 0 ? &pane_.samples(place / sample_step_, 0) : nullptr;
  };
  block_.add(held_, rows, {.stale = pane_.stale, .sample = sample}, services_.crew);
  services_.crew.share(parts_of(flat_held_.size()), rows.size() * flat_held_.size(),
                       [&](std::size_t part) { watch_flat_tags(rows, part * kPartColumns); });
}

void PaneBuilder::add_suppressed(const RowRun& row, PaneListener& listener) {
  advance_to(row.slot(), listener);
  ++pane_.suppressed;
  // A set point that changes now may never be sent again.
  for (std::size_t j = 0; j < flat_held_.size(); ++j) {
    double value = NAN;
    row.read(0, std::array{row.place_of(scaling_.flat[j].column)}, {&value, 1});
    if (!std::isnan(good_value(scaling_.flat[j], value))) flat_held_[j] = value;
  }
  advance_to(row.slot() + 1, listener);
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

void PaneBuilder::watch_flat_tags(const RowRun& rows, std::size_t first) {
  const std::size_t count = std::min(kPartColumns, flat_held_.size() - first);
  std::array<int, kPartColumns> places;
  std::array<double, kPartColumns> values;
  for (std::size_t k = 0; k < count; ++k) places[k] = rows.place_of(scaling_.flat[first + k].column);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows.read(i, std::span(places).first(count), std::span(values).first(count));
    for (std::size_t k = 0; k < count; ++k) {
      const auto j = static_cast<Index>(first + k);
      const ScaledTag& tag = scaling_.flat[j];
      const double value = good_value(tag, values[k]);
      pane_.flat_age[j] = std::isnan(value) ? std::min<double>(pane_.flat_age[j] + 1, UINT32_MAX) : 0;
      if (!std::isnan(value)) flat_held_[j] = value;  // without limit: a set point may be sent only when it changes
      if (same_reading(flat_held_[j], tag.median)) continue;
      ++pane_.flat_moved[j];
      pane_.flat_value[j] = flat_held_[j];
    }
  }
}

void PaneBuilder::drain(PaneListener& listener) {
  if (block_.empty()) return;
  const RowBlock rows = block_.block();
  {
    const InStage stage(services_.observer, "birch");
    birch_->add(rows.values);
  }
  listener.on_rows(rows);
  block_.clear();
}

void PaneBuilder::close_pane(PaneListener& listener) {
  drain(listener);
  {
    const InStage stage(services_.observer, "birch");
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
  block_.clear();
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
