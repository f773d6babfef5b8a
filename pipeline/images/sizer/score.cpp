#include "pipeline/images/sizer/score.hpp"

#include <numeric>
#include <utility>

#include "pipeline/core/algebra.hpp"

namespace millwatch::images::sizer {
namespace {

/// A term reaches 2 beyond the column that is 1 outside the frame.
constexpr int kMargin = 3;
constexpr int kPivotRows = 4;

/// Each row starts on a cache line, which spares half of the loads from straddling two.
int stride_for(int width) { return (width / kFeatureSlack + 3) * kFeatureSlack; }

void terms_at(const FeatureBand& band, int x, double* terms) {
  for (int f = 0; f < kFeatures; ++f) {
    const double own = terms[kLagTerms + f] = band[0][f][x];
    for (int dy = 0; dy < 3; ++dy) {
      for (int g = 0; g < kFeatures; ++g) {
        for (int dx = -2; dx <= 2; ++dx) terms[lag_term(f, g, dx, dy)] = own * band[dy][g][x + dx];
      }
    }
  }
}

}  // namespace

Score::Score(const RowKernels& kernels, const GreyPlane& grey)
    : kernels_(kernels), grey_(grey), ring_(hwy::AllocateAligned<float>(3 * kFeatures * stride_for(grey.width()))) {
  std::fill_n(ring_.get(), 3 * kFeatures * stride_for(grey.width()), 0.0F);
  choose_pivots();
  solve(moments());
}

ThreeRows<float> Score::row(int y) {
  y = std::clamp(y, 0, grey_.height() - 1);
  const int width = grey_.width();
  std::array<float*, 3> features{};
  for (int f = 0; f < kFeatures; ++f) features[f] = &ring_[(y % 3 * kFeatures + f) * stride_for(width) + kFeatureSlack];
  if (std::exchange(held_[y % 3], y) != y) {
    const ThreeRows<std::uint8_t> grey{grey_.clamped(y - 1), grey_[y], grey_.clamped(y + 1)};
    max_range_ = std::max(max_range_, kernels_.features(grey, width, pivots_, features));
    for (float* feature : features) extend(feature, width, kMargin);
  }
  return {features[0], features[1], features[2]};
}

/// The mean of a few rows. A constant feature then becomes exactly 0.
void Score::choose_pivots() {
  std::array<double, 3> sums{};
  for (int i = 0; i < kPivotRows; ++i) {
    const ThreeRows<float> features = row((2 * i + 1) * grey_.height() / (2 * kPivotRows));
    for (int f = 0; f < kFeatures; ++f) sums[f] = std::accumulate(features[f], features[f] + grey_.width(), sums[f]);
  }
  for (int f = 0; f < kFeatures; ++f) pivots_[f] = static_cast<float>(sums[f] / (kPivotRows * grey_.width()));
  held_.fill(-1);
}

Moments Score::moments() {
  const int height = grey_.height();
  Moments moments{};
  double of_row[kLineSets][kTerms];
  for (int y = -1; y <= height; ++y) {
    const FeatureBand rows = band(y);
    kernels_.terms(rows, grey_.width(), of_row[kAll]);
    for (int set = kBeforeFirst; set < kLineSets; ++set) terms_at(rows, line_at(set, grey_.width()), of_row[set]);
    for (int set = kAll; set < kLineSets; ++set) {
      if (set == kAll ? y < 0 || y == height : y != line_at(set, height)) continue;
      for (int columns = kAll; columns < kLineSets; ++columns) {
        for (int term = 0; term < kTerms; ++term) moments.sums[set][columns][term] += of_row[columns][term];
      }
    }
  }
  return moments;
}

void Score::solve(const Moments& moments) {
  const double pixels = static_cast<double>(grey_.width()) * grey_.height();
  std::array<double, kVariables> scales{};
  for (int i = 0; i < kVariables; ++i) scales[i] = moments.scale(i, pixels);
  Matrix correlations(kVariables, kVariables);
  for (int i = 0; i < kVariables; ++i) {
    for (int j = 0; j < kVariables; ++j) correlations(i, j) = moments.scatter(i, j, pixels) * scales[i] * scales[j];
  }
  if (correlations.trace() == 0) return;

  Matrix power = correlations;
  for (int i = 0; i < kSquarings; ++i) {
    power /= power.trace();
    power = product(power, power);
  }
  Index largest = 0;
  power.diagonal().maxCoeff(&largest);
  Matrix axis = power.row(largest).normalized();
  if (axis.sum() < 0) axis = -axis;
  lambda1_ = product(axis, correlations).cwiseProduct(axis).sum();

  double bias = 0;
  for (int i = 0; i < kVariables; ++i) {
    const double weight = axis(0, i) * scales[i] * std::sqrt(pixels - 1);
    filter_.weights[i] = static_cast<float>(weight);
    bias -= weight * moments.sum(i) / pixels;
  }
  filter_.bias = static_cast<float>(bias);
}

void Score::mark_above(float threshold, MaskPlane& mask) {
  mask.resize(grey_.width(), grey_.height());
  for (int y = 0; y < grey_.height(); ++y) kernels_.score(band(y - 1), grey_.width(), filter_, threshold, mask[y]);
}

}  // namespace millwatch::images::sizer
