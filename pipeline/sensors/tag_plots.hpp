#pragma once

#include <map>

#include "pipeline/core/thinned.hpp"
#include "pipeline/sensors/baseline/scaling.hpp"
#include "pipeline/sensors/expectation.hpp"

namespace millwatch::sensors {

/// A tag's earlier zero points or flat values, by the time until which each held.
using EarlierZeros = std::map<TimePoint, double>;

/// Draws some tags against their bands, which rest on the other tags alone. It has its own copy of all that it needs.
struct TagPlots {
  struct Shown {
    Tag tag;
    int column;
  };

  /// Adds a series for each. The view must have its model and its spells.
  void operator()(v1::View& view) const;

  std::vector<Shown> shown;
  Period period;
  Duration interval;
  /// Column 0 is 1 in a suppressed row, and the tags' columns follow.
  Thinned rows;
  std::map<std::string, EarlierZeros> earlier;
  /// Both are empty without a model.
  Scaling scaling;
  std::vector<Normal> states;
};

/// The tag's flat value or else its zero point, which is NaN while it is being measured.
double zero_of(const std::string& tag, const Scaling& scaling, const v1::ModelStatus& model);

}  // namespace millwatch::sensors
