#pragma once

#include "pipeline/sensors/gaps.hpp"
#include "pipeline/sensors/stage.hpp"

namespace millwatch::sensors {

/// The rows again as the stages get them live, held and scaled, in blocks.
void replay_scaled(const BaselineRows& rows, const std::vector<ScaledTag>& tags, const SensorConfig& config,
                   const std::function<void(const RowBlock&)>& listener);

/// None with a tag that comes in nearly every row: beside fresh ones, its held value would break their relations.
/// With a slow one, that is a part of what is learned.
Patience patience_with_slow_tags(const StageContext& context, const BaselineRows& rows);

/// Scaled rows at even steps through the baseline, as many as a fit can afford.
struct RowSample {
  RowSample(const StageContext& context, const BaselineRows& rows, const Patience& patience, Index most);

  std::vector<TimePoint> times;
  /// With gaps.
  Samples values;
  /// The row that came before each. The first has itself.
  Samples before;
};

}  // namespace millwatch::sensors
