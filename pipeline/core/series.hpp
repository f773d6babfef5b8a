#pragma once

#include "millwatch/v1/views.pb.h"
#include "pipeline/core/thinned.hpp"

namespace millwatch {

/// Buckets made ready for a plot: a few hundred at most, with an empty one in each outage.
class Plotted {
 public:
  using Values = google::protobuf::RepeatedField<double>;

  /// `step` is the usual time from one row to the next.
  Plotted(const Thinned::Buckets& buckets, Duration step);

  /// The times, and a column's mean and extremes.
  void describe(std::size_t column, v1::Series& out) const;
  void extremes(std::size_t column, Values& low, Values& high) const;
  /// Leaves `out` empty if the column has no value.
  void means(std::size_t column, Values& out) const;

 private:
  std::vector<Bucket> points_;
};

/// To the millisecond, as a Series has them.
double plot_time(TimePoint time);

}  // namespace millwatch
