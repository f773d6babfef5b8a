#include "pipeline/sensors/faults/gauge.hpp"

#include "pipeline/sensors/gaps.hpp"

namespace millwatch::sensors::faults {

void Gauge::load(std::vector<const Ellipsoid*> models) {
  models_ = std::move(models);
  std::vector<Basis> bases;
  starts_ = {0};
  for (const Ellipsoid* model : models_)
    starts_.push_back(starts_.back() + bases.emplace_back(model->basis()).size() + 1);
  projector_->load(bases);
  precisions_.clear();
  for (const Ellipsoid* model : models_) precisions_.emplace_back(model->variance.inverse().cast<float>());
  completions_.assign(models_.size(), std::nullopt);
  projections_.resize(models_.size());
}

void Gauge::project(std::span<const float> rows) {
  rows_ = rows;
  projector_->project(rows);
}

void Gauge::turn_to(std::size_t row) {
  const std::size_t tags = model(0).tags();
  row_ = rows_.subspan(row * tags, tags);
  place_ = row;
  projector_->result(row, std::nullopt).back() > 0 ? find_gaps(row_, scratch_) : scratch_.clear();
  if (scratch_ == missing_) return;
  missing_.swap(scratch_);
  completions_.assign(models_.size(), std::nullopt);
}

double Gauge::score(Index m) {
  const Ellipsoid& of = model(m);
  if (!missing_.empty() || of.components > 0) return of.score(projection(m));
  // The same in fp32, as widening and dividing would take the host longer than all of the projections take a GPU.
  const float* result = projector_->result(place_, m).data();
  const auto squares = Floats::Map(result + starts_[m], of.axes.cols()).square();
  const float rest = of.whole() ? 0 : std::max(result[starts_[m + 1] - 1] - squares.sum(), 0.0F);
  return of.gain * ((squares * precisions_[m]).sum() + rest);
}

const Projection& Gauge::projection(Index m) {
  const Index axes = model(m).axes.cols();
  const float* result = projector_->result(place_, m).data() + starts_[m];
  Projection& projection = projections_[m];
  projection.along = Floats::Map(result, axes).cast<double>();
  projection.square = result[axes];
  if (!missing_.empty()) completion(m).complete(projection);
  return projection;
}

const Completion& Gauge::completion(Index m) {
  if (!completions_[m]) completions_[m].emplace(model(m), missing_);
  return *completions_[m];
}

}  // namespace millwatch::sensors::faults
