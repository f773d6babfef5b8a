#pragma once

#include "pipeline/core/backend.hpp"
#include "pipeline/sensors/faults/ellipsoid.hpp"

namespace millwatch::sensors::faults {

/// Measures rows with gaps against several models.
class Gauge {
 public:
  explicit Gauge(Kernels& kernels) : projector_(kernels.projector()) {}

  /// They must last until the next call.
  void load(std::vector<const Ellipsoid*> models);
  const Ellipsoid& model(Index m) const { return *models_[m]; }

  /// Starts on these rows, which must last until the next call.
  void project(std::span<const float> rows);
  /// Moves to one of them. The rest is about that row.
  void turn_to(std::size_t row);
  std::span<const float> row() const { return row_; }
  const Indices& missing() const { return missing_; }
  /// It lasts until the next call.
  const Projection& projection(Index m);
  double score(Index m);
  /// Whether each model that is asked about costs a pass over its axes.
  bool is_lazy() const { return projector_->is_lazy(); }
  const Completion& completion(Index m);
  Examined examine(Index m) { return {model(m), row_, missing_, completion(m)}; }

 private:
  using Floats = Eigen::Array<float, 1, Eigen::Dynamic>;

  std::unique_ptr<Projector> projector_;
  std::vector<const Ellipsoid*> models_;
  std::vector<Floats> precisions_;
  /// Of each model in a row's results, and then their end.
  std::vector<std::size_t> starts_;
  std::span<const float> rows_;

  std::span<const float> row_;
  std::size_t place_ = 0;
  Indices missing_;
  Indices scratch_;
  /// For `missing_`, which seldom changes.
  std::vector<std::optional<Completion>> completions_;
  std::vector<Projection> projections_;
};

}  // namespace millwatch::sensors::faults
