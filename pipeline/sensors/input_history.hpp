#pragma once

#include "pipeline/sensors/intake/row_run.hpp"
#include "pipeline/sensors/monitor.hpp"
#include "pipeline/sensors/tag_plots.hpp"

namespace millwatch::sensors {

/// The thinned rows of a stream, within `input_history`. It outlasts the models.
class InputHistory {
 public:
  /// The tags must outlive it.
  InputHistory(const Settings& settings, const SensorConfig& config, const TagIndex& tags, const Services& services);

  /// The monitor, if there is one yet, tells the sentinels.
  void add(const RowRun& rows, bool suppressed, const Monitor* monitor);
  /// The rows before this time keep the zero point, or the flat value, that the tag had.
  void note_rezero(TimePoint time, const std::string& tag, double before);
  /// A new model has no zero points.
  void forget_rezeros() { earlier_.clear(); }

  /// Of each name that is a tag, by the model of this stage or else of any.
  TagPlots plots(const std::vector<std::string>& names, const Period& period, const Monitor* monitor,
                 std::string_view stage) const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(rows_, earlier_);
  }

 private:
  const SensorConfig& config_;
  const Crew& crew_;
  const TagIndex& tags_;
  std::size_t bytes_;
  std::size_t most_buckets_;
  /// As TagPlots has them.
  Thinned rows_;
  std::map<std::string, EarlierZeros> earlier_;
};

}  // namespace millwatch::sensors
