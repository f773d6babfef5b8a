#include "pipeline/meters/kernels/simd.hpp"

#include <algorithm>

#include "pipeline/meters/kernels/curve.hpp"
#include "pipeline/meters/kernels/percentile_search.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pipeline/meters/kernels/simd.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace millwatch::meters::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<float, 16> kFloats;
constexpr hn::CappedTag<std::int32_t, 16> kInts;
constexpr hn::CappedTag<double, 8> kDoubles;
constexpr int kLanes = hn::MaxLanes(kFloats);
constexpr int kWideLanes = hn::MaxLanes(kDoubles);
using Floats = decltype(hn::Zero(kFloats));
using Ints = decltype(hn::Zero(kInts));
using Doubles = decltype(hn::Zero(kDoubles));

HWY_INLINE Doubles widen(const float* values) {
  return hn::PromoteTo(kDoubles, hn::LoadU(hn::Rebind<float, decltype(kDoubles)>(), values));
}

/// -1 in the lanes for which the mask holds.
template <class Mask>
HWY_INLINE Ints minus_ones(Mask mask) {
  return hn::VecFromMask(kInts, hn::RebindMask(kInts, mask));
}

HWY_INLINE int sum_of(Ints counts) { return hn::GetLane(hn::SumOfLanes(kInts, counts)); }

Histogram histogram(const float* row, int stride, const float* next) {
  Floats lowest = hn::Set(kFloats, INFINITY);
  Floats highest = hn::Neg(lowest);
  for (int i = 0; i < stride; i += kLanes) {
    const Floats x = hn::LoadU(kFloats, row + i);
    lowest = hn::IfThenElse(hn::Lt(x, lowest), x, lowest);
    highest = hn::IfThenElse(hn::Gt(x, highest), x, highest);
  }
  Histogram result{0, hn::GetLane(hn::MinOfLanes(kFloats, lowest)), hn::GetLane(hn::MaxOfLanes(kFloats, highest))};
  if (result.min > result.max) return {};

  Floats edges[kHistogramBins];
  Ints from_edge[kHistogramBins];
  for (int bin = 0; bin < kHistogramBins; ++bin) {
    edges[bin] = hn::Set(kFloats, lower_edge(result.min, result.max, bin));
    from_edge[bin] = hn::Zero(kInts);
  }
  Doubles total = hn::Zero(kDoubles);
  for (int i = 0; i < stride; i += kLanes) {
    const Floats x = hn::LoadU(kFloats, row + i);
    __builtin_prefetch(next + i, 0, 2);
    MILLWATCH_UNROLL
    for (int bin = 0; bin < kHistogramBins; ++bin)
      from_edge[bin] = hn::Sub(from_edge[bin], minus_ones(hn::Ge(x, edges[bin])));
    for (int part = 0; part < kLanes; part += kWideLanes) {
      const Doubles wide = widen(row + i + part);
      total = hn::Add(total, hn::IfThenZeroElse(hn::IsNaN(wide), wide));
    }
  }
  result.total = hn::GetLane(hn::SumOfLanes(kDoubles, total));
  for (int bin = kHistogramBins - 1, above = 0; bin >= 0; above += result.counts[bin--])
    result.counts[bin] = sum_of(from_edge[bin]) - above;
  return result;
}

/// NormalEquations with a lane for each of several regressions, or for each part of one.
template <int kColumns>
struct WideEquations {
  static constexpr int kSums = NormalEquations<kColumns>::kSums;

  HWY_INLINE void clear() {
    for (Doubles& sum : sums) sum = hn::Zero(kDoubles);
  }

  /// Leaves out the lanes in which `check` is NaN.
  HWY_INLINE void add(Doubles (&terms)[kColumns + 1], Doubles check) {
    const auto missing = hn::IsNaN(check);
    MILLWATCH_UNROLL
    for (int i = 0; i <= kColumns; ++i) {
      terms[i] = hn::IfThenZeroElse(missing, terms[i]);
      MILLWATCH_UNROLL
      for (int j = 0; j <= i; ++j)
        sums[i * (i + 1) / 2 + j] = hn::MulAdd(terms[i], terms[j], sums[i * (i + 1) / 2 + j]);
    }
  }

  Doubles sums[kSums];
};

template <int kColumns>
void fit_hours(const float* row, const ParxPlan& plan, ParxFit* fits) {
  const Doubles one = hn::Set(kDoubles, 1);
  for (int hour = 0; hour < kDayHours; hour += kWideLanes) {
    WideEquations<kColumns> wide;
    wide.clear();
    Doubles rows = hn::Zero(kDoubles);
    for (std::size_t line = 0; line < plan.firsts.size(); ++line) {
      const float* at = row + plan.firsts[line] + hour;
      const Doubles heat = widen(&plan.heat[line * kDayHours + hour]);
      Doubles terms[kColumns + 1];
      Doubles check = hn::Add(heat, terms[kColumns] = widen(at));
      MILLWATCH_UNROLL
      for (int lag = 0; lag < kLags; ++lag) check = hn::Add(check, terms[lag] = widen(at - lag - 1));
      if constexpr (kColumns == kWeatherColumns) {
        terms[kLags] = one;
        terms[kLags + 1] = heat;
        terms[kLags + 2] = widen(&plan.cool[line * kDayHours + hour]);
      }
      wide.add(terms, check);
      rows = hn::Add(rows, hn::IfThenZeroElse(hn::IsNaN(check), one));
    }
    double sums[WideEquations<kColumns>::kSums][kWideLanes];
    double counts[kWideLanes];
    for (int i = 0; i < wide.kSums; ++i) hn::StoreU(wide.sums[i], kDoubles, sums[i]);
    hn::StoreU(rows, kDoubles, counts);
    for (int lane = 0; lane < kWideLanes; ++lane) {
      NormalEquations<kColumns> equations;
      for (int i = 0; i < wide.kSums; ++i) equations.sums[i] = sums[i][lane];
      fits[hour + lane] = fit_parx(equations, static_cast<int>(counts[lane]));
    }
  }
}

void parx(const float* row, const ParxPlan& plan, ParxFit* fits) {
  plan.weather ? fit_hours<kWeatherColumns>(row, plan, fits) : fit_hours<kLags>(row, plan, fits);
}

struct Split {
  int count;
  std::int32_t least;
  std::int32_t below;
  std::int32_t above;
};

/// How many keys are at or below the probe, the least of all, and the nearest on each side of it.
HWY_INLINE Split split(const std::int32_t* keys, int count, std::int32_t probe) {
  Ints over = hn::Zero(kInts);
  Ints least = hn::Set(kInts, kMissingKey);
  Ints above = least;
  Ints below = hn::Set(kInts, INT32_MIN);
  for (int i = 0; i < count; i += kLanes) {
    const Ints key = hn::LoadU(kInts, keys + i);
    const auto is_over = hn::Gt(key, hn::Set(kInts, probe));
    over = hn::Sub(over, minus_ones(is_over));
    least = hn::Min(least, key);
    below = hn::IfThenElse(is_over, below, hn::Max(below, key));
    above = hn::IfThenElse(is_over, hn::Min(above, key), above);
  }
  return {count - sum_of(over), hn::GetLane(hn::MinOfLanes(kInts, least)), hn::GetLane(hn::MaxOfLanes(kInts, below)),
          hn::GetLane(hn::MinOfLanes(kInts, above))};
}

/// The keys are filled up to whole vectors with kMissingKey.
void percentiles(const std::int32_t* keys, int count, int bin, Thermal& thermal) {
  const Split valid = split(keys, count, kMissingKey - 1);
  if (valid.count < kLeastBinHours) return;
  thermal.hours[bin] = valid.count;
  PercentileSearch searches[kCurves] = {{0, valid.count, valid.least, valid.below},
                                        {1, valid.count, valid.least, valid.below}};
  while (!searches[0].done() || !searches[1].done()) {
    const Ints probes[kCurves] = {hn::Set(kInts, searches[0].probe()), hn::Set(kInts, searches[1].probe())};
    Ints over[kCurves] = {hn::Zero(kInts), hn::Zero(kInts)};
    for (int i = 0; i < count; i += kLanes) {
      const Ints key = hn::LoadU(kInts, keys + i);
      for (int curve = 0; curve < kCurves; ++curve)
        over[curve] = hn::Sub(over[curve], minus_ones(hn::Gt(key, probes[curve])));
    }
    const int both = sum_of(hn::Add(over[0], hn::ShiftLeft<16>(over[1])));
    searches[0].narrow(count - (both & 0xFFFF));
    searches[1].narrow(count - (both >> 16));
  }
  for (int curve = 0; curve < kCurves; ++curve) {
    const Split around = split(keys, count, searches[curve].probe());
    thermal.percentiles[curve][bin] = searches[curve].result(around.below, around.above);
  }
}

HWY_FLATTEN void fit_curve(Thermal& thermal, int which) {
  Curve curve;
  curve.load(thermal, which);
  Curve::Knots best;
  double errors[kTemperatureBins];
  const int end = curve.knots_end();
  for (int first = Curve::kMargin; first < end; ++first) {
    // Two loops, so that the compiler can vectorise the one that does the work.
    for (int second = first + Curve::kMargin; second < end; ++second)
      errors[second] = curve.try_knots(first, second).sse;
    for (int second = first + Curve::kMargin; second < end; ++second) {
      if (errors[second] < best.sse) best = {errors[second], first, second};
    }
  }
  thermal.cubics[which] = curve.cubic();
  thermal.lines[which] = curve.lines(best);
}

void thermal(const float* row, int hours, const ThermalPlan& plan, Thermal& out) {
  std::int32_t by_slot[kWindowHours];
  std::int32_t keys[kWindowHours + kLanes];
  for (int slot = 0; slot < hours; ++slot) by_slot[slot] = key_of(row[slot]);
  for (int bin = 0; bin < kTemperatureBins; ++bin) {
    const int count = plan.starts[bin + 1] - plan.starts[bin];
    const std::uint16_t* slots = plan.slots.data() + plan.starts[bin];
    for (int i = 0; i < count; ++i) keys[i] = by_slot[slots[i]];
    hn::StoreU(hn::Set(kInts, kMissingKey), kInts, keys + count);
    percentiles(keys, (count + kLanes - 1) / kLanes * kLanes, bin, out);
  }
  for (int which = 0; which < kCurves; ++which) fit_curve(out, which);
}

PairSums pair(const float* own, const float* other, int stride) {
  // In stretches, since a narrow vector would round thousands of terms into one float.
  constexpr int kStretch = 64 * kLanes;
  double totals[3] = {};
  Ints missing = hn::Zero(kInts);
  for (int start = 0; start < stride; start += kStretch) {
    Floats sums[3] = {hn::Zero(kFloats), hn::Zero(kFloats), hn::Zero(kFloats)};
    for (int i = start; i < HWY_MIN(stride, start + kStretch); i += kLanes) {
      const auto gap = hn::IsNaN(hn::Add(hn::LoadU(kFloats, own + i), hn::LoadU(kFloats, other + i)));
      const Floats x = hn::IfThenZeroElse(gap, hn::LoadU(kFloats, own + i));
      const Floats y = hn::IfThenZeroElse(gap, hn::LoadU(kFloats, other + i));
      sums[0] = hn::MulAdd(x, y, sums[0]);
      sums[1] = hn::MulAdd(x, x, sums[1]);
      sums[2] = hn::MulAdd(y, y, sums[2]);
      missing = hn::Sub(missing, minus_ones(gap));
    }
    for (int k = 0; k < 3; ++k) totals[k] += hn::GetLane(hn::SumOfLanes(kFloats, sums[k]));
  }
  return {static_cast<float>(totals[0]), static_cast<float>(totals[1]), static_cast<float>(totals[2]),
          stride - sum_of(missing)};
}

NormalEquations<kDayColumns> days(const double* columns, const float* values) {
  WideEquations<kDayColumns> wide;
  wide.clear();
  for (int day = 0; day < kDayRing; day += kWideLanes) {
    Doubles terms[kDayColumns + 1];
    MILLWATCH_UNROLL
    for (int j = 0; j < kDayColumns; ++j) terms[j] = hn::LoadU(kDoubles, columns + j * kDayRing + day);
    terms[kDayColumns] = hn::Mul(terms[0], widen(values + day));
    wide.add(terms, terms[kDayColumns]);
  }
  NormalEquations<kDayColumns> equations;
  for (int i = 0; i < wide.kSums; ++i) equations.sums[i] = hn::GetLane(hn::SumOfLanes(kDoubles, wide.sums[i]));
  return equations;
}

/// By counting, which unlike sorting so few has no branch to guess wrong.
double median(std::span<const double> values) {
  double padded[kMostForMedian];
  std::fill(std::ranges::copy(values, padded).out, std::end(padded), INFINITY);
  const Doubles half = hn::Set(kDoubles, static_cast<double>(values.size()) / 2);
  Doubles lower = hn::Set(kDoubles, -INFINITY);
  Doubles upper = lower;
  for (std::size_t i = 0; i < values.size(); i += kWideLanes) {
    const Doubles own = hn::LoadU(kDoubles, padded + i);
    Doubles below = hn::Zero(kDoubles);
    for (const double other : values)
      below = hn::Add(below, hn::IfThenElseZero(hn::Lt(hn::Set(kDoubles, other), own), hn::Set(kDoubles, 1)));
    lower = hn::IfThenElse(hn::Lt(below, half), hn::Max(lower, own), lower);
    upper = hn::IfThenElse(hn::Le(below, half), hn::Max(upper, own), upper);
  }
  return (hn::GetLane(hn::MaxOfLanes(kDoubles, lower)) + hn::GetLane(hn::MaxOfLanes(kDoubles, upper))) / 2;
}

void list_loops(Loops& loops) { loops = {histogram, parx, thermal, pair, days, median}; }

}  // namespace millwatch::meters::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace millwatch::meters {

HWY_EXPORT(list_loops);

Loops best_loops() {
  Loops loops{};
  HWY_DYNAMIC_DISPATCH(list_loops)(loops);
  return loops;
}

}  // namespace millwatch::meters
#endif
