#include "pipeline/sensors/selection/subset_pca.hpp"

#include "pipeline/sensors/faults/pca_limits.hpp"

namespace millwatch::sensors::selection {

SubsetPca::SubsetPca(const SubsetTrial& trial, const Subset& subset) {
  for (int tag = 0; tag < trial.tags; ++tag) {
    if (subset.has(tag)) tags.push_back(tag);
  }
  const int size = subset.size();
  auto [axes, sizes] = eigen_axes(Matrix::Map(trial.correlation.data(), trial.tags, trial.tags)(tags, tags));
  const int kept = count_components(sizes.data(), size, trial.variance);
  components = kept;
  sizes.tail(size - kept) = q_limit(sizes.data() + kept, size - kept);
  sizes.head(kept) *= trial.t2_limits[kept];
  weights = axes.array().rowwise() / sizes.sqrt();
}

}  // namespace millwatch::sensors::selection
