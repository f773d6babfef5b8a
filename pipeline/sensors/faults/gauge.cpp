#include "pipeline/sensors/faults/gauge.hpp"

#include "pipeline/sensors/gaps.hpp"

namespace millwatch::sensors::faults {

void Gauge::load(std::vector<const Ellipsoid*> models) {
  models_ = std::move(models);
  std::vector<Basis> bases;
  starts_ = {0};
  for (const Ellipsoid* model : models_) starts_.push_back(starts_.back() + bases.emplace_back(model->basis()).size() + 1);
  projector_->load(bases);
  completions_.assign(models_.size(), std::nullopt);
  projections_.resize(models_.size());
}

void Gauge::project(std::span<const float> rows) {
  rows_ = rows;
  results_ = projector_->project(rows);
}

void Gauge::turn_to(std::size_t row) {
  const std::size_t tags = model(0).tags();
  row_ = rows_.subspan(row * tags, tags);
  result_ = &results_[row * starts_.back()];
  find_gaps(row_, scratch_);
  if (scratch_ == missing_) return;
  missing_.swap(scratch_);
  completions_.assign(models_.size(), std::nullopt);
}

const Projection& Gauge::projection(Index m) {
  const Index axes = model(m).axes.cols();
  const float* result = result_ + starts_[m];
  Projection& projection = projections_[m];
  projection.along = Eigen::Array<float, 1, Eigen::Dynamic>::Map(result, axes).cast<double>();
  projection.square = result[axes];
  if (!missing_.empty()) completion(m).complete(projection);
  return projection;
}

const Completion& Gauge::completion(Index m) {
  if (!completions_[m]) completions_[m].emplace(model(m), missing_);
  return *completions_[m];
}

}  // namespace millwatch::sensors::faults
