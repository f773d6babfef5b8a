#pragma once

#include "pipeline/sensors/drift/factor_model.hpp"

namespace millwatch::sensors::drift {

/// The rows of every table of measures. The columns are tags.
enum Measure : Index { kResidual, kLevel, kSpread, kMeasures };

/// Sums over the rows of one state, per tag. Those of several panes add up exactly.
struct Evidence {
  Evidence() = default;
  explicit Evidence(Index tags) : rows(Row::Zero(tags)), sums(Table::Zero(kMeasures, tags)) {}
  /// Of one pane's micro-clusters in the state, for each of which `deviation` has a row. Spikes are clipped unless they
  /// fill a tenth of the hop.
  Evidence(const FactorModel& model, const Clusters& clusters, const Indices& members, Deviation deviation,
           const Mask& stale, std::int64_t hop);

  Evidence& operator+=(const Evidence& other);
  /// The mean residual, the mean level, and the logarithm of the residual's variance.
  Table measures() const;

  /// None where the tag was stale.
  Row rows;
  Table sums;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(rows, sums);
  }
};

}  // namespace millwatch::sensors::drift
