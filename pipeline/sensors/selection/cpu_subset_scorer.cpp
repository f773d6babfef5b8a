#include <algorithm>
#include <array>

#include "pipeline/sensors/selection/subset_pca.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pipeline/sensors/selection/cpu_subset_scorer.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace millwatch::sensors::selection::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// A lane for each row. Two vectors against four axes keep eight sums in registers.
using Floats = hn::CappedTag<float, 16>;
constexpr int kLanes = hn::MaxLanes(Floats{});
constexpr int kTileAxes = 4;

/// Each tile has the weights of kTileAxes axes, tag by tag.
std::int64_t alarm_costs(const SubsetTrial& trial, std::span<const float* const> columns, const float* tiles,
                         int components) {
  const Floats d;
  const int size = static_cast<int>(columns.size());
  std::int64_t total = 0;
  for (int row = 0; row < trial.rows(); row += 2 * kLanes) {
    std::array t2{hn::Zero(d), hn::Zero(d)};
    std::array q = t2;
    const float* weights = tiles;
    for (int first = 0; first < size; first += kTileAxes) {
      std::array<hn::Vec<Floats>, 2 * kTileAxes> sums;
      sums.fill(hn::Zero(d));
      for (const float* column : columns) {
        const auto low = hn::LoadU(d, column + row);
        const auto high = hn::LoadU(d, column + row + kLanes);
        for (int a = 0; a < kTileAxes; ++a) {
          const auto weight = hn::Set(d, *weights++);
          sums[2 * a] = hn::MulAdd(low, weight, sums[2 * a]);
          sums[2 * a + 1] = hn::MulAdd(high, weight, sums[2 * a + 1]);
        }
      }
      for (int i = 0; i < 2 * kTileAxes; ++i) {
        if (first + i / 2 < components) {
          t2[i % 2] = hn::MulAdd(sums[i], sums[i], t2[i % 2]);
        } else {
          q[i % 2] = hn::MulAdd(sums[i], sums[i], q[i % 2]);
        }
      }
    }
    std::array<float, 2 * kLanes> ratios;
    for (int half = 0; half < 2; ++half) hn::StoreU(hn::Max(t2[half], q[half]), d, &ratios[half * kLanes]);
    for (int i = 0; i < 2 * kLanes; ++i) total += trial.costs[row + i] & -static_cast<std::int64_t>(ratios[i] > 1);
  }
  return total;
}

std::int64_t score_subset(const SubsetTrial& trial, const SubsetPca& pca) {
  const Index size = std::ssize(pca.tags);
  std::vector<const float*> columns;
  std::vector<float> tiles((size + kTileAxes - 1) / kTileAxes * kTileAxes * size);
  for (Index j = 0; j < size; ++j) {
    columns.push_back(&trial.columns[pca.tags[j] * trial.rows()]);
    for (Index a = 0; a < size; ++a) {
      tiles[(a / kTileAxes * size + j) * kTileAxes + a % kTileAxes] = static_cast<float>(pca.weights(j, a));
    }
  }
  return alarm_costs(trial, columns, tiles.data(), static_cast<int>(pca.components));
}

}  // namespace millwatch::sensors::selection::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace millwatch::sensors {
namespace selection {
namespace {

HWY_EXPORT(score_subset);

class CpuSubsetScorer final : public SubsetScorer {
 public:
  void load(const SubsetTrial& trial) override { trial_ = trial; }

  std::vector<std::int64_t> score(std::span<const Subset> subsets) override {
    std::vector<std::int64_t> costs(subsets.size());
    std::ranges::transform(subsets, costs.begin(), [&](const Subset& subset) {
      return HWY_DYNAMIC_DISPATCH(score_subset)(trial_, SubsetPca(trial_, subset));
    });
    return costs;
  }

 private:
  SubsetTrial trial_;
};

}  // namespace
}  // namespace selection

std::unique_ptr<SubsetScorer> cpu_subset_scorer() { return std::make_unique<selection::CpuSubsetScorer>(); }

}  // namespace millwatch::sensors
#endif
