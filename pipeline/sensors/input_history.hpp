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

  /// The scaling, if there is one yet, tells the sentinels.
  void add(TimePoint time, const RowScreen::Screened& row, const Scaling* scaling);
  /// The tag's zero point holds for the rows from this time on.
  void note_rezero(TimePoint time, const std::string& tag) { rezeroed_[tag] = time; }

  /// Adds a series for each name that is a tag. Their bands rest on the other tags alone, by the model of this stage
  /// or else of any. The view must have its model.
  void describe(const std::vector<std::string>& names, const Period& period, const Monitor* monitor,
                std::string_view stage, v1::View& view) const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(rows_, rezeroed_);
  }

 private:
  /// A column for each measurement, with gaps held as the monitor holds them.
  Table scaled(const Thinned::Buckets& buckets, const Scaling& scaling, const v1::ModelStatus& model) const;
  double zero_point(const std::string& tag, TimePoint time, const v1::ModelStatus& model) const;

  Duration interval_;
  const TagIndex& tags_;
  std::size_t bytes_;
  std::size_t most_buckets_;
  /// Column 0 is 1 in a suppressed row, and the tags' columns follow.
  Thinned rows_;
  std::map<std::string, TimePoint> rezeroed_;
  std::vector<double> row_;
};

}  // namespace millwatch::sensors
