#include <algorithm>
#include <array>

#include "pipeline/sensors/map/som_steps.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pipeline/sensors/map/cpu_som.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace millwatch::sensors::map::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, 16>;
constexpr int kLanes = hn::MaxLanes(Floats{});

/// Of the units from `first` on, with a lane for each. Several vectors hide the time that an addition takes.
template <int kVectors, class D>
HWY_INLINE void measure(D d, const SomGrid& grid, int tags, const float* row, int first, float* distances) {
  const int units = grid.units();
  const int lanes = hn::MaxLanes(d);
  std::array<hn::Vec<D>, kVectors> sums;
  sums.fill(hn::Zero(d));
  const float* weights = grid.weights.data() + first;
  for (int j = 0; j < tags; ++j, weights += units) {
    if (std::isnan(row[j])) continue;
    const auto value = hn::Set(d, row[j]);
    for (int v = 0; v < kVectors; ++v)
      sums[v] = hn::Add(sums[v], hn::AbsDiff(value, hn::LoadU(d, weights + v * lanes)));
  }
  for (int v = 0; v < kVectors; ++v) hn::StoreU(sums[v], d, distances + first + v * lanes);
}

HWY_INLINE int first_lowest(std::span<const float> values) {
  const Floats d;
  const int whole = static_cast<int>(values.size()) / kLanes * kLanes;
  auto lanes = hn::Set(d, HUGE_VALF);
  for (int i = 0; i < whole; i += kLanes) lanes = hn::Min(lanes, hn::LoadU(d, &values[i]));
  float lowest = hn::GetLane(hn::MinOfLanes(d, lanes));
  for (const float value : values.subspan(whole)) lowest = std::min(lowest, value);
  int place = 0;
  while (place < whole && hn::AllFalse(d, hn::Eq(hn::LoadU(d, &values[place]), hn::Set(d, lowest)))) place += kLanes;
  while (values[place] != lowest) ++place;
  return place;
}

/// Leaves the distance to each unit in `distances`.
int best_unit(const SomGrid& grid, std::span<const float> row, std::span<float> distances) {
  const int tags = static_cast<int>(row.size());
  int unit = 0;
  for (; unit + 8 * kLanes <= grid.units(); unit += 8 * kLanes) {
    measure<8>(Floats{}, grid, tags, row.data(), unit, distances.data());
  }
  for (; unit + kLanes <= grid.units(); unit += kLanes)
    measure<1>(Floats{}, grid, tags, row.data(), unit, distances.data());
  for (; unit < grid.units(); ++unit)
    measure<1>(hn::CappedTag<float, 1>{}, grid, tags, row.data(), unit, distances.data());
  return first_lowest(distances);
}

int second_unit(std::span<float> distances, int best) {
  distances[best] = HUGE_VALF;
  return first_lowest(distances);
}

void learn_row(SomGrid& grid, std::span<const float> row, int best, const SomEpoch& epoch, std::span<float> pulls) {
  for (int y = 0; y < grid.height; ++y) {
    for (int x = 0; x < grid.width; ++x) {
      pulls[y * grid.width + x] = online_pull(epoch, x - best % grid.width, y - best / grid.width);
    }
  }
  float* HWY_RESTRICT weights = grid.weights.data();
  for (const float value : row) {
    for (std::size_t unit = 0; unit < pulls.size(); ++unit) {
      weights[unit] = fmaf(pulls[unit], value - weights[unit], weights[unit]);
    }
    weights += pulls.size();
  }
}

/// Here too, so that fma() is an instruction.
void smooth(SomGrid& grid, std::span<const std::int64_t> sums, const SomEpoch& epoch) {
  const int units = grid.units();
  std::vector<double> across(units);
  std::vector<double> counts(units);
  for (int j = grid.tags(); j >= 0; --j) {
    for (int unit = 0; unit < units; ++unit) {
      const int x = unit % grid.width;
      across[unit] = spread(&sums[j * units + unit - x], 1, grid.width, x, epoch.reach);
    }
    for (int unit = 0; unit < units; ++unit) {
      const double sum = spread(&across[unit % grid.width], grid.width, grid.height, unit / grid.width, epoch.reach);
      if (j == grid.tags()) {
        counts[unit] = sum;
      } else {
        grid.weights[j * units + unit] = batch_weight(sum, counts[unit], grid.weights[j * units + unit]);
      }
    }
  }
}

}  // namespace millwatch::sensors::map::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace millwatch::sensors {
namespace map {
namespace {

HWY_EXPORT(best_unit);
HWY_EXPORT(second_unit);
HWY_EXPORT(learn_row);
HWY_EXPORT(smooth);

class CpuSom final : public Som {
 public:
  void load(const SomGrid& grid) override {
    grid_ = grid;
    tags_ = grid.tags();
    scratch_.resize(grid.units());
  }

  std::vector<float> train_batch(std::span<const float> rows, std::span<const SomEpoch> epochs) override {
    const std::size_t units = grid_.units();
    for (const SomEpoch& epoch : epochs) {
      std::vector<std::int64_t> sums((tags_ + 1) * units);
      for (std::size_t start = 0; start < rows.size(); start += tags_) {
        const int unit = best(rows.subspan(start, tags_));
        for (std::size_t j = 0; j < tags_; ++j) sums[j * units + unit] += fixed_point(rows[start + j]);
        sums[tags_ * units + unit] += fixed_point(1);
      }
      HWY_DYNAMIC_DISPATCH(smooth)(grid_, sums, epoch);
    }
    return grid_.weights;
  }

  std::vector<float> train_online(std::span<const float> rows, std::span<const SomEpoch> epochs) override {
    for (const SomEpoch& epoch : epochs) {
      for (std::size_t start = 0; start < rows.size(); start += tags_) {
        const auto row = rows.subspan(start, tags_);
        HWY_DYNAMIC_DISPATCH(learn_row)(grid_, row, best(row), epoch, scratch_);
      }
    }
    return grid_.weights;
  }

  std::span<const Placing> place(std::span<const float> rows) override {
    placings_.clear();
    for (std::size_t start = 0; start < rows.size(); start += tags_) {
      const int unit = best(rows.subspan(start, tags_));
      const float distance = scratch_[unit];
      placings_.push_back({unit, HWY_DYNAMIC_DISPATCH(second_unit)(scratch_, unit), distance});
    }
    return placings_;
  }

 private:
  int best(std::span<const float> row) { return HWY_DYNAMIC_DISPATCH(best_unit)(grid_, row, scratch_); }

  SomGrid grid_;
  std::size_t tags_ = 0;
  /// A value for each unit.
  std::vector<float> scratch_;
  std::vector<Placing> placings_;
};

}  // namespace
}  // namespace map

std::unique_ptr<Som> cpu_som() { return std::make_unique<map::CpuSom>(); }

}  // namespace millwatch::sensors
#endif
