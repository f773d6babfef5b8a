#pragma once

#include <bit>
#include <cstdint>

namespace millwatch::meters {

/// Integers in the order of the readings, so that a percentile is found by halving a range, without sorting.
inline constexpr std::int32_t kMissingKey = INT32_MAX;

inline std::int32_t key_of(float reading) {
  const auto bits = std::bit_cast<std::int32_t>(reading);
  const std::int32_t size = bits & INT32_MAX;
  return size > 0x7F800000 ? kMissingKey : bits < 0 ? -size : size;
}

inline float reading_of(std::int32_t key) { return std::bit_cast<float>(key < 0 ? -key | INT32_MIN : key); }

/// Closes in on a key that parts the two readings between which a percentile lies.
struct PercentileSearch {
  /// The keys of the valid hours run from `least` to `most`.
  PercentileSearch(int curve, int hours, std::int32_t least, std::int32_t most)
      : tenths((curve == 0 ? 1 : 9) * (hours - 1)), low(least), high(most), up_to_high(hours) {}

  bool done() const { return low == high; }
  std::int32_t probe() const {
    return low + static_cast<std::int32_t>((static_cast<std::uint32_t>(high) - static_cast<std::uint32_t>(low)) / 2);
  }

  /// With the number of keys at or below probe().
  void narrow(int up_to_probe) {
    const std::int32_t middle = probe();
    const bool enough = up_to_probe >= wanted();
    low = done() || up_to_probe == wanted() ? middle : enough ? low : middle + 1;
    high = enough ? middle : high;
    up_to_high = enough ? up_to_probe : up_to_high;
  }

  /// When done: from the greatest key at or below probe(), and the least above it.
  float result(std::int32_t below, std::int32_t above) const {
    const double lower = reading_of(below);
    if (up_to_high > wanted()) return static_cast<float>(lower);  // the two are equal
    return static_cast<float>(lower + (tenths % 10) * (reading_of(above) - lower) / 10);
  }

  int wanted() const { return tenths / 10 + 1; }

  /// The percentile's place among the sorted readings.
  int tenths;
  std::int32_t low;
  std::int32_t high;
  int up_to_high;
};

}  // namespace millwatch::meters
