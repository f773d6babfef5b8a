#pragma once

#include "gpu/core/stream.hpp"
#include "pipeline/sensors/birch.hpp"
#include "pipeline/sensors/faults/projector.hpp"
#include "pipeline/sensors/map/som.hpp"
#include "pipeline/sensors/selection/subset_scorer.hpp"

namespace millwatch::gpu {

/// The stream must outlive each.
std::unique_ptr<sensors::Birch> gpu_birch(const Stream& stream, const sensors::BirchShape& shape);
std::unique_ptr<sensors::Projector> gpu_projector(const Stream& stream);
std::unique_ptr<sensors::SubsetScorer> gpu_subset_scorer(const Stream& stream);
std::unique_ptr<sensors::Som> gpu_som(const Stream& stream);

}  // namespace millwatch::gpu
