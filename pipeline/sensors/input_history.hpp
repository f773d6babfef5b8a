#pragma once

#include <map>

#include "pipeline/core/thinned.hpp"
#include "pipeline/sensors/intake/row_screen.hpp"
#include "pipeline/sensors/monitor.hpp"

namespace millwatch::sensors {

/// The thinned rows of a stream, within `input_history`, and what a model makes of them. It outlasts the models.
class InputHistory {
 public:
  /// The tags must outlive it.
  InputHistory(const Settings& settings, const SensorConfig& config, const TagIndex& tags, Recall recall);

  /// The monitor, if there is one yet, tells the sentinels.
  void add(TimePoint time, const RowScreen::Screened& row, const Monitor* monitor);
  /// The rows before this time keep the zero point, or the flat value, that the tag had in that model.
  void note_rezero(TimePoint time, const std::string& tag, const Scaling& before, const v1::ModelStatus& model);
  /// A new model has no zero points.
  void forget_rezeros() { earlier_.clear(); }

  /// Adds a series for each name that is a tag. Their bands rest on the other tags alone, by the model of this stage
  /// or else of any. The view must have its model and its spells.
  void describe(const std::vector<std::string>& names, const Period& period, const Monitor* monitor,
                std::string_view stage, v1::View& view) const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(rows_, earlier_);
  }

 private:
  /// A column for each measurement, with gaps held as the monitor holds them.
  Table scaled(const Thinned::Buckets& buckets, const Scaling& scaling, const v1::ModelStatus& model) const;
  /// The tag's zero point or flat value at that time.
  double as_of(TimePoint time, const std::string& tag, double present) const;

  Duration interval_;
  const TagIndex& tags_;
  std::size_t bytes_;
  std::size_t most_buckets_;
  /// Column 0 is 1 in a suppressed row, and the tags' columns follow.
  Thinned rows_;
  /// By tag, and by the time until which each held.
  std::map<std::string, std::map<TimePoint, double>> earlier_;
  std::vector<double> row_;
};

}  // namespace millwatch::sensors
