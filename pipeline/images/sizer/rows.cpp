#include "pipeline/images/sizer/rows.hpp"

#include <algorithm>

#include "pipeline/images/sizer/scheme.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pipeline/images/sizer/rows.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

// The compiler vectorises the plain loops for each target. Sums of floats and logarithms take Highway's own operations.
HWY_BEFORE_NAMESPACE();
namespace millwatch::images::sizer::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, kFeatureSlack>;
constexpr int kLanes = hn::MaxLanes(Floats{});

template <int kChannels, int kBytes>
void convert(const std::uint8_t* HWY_RESTRICT pixels, int bits, int width, std::uint8_t* HWY_RESTRICT grey) {
  for (int x = 0; x < width; ++x) grey[x] = grey_of<kChannels, kBytes>(pixels + x * kChannels * kBytes, bits);
}

void grey(const std::byte* pixels, const Raster& raster, int bits, int width, std::uint8_t* grey) {
  with_layout(raster, [&]<int kChannels, int kBytes>() {
    convert<kChannels, kBytes>(reinterpret_cast<const std::uint8_t*>(pixels), bits, width, grey);
  });
}

void expose(const std::uint8_t* HWY_RESTRICT grey, int width, int y, int dark_level, Exposure& exposure) {
  Exposure row = exposure;
  unsigned sum = 0;
  for (int x = 0; x < width; ++x) {
    sum += grey[x];
    row.lit += grey[x] > dark_level ? 1 : 0;
    row.shaded += grey[x] < 128 ? 1 : 0;
    row.saturated += grey[x] >= kSaturatedLevel ? 1 : 0;
    row.fingerprint += fingerprint_of(y * width + x, grey[x]);
  }
  row.sum += sum;
  exposure = row;
}

HWY_NOINLINE int raw_features(const std::uint8_t* HWY_RESTRICT a, const std::uint8_t* HWY_RESTRICT b,
                              const std::uint8_t* HWY_RESTRICT c, int width, float* HWY_RESTRICT ranges,
                              float* HWY_RESTRICT spreads, float* HWY_RESTRICT alikes) {
  int most = 0;
  for (int x = 0; x < width; ++x) {
    const std::uint8_t window[9] = {a[x - 1], a[x], a[x + 1], b[x - 1], b[x], b[x + 1], c[x - 1], c[x], c[x + 1]};
    const WindowFeatures found = window_features(window);
    most = std::max(most, found.range);
    ranges[x] = static_cast<float>(found.range);
    spreads[x] = static_cast<float>(found.spread);
    alikes[x] = static_cast<float>(found.alike);
  }
  return most;
}

int features(const ThreeRows<std::uint8_t>& grey, int width, const std::array<float, 3>& pivots,
             const std::array<float*, 3>& features) {
  const auto [ranges, spreads, alikes] = features;
  const int most = raw_features(grey[0], grey[1], grey[2], width, ranges, spreads, alikes);
  for (float* row : features) std::fill_n(row + width, kLanes - 1, 1.0F);
  const Floats d;
  for (int x = 0; x < width; x += kLanes) {
    hn::StoreU(hn::LoadU(d, ranges + x) - hn::Set(d, pivots[0]), d, ranges + x);
    hn::StoreU(hn::Sqrt(hn::LoadU(d, spreads + x)) - hn::Set(d, pivots[1]), d, spreads + x);
    hn::StoreU(hn::Set(d, -pivots[2]) - hn::Log(d, hn::LoadU(d, alikes + x)), d, alikes + x);
  }
  return most;
}

/// The nine products of two rows' features, or without a partner the sums of the features, in every third place.
template <bool kHasPartner>
HWY_INLINE std::array<float, 9> row_products(const ThreeRows<float>& own, const ThreeRows<float>& partner, int dx,
                                             int width) {
  const Floats d;
  hn::Vec<Floats> sums[9];
  for (auto& sum : sums) sum = hn::Zero(d);
  const auto add = [&](int x, bool whole) HWY_ATTR {
    // In this order, the loads that are not aligned happen once.
    for (int g = 0; g < (kHasPartner ? 3 : 1); ++g) {
      auto other = kHasPartner ? hn::LoadU(d, partner[g] + x + dx) : hn::Set(d, 1);
      if (!whole) other = hn::IfThenElseZero(hn::FirstN(d, width - x), other);
      for (int f = 0; f < 3; ++f) sums[3 * f + g] = hn::MulAdd(other, hn::LoadU(d, own[f] + x), sums[3 * f + g]);
    }
  };
  int x = 0;
  for (; x + kLanes <= width; x += kLanes) add(x, true);
  if (x < width) add(x, false);
  std::array<float, 9> totals{};
  for (int i = 0; i < 9; ++i) totals[i] = hn::GetLane(hn::SumOfLanes(d, sums[i]));
  return totals;
}

void terms(const FeatureBand& band, int width, double* sums) {
  for (int dy = 0; dy < 3; ++dy) {
    for (int dx = -2; dx <= 2; ++dx) {
      const std::array products = row_products<true>(band[0], band[dy], dx, width);
      for (int i = 0; i < 9; ++i) sums[lag_term(i / 3, i % 3, dx, dy)] = products[i];
    }
  }
  const std::array plain = row_products<false>(band[0], band[0], 0, width);
  for (int f = 0; f < kFeatures; ++f) sums[kLagTerms + f] = plain[3 * f];
}

void score(const FeatureBand& rows, int width, const ScoreFilter& given, float threshold,
           std::uint8_t* HWY_RESTRICT mask) {
  const FeatureBand band = rows;
  const ScoreFilter filter = given;
  for (int x = 0; x < width; ++x) {
    float sum = filter.bias;
#pragma GCC unroll 27
    for (int i = 0; i < kVariables; ++i) sum += filter.weights[i] * band[i / 9][i / 3 % 3][x + i % 3 - 1];
    mask[x] = sum > threshold ? 1 : 0;
  }
}

void smooth(const ThreeRows<std::uint8_t>& grey, int width, std::int16_t* HWY_RESTRICT smooth) {
  const auto [a, b, c] = grey;
  for (int x = 0; x < width; ++x) {
    smooth[x] = a[x - 1] + a[x + 1] + c[x - 1] + c[x + 1] + 2 * (a[x] + b[x - 1] + b[x + 1] + c[x]) + 4 * b[x];
  }
}

void add_outside(const std::int16_t* smooth, const std::uint8_t* HWY_RESTRICT mask, int width, int sign,
                 int* HWY_RESTRICT sums, int* HWY_RESTRICT counts) {
  for (int x = 0; x < width; ++x) {
    const int weight = sign * (1 - mask[x]);
    sums[x] += weight * smooth[x];
    counts[x] += weight;
  }
}

int contrast(const std::int16_t* smooth, const std::uint8_t* mask, int width, const unsigned* running_sums,
             const unsigned* running_counts, int fallback, std::int16_t* HWY_RESTRICT contrast) {
  constexpr int kWindow = 2 * kBackgroundReach + 1;
  int within = 0;
  for (int x = 0; x < width; ++x) {
    const auto count = static_cast<int>(running_counts[x + kWindow] - running_counts[x]);
    const auto sum = static_cast<int>(running_sums[x + kWindow] - running_sums[x]);
    const int empty = count == 0 ? 1 : 0;
    // Exact in doubles, which have a vector division where integers have none.
    const int value = smooth[x] - static_cast<int>(static_cast<double>(sum + empty * fallback) / (count + empty));
    contrast[x] = static_cast<std::int16_t>(value);
    within += mask[x] * value;
  }
  return within;
}

void raise_peaks(const std::int16_t* contrast, int width, int polarity, std::int16_t* HWY_RESTRICT peaks) {
  for (int x = 0; x < width; ++x) peaks[x] = std::max(peaks[x], static_cast<std::int16_t>(polarity * contrast[x]));
}

void outline(const std::int16_t* contrast, const std::int16_t* peaks, int width, int polarity, int least,
             std::uint8_t* HWY_RESTRICT mask) {
  for (int x = 0; x < width; ++x) {
    std::int16_t peak = 0;
#pragma GCC unroll 7
    for (int dx = -kPeakReach; dx <= kPeakReach; ++dx) peak = peaks[x + dx] > peak ? peaks[x + dx] : peak;
    const auto own = static_cast<std::int16_t>(polarity * contrast[x]);
    mask[x] = static_cast<int>(own > least) & static_cast<int>(near_peak(own, peak));
  }
}

void approach(const std::uint8_t* mask, const std::uint16_t* beside, int width, std::uint16_t* HWY_RESTRICT distances) {
  for (int x = 0; x < width; ++x) distances[x] = mask[x] * std::min<std::uint16_t>(distances[x], beside[x] + 1);
}

void list_kernels(RowKernels& kernels) {
  kernels = {grey, expose, features, terms, score, smooth, add_outside, contrast, raise_peaks, outline, approach};
}

}  // namespace millwatch::images::sizer::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace millwatch::images::sizer {

HWY_EXPORT(list_kernels);

RowKernels row_kernels() {
  RowKernels kernels{};
  HWY_DYNAMIC_DISPATCH(list_kernels)(kernels);
  return kernels;
}

}  // namespace millwatch::images::sizer
#endif
