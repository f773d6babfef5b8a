#pragma once

#include "pipeline/sensors/pane_builder.hpp"
#include "pipeline/sensors/stage.hpp"

namespace millwatch::sensors {

/// Everything that a stream learns from one baseline, and runs on the rows after it: scaling, panes and stages.
class Monitor final : private PaneListener {
 public:
  Monitor(const Settings& settings, const SensorConfig& config, Scaling scaling, const Services& services,
          Results& results);

  /// Learns from the panes before the slot `end`, and is then ready for the rows from there on.
  /// It publishes nothing, so it can run as a job beside an older monitor. Throws InputError.
  v1::Baseline fit(const BaselineRows& rows, std::int64_t end);

  void add(std::int64_t slot, std::span<const double> row) { panes_.add(slot, row, *this); }
  void add_suppressed(std::int64_t slot, std::span<const double> row) { panes_.add_suppressed(slot, row, *this); }
  /// Call it after each message, so that no row waits to be scored.
  void drain() { panes_.drain(*this); }
  /// The next row does not follow on from the baseline.
  void restart() { panes_.restart(); }

  const Scaling& scaling() const { return scaling_; }
  std::string save();
  void restore(const std::string& state);

 private:
  void on_rows(const RowBlock& rows) override;
  void on_pane(const Pane& pane) override;

  const SensorConfig& config_;
  Scaling scaling_;
  StageObserver& observer_;
  PaneBuilder panes_;
  std::vector<std::pair<std::string_view, std::unique_ptr<Stage>>> stages_;
};

}  // namespace millwatch::sensors
