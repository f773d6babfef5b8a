#pragma once

#include <memory>
#include <optional>

#include "pipeline/core/host_buffer.hpp"
#include "pipeline/core/pipeline.hpp"
#include "pipeline/sensors/baseline/scaling.hpp"
#include "pipeline/sensors/birch.hpp"
#include "pipeline/sensors/block_builder.hpp"

namespace millwatch::sensors {

/// Holds and scales the grid's rows, and summarises each hop of them with BIRCH as they come.
/// Panes start at the first row. Memory: one block of rows and the node pool, however long the hop.
class PaneBuilder {
 public:
  PaneBuilder(const SensorConfig& config, const Scaling& scaling, const Services& services);

  void add(const RowRun& rows, PaneListener& listener);
  /// One at a time.
  void add_suppressed(const RowRun& row, PaneListener& listener);
  /// Ends the panes that lie wholly before the slot. The first call starts them.
  void advance_to(std::int64_t slot, PaneListener& listener);
  /// Passes on the rows that are still in the block.
  void drain(PaneListener& listener);
  /// Forgets the time, the held values and the open pane.
  void restart();
  /// Forgets that a flat tag was off its value, and returns the one that it has now.
  double rezero_flat(Index tag);

  /// The slot after the open pane.
  std::optional<std::int64_t> end() const {
    return pane_start_ ? std::optional(*pane_start_ + config_.hop) : std::nullopt;
  }

  /// Drain first.
  std::string save();
  void restore(const std::string& state);

 private:
  void make_room(std::size_t rows);
  void take(const RowRun& rows);
  void watch_flat_tags(const RowRun& rows, std::size_t first);
  void open_pane();
  void close_pane(PaneListener& listener);

  const SensorConfig& config_;
  const Scaling& scaling_;
  const Services& services_;
  std::unique_ptr<Birch> birch_;

  HostBuffer<float> block_memory_{services_.kernels};
  BlockBuilder block_{config_, scaling_.tags.size()};

  /// The rows from one sample to the next.
  std::int64_t sample_step_;
  HeldRow held_;
  std::vector<double> flat_held_;
  std::optional<std::int64_t> pane_start_;
  Pane pane_;
  MicroClusters nodes_;
};

}  // namespace millwatch::sensors
