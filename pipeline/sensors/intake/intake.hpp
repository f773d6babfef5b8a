#pragma once

#include "pipeline/sensors/intake/grid.hpp"
#include "pipeline/sensors/intake/row_run.hpp"
#include "pipeline/sensors/intake/row_screen.hpp"

namespace millwatch::sensors {

/// From messages to screened rows on the grid. The live feed has one, and a file of healthy data another.
class Intake {
 public:
  using Sink = std::function<void(std::int64_t slot, const RowScreen::Screened& row)>;
  using RunSink = std::function<void(const RowRun& rows)>;

  Intake(const SensorConfig& config, TagIndex& tags, RowCounts& counts, Sink sink);

  /// Throws Refused, having changed nothing, if the message is unusable. If there is a sink for runs, it gets the rows
  /// that neither the grid nor the screen would change, in their turn.
  void push(const Message& message, const RunSink& runs = {});
  void flush() { grid_.flush(); }
  const Grid& grid() const { return grid_; }
  const RowScreen& screen() const { return screen_; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(grid_, screen_);
  }

 private:
  /// Of the rows from `first` on that have a slot each, one after the other.
  std::size_t end_of_run(const Readings& readings, std::size_t first, TimePoint latest) const;

  TagIndex& tags_;
  RowCounts& counts_;
  RowScreen screen_;
  Grid grid_;
};

}  // namespace millwatch::sensors
