#include "pipeline/acoustic/kernels/transform.hpp"

// All that pocketfft includes comes first, so that only its own code is compiled for each target.
#include <algorithm>
#include <array>
#include <complex>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <utility>

#define POCKETFFT_CACHE_SIZE 0
#define POCKETFFT_NO_MULTITHREADING

// pocketfft takes long to compile, and eight lanes gain nothing from other targets.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3 | HWY_AVX3_DL)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pipeline/acoustic/kernels/transform.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace millwatch::acoustic::HWY_NAMESPACE {

/// pocketfft finds this one first. It asks for sizes that are no multiple of the alignment, which C++ does not allow.
inline void* aligned_alloc(std::size_t alignment, std::size_t size) {
  return std::aligned_alloc(alignment, (size + alignment - 1) / alignment * alignment);
}

#undef POCKETFFT_HDRONLY_H
#include <gemmi/third_party/pocketfft_hdronly.h>

/// Longer traces are mostly single hits, each of its own length, and would leave the lanes empty.
constexpr int kLongestInLanes = 16384;
/// Floats are summed in runs of so many, and those sums as doubles.
constexpr int kRun = 64;

/// A Pack is a float, or a vector with one sample of each of several traces.
template <class Pack>
class PackedTransform final : public Transform {
 public:
  explicit PackedTransform(int length) : length_(length), plan_(length), real_(length), imaginary_(length) {}

  int lanes() const override { return kLanes; }

  void run(const float* x, const Recipe& recipe, std::span<Reading> readings, float* spectra,
           float* envelopes) override {
    const int traces = static_cast<int>(readings.size());
    interleave(x, traces);
    plan_.exec(imaginary_.data(), 1.0F, true);
    write_spectra(recipe.scaling, readings, spectra);
    make_envelope(recipe.last_bin(length_));
    summarise(recipe.filter_block, readings);
    for (int lane = 0; lane < traces && envelopes != nullptr; ++lane) {
      for (int i = 0; i < length_; ++i) envelopes[lane * length_ + i] = at(real_[i], lane);
    }
  }

 private:
  static constexpr int kLanes = sizeof(Pack) / 4;
  using Totals = std::array<double, kLanes>;

  static float& at(Pack& pack, int lane) { return reinterpret_cast<float*>(&pack)[lane]; }

  /// Turns packs of neighbouring values into packs across the traces, and back.
  template <std::size_t... kLane>
  static HWY_INLINE void transpose(Pack (&square)[kLanes], std::index_sequence<kLane...> /*lanes*/) {
    if constexpr (kLanes > 1) {
      MILLWATCH_UNROLL
      for (int round = 1; round < kLanes; round *= 2) {
        Pack zipped[kLanes];
        MILLWATCH_UNROLL
        for (int i = 0; i < kLanes / 2; ++i) {
          const Pack& a = square[i];
          const Pack& b = square[i + kLanes / 2];
          zipped[2 * i] = __builtin_shufflevector(a, b, (kLane / 2 + kLane % 2 * kLanes)...);
          zipped[2 * i + 1] = __builtin_shufflevector(a, b, (kLanes / 2 + kLane / 2 + kLane % 2 * kLanes)...);
        }
        MILLWATCH_UNROLL
        for (int i = 0; i < kLanes; ++i) square[i] = zipped[i];
      }
    }
  }

  /// Spare lanes repeat the last trace.
  void interleave(const float* x, int traces) {
    const auto trace = [&](int lane) { return x + std::min(lane, traces - 1) * length_; };
    int i = 0;
    for (Pack square[kLanes]; i + kLanes <= length_; i += kLanes) {
      MILLWATCH_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) std::memcpy(&square[lane], trace(lane) + i, sizeof(Pack));
      transpose(square, std::make_index_sequence<kLanes>{});
      MILLWATCH_UNROLL
      for (int j = 0; j < kLanes; ++j) real_[i + j] = imaginary_[i + j] = square[j];
    }
    for (; i < length_; ++i) {
      for (int lane = 0; lane < kLanes; ++lane) at(real_[i], lane) = at(imaginary_[i], lane) = trace(lane)[i];
    }
  }

  template <class Term>
  static Totals total(int from, int to, Term term) {
    Totals totals{};
    for (int run = from; run < to; run += kRun) {
      Pack sum{};
      for (int i = run; i < std::min(run + kRun, to); ++i) term(i, sum);
      for (int lane = 0; lane < kLanes; ++lane) totals[lane] += at(sum, lane);
    }
    return totals;
  }

  /// pocketfft's order is r0, r1, i1, r2, i2 and so on.
  void add_power(int bin, Pack& sum) {
    const Pack* parts = imaginary_.data();
    if (bin > 0) sum += parts[2 * bin - 1] * parts[2 * bin - 1];
    if (2 * bin < length_) sum += parts[2 * bin] * parts[2 * bin];
  }

  void write_spectra(Scaling scaling, std::span<const Reading> readings, float* spectra) {
    const int bins = bins_of(length_);
    const Totals powers = total(0, bins, [&](int bin, Pack& sum) HWY_ATTR { add_power(bin, sum); });
    Pack scale{};
    for (std::size_t lane = 0; lane < readings.size(); ++lane)
      at(scale, lane) = spectrum_scale(scaling, powers[lane], readings[lane].peak, length_);
    for (int bin = 0; bin < bins; bin += kLanes) {
      const int count = std::min(kLanes, bins - bin);
      Pack square[kLanes];
      MILLWATCH_UNROLL
      for (int i = 0; i < kLanes; ++i) {
        square[i] = Pack{};
        if (i < count) add_power(bin + i, square[i]);
        square[i] *= scale;
      }
      transpose(square, std::make_index_sequence<kLanes>{});
      for (std::size_t lane = 0; lane < readings.size(); ++lane) {
        float* to = &spectra[lane * bins + bin];
        count == kLanes ? std::memcpy(to, &square[lane], sizeof(Pack)) : std::memcpy(to, &square[lane], 4 * count);
      }
    }
  }

  /// The analytic signal is the trace plus i times its Hilbert transform, so two real transforms do for a complex one.
  void make_envelope(int last_bin) {
    Pack* parts = imaginary_.data();
    const float scale = 1 / static_cast<float>(length_);
    if (last_bin < length_ / 2) {
      std::fill(parts + 2 * last_bin + 1, parts + length_, Pack{});
      std::copy_n(parts, length_, real_.data());
      plan_.exec(real_.data(), scale, false);
    }
    parts[0] = Pack{};
    if (length_ % 2 == 0) parts[length_ - 1] = Pack{};
    for (int i = 1; i + 1 < length_; i += 2) {
      const Pack real = parts[i];
      parts[i] = parts[i + 1] * scale;
      parts[i + 1] = real * -scale;
    }
    plan_.exec(parts, 1.0F, false);
    float* HWY_RESTRICT a = &at(real_[0], 0);
    const float* HWY_RESTRICT b = &at(parts[0], 0);
    for (int i = 0; i < length_ * kLanes; ++i) a[i] = std::sqrt(a[i] * a[i] + b[i] * b[i]);
  }

  void summarise(int block, std::span<Reading> readings) {
    Pack highest{};
    Pack highest_at{};  // floats hold every index of a record
    const auto add = [&](int i, Pack& sum) HWY_ATTR {
      sum += real_[i];
      highest_at = real_[i] > highest ? Pack{} + static_cast<float>(i) : highest_at;
      highest = real_[i] > highest ? real_[i] : highest;
    };
    Totals all{};
    Totals largest{};
    for (int from = 0; from < length_; from += block) {
      const Totals sums = total(from, std::min(from + block, length_), add);
      for (int lane = 0; lane < kLanes; ++lane) {
        all[lane] += sums[lane];
        if (from + block <= length_) largest[lane] = std::max(largest[lane], sums[lane]);
      }
    }
    for (std::size_t lane = 0; lane < readings.size(); ++lane) {
      readings[lane].set_envelope(all[lane] / length_, largest[lane] / block, at(highest, lane),
                                  static_cast<int>(at(highest_at, lane)));
    }
  }

  int length_;
  pocketfft::detail::pocketfft_r<float> plan_;
  /// The traces, and in the end their envelopes.
  pocketfft::detail::arr<Pack> real_;
  /// Their transforms, and in the end their Hilbert transforms.
  pocketfft::detail::arr<Pack> imaginary_;
};

void make(int length, std::unique_ptr<Transform>& transform) {
  using Pack = float __attribute__((vector_size(HWY_TARGET == HWY_AVX2 ? 32 : 16)));
  if (length <= kLongestInLanes) {
    transform = std::make_unique<PackedTransform<Pack>>(length);
  } else {
    transform = std::make_unique<PackedTransform<float>>(length);
  }
}

}  // namespace millwatch::acoustic::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace millwatch::acoustic {

HWY_EXPORT(make);

std::unique_ptr<Transform> make_transform(int length) {
  std::unique_ptr<Transform> transform;
  HWY_DYNAMIC_DISPATCH(make)(length, transform);
  return transform;
}

}  // namespace millwatch::acoustic
#endif
