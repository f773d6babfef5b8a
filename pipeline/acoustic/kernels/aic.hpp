#pragma once

#include <cmath>

#include "pipeline/core/portable.hpp"

// Akaike's criterion for the start of a burst, for both back ends.
namespace millwatch::acoustic {

/// A pick leaves at least so many samples on either side.
inline constexpr int kAicMargin = 10;

/// The sums of x and of x squared.
struct Moments {
  double sum = 0;
  double squares = 0;

  MILLWATCH_PORTABLE void add(double x) {
    sum += x;
    squares += x * x;
  }
  MILLWATCH_PORTABLE Moments operator+(const Moments& other) const {
    return {sum + other.sum, squares + other.squares};
  }
  MILLWATCH_PORTABLE Moments operator-(const Moments& other) const {
    return {sum - other.sum, squares - other.squares};
  }
  /// The sum of the squared deviations of so many samples.
  MILLWATCH_PORTABLE double scatter(int count) const { return squares - sum * sum / count; }
  MILLWATCH_PORTABLE double deviation(int count) const { return sqrt(fmax(scatter(count), 0.0) / count); }
};

/// Of the `length` samples that end with the peak.
struct Aic {
  MILLWATCH_PORTABLE Aic(const Moments& all, int length, double peak)
      : all(all), length(length), least_variance(1e-12 * fmin(1.0, peak * peak)) {}

  MILLWATCH_PORTABLE double log_variance(double scatter, int count) const {
    return log(fmax(scatter / count, least_variance));
  }
  /// For a pick at k, with the moments of the samples before it.
  MILLWATCH_PORTABLE double at(int k, const Moments& before) const {
    const int rest = length - k;
    return k * log_variance(before.scatter(k), k) + (rest - 1) * log_variance((all - before).scatter(rest), rest);
  }

  Moments all;
  int length;
  /// It shrinks with a signal in volts, whose real noise can be below any fixed floor.
  double least_variance;
};

}  // namespace millwatch::acoustic
