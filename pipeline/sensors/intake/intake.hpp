#pragma once

#include "pipeline/sensors/intake/grid.hpp"
#include "pipeline/sensors/intake/row_screen.hpp"

namespace millwatch::sensors {

/// From messages to screened rows on the grid. The live feed has one, and a file of healthy data another.
class Intake {
 public:
  using Sink = std::function<void(std::int64_t slot, const RowScreen::Screened& row)>;

  Intake(const SensorConfig& config, TagIndex& tags, RowCounts& counts, Sink sink);

  /// Throws Refused, having changed nothing, if the message is unusable.
  void push(const Message& message);
  void flush() { grid_.flush(); }
  const Grid& grid() const { return grid_; }
  const RowScreen& screen() const { return screen_; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(grid_, screen_);
  }

 private:
  TagIndex& tags_;
  RowCounts& counts_;
  RowScreen screen_;
  Grid grid_;
};

}  // namespace millwatch::sensors
