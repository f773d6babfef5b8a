#pragma once

#include <cmath>

#include "pipeline/meters/kernels/least_squares.hpp"
#include "pipeline/meters/kernels/thermal.hpp"

namespace millwatch::meters {

/// One percentile against temperature, and the fits to it. Both axes are centred, which keeps the sums well scaled.
class Curve {
 public:
  /// Two knots, by their places among the kept bins, and the error of the lines through them.
  struct Knots {
    double sse = INFINITY;
    int first = 0;
    int second = 0;

    MILLWATCH_PORTABLE bool beat(const Knots& other) const {
      return sse != other.sse ? sse < other.sse : first != other.first ? first < other.first : second < other.second;
    }
  };

  /// Bins lie at least so far from each end, and from each other.
  static constexpr int kMargin = 3;

  MILLWATCH_PORTABLE void load(const Thermal& thermal, int curve) {
    count_ = 0;
    mean_x_ = mean_y_ = squares_ = 0;
    for (int bin = 0; bin < kTemperatureBins; ++bin) {
      if (thermal.hours[bin] == 0) continue;
      mean_x_ += x_[count_] = centre_of(bin);
      mean_y_ += y_[count_++] = thermal.percentiles[curve][bin];
    }
    if (count_ == 0) return;
    mean_x_ /= count_;
    mean_y_ /= count_;
    before_[0] = {};
    for (int i = 0; i < count_; ++i) {
      const double x = x_[i] -= mean_x_;
      const double y = y_[i] -= mean_y_;
      squares_ += y * y;
      before_[i + 1] = {before_[i].x + x, before_[i].xx + x * x, before_[i].y + y, before_[i].xy + x * y};
    }
  }

  /// The knots lie before this place.
  MILLWATCH_PORTABLE int knots_end() const { return count_ - kMargin; }

  MILLWATCH_PORTABLE Knots try_knots(int first, int second) const {
    return {lines_at(first, second).sse, first, second};
  }

  MILLWATCH_PORTABLE ThreeLines lines(const Knots& best) const {
    return count_ < Thermal::kLeastForLines ? ThreeLines{} : lines_at(best.first, best.second);
  }

  MILLWATCH_PORTABLE Cubic cubic() const {
    if (count_ < Thermal::kLeastForCubic) return {};
    NormalEquations<4> equations;
    for (int i = 0; i < count_; ++i) equations.add({1, x_[i], x_[i] * x_[i], x_[i] * x_[i] * x_[i], y_[i]});
    const auto fit = equations.solve(0);
    const double* c = fit.coefficients;
    const auto slope = [&](double x) { return c[1] + x * (2 * c[2] + x * 3 * c[3]); };
    const double zero = -mean_x_;
    return {{mean_y_ + c[0] + zero * (c[1] + zero * (c[2] + zero * c[3])), slope(zero), c[2] + 3 * c[3] * zero, c[3]},
            fit.sse,
            slope(x_[0]),
            slope(x_[count_ - 1])};
  }

 private:
  struct Sums {
    double x;
    double xx;
    double y;
    double xy;
  };

  /// The sums of d, d squared and d y over some points, with d their distance from a knot.
  struct Leg {
    double d;
    double dd;
    double dy;
  };

  MILLWATCH_PORTABLE Leg leg(int from, int to, double knot) const {
    const Sums& a = before_[from];
    const Sums& b = before_[to];
    const double x = b.x - a.x;
    const double d = x - (to - from) * knot;
    return {d, b.xx - a.xx - knot * (x + d), b.xy - a.xy - knot * (b.y - a.y)};
  }

  /// Each outer slope meets only its own points, so eliminating both leaves two unknowns.
  MILLWATCH_PORTABLE ThreeLines lines_at(int first, int second) const {
    const double width = x_[second] - x_[first];
    const Leg cold = leg(0, first, x_[first]);
    const Leg mid = leg(first, second, x_[first]);
    const Leg hot = leg(second, count_, x_[second]);
    const double per_cold = 1 / cold.dd;
    const double per_hot = 1 / hot.dd;
    const double hot_ones = count_ - second - hot.d * hot.d * per_hot;
    const double hot_y = before_[count_].y - before_[second].y - hot.d * hot.dy * per_hot;

    const double a = second - cold.d * cold.d * per_cold + hot_ones;
    const double b = mid.d + width * hot_ones;
    const double c = mid.dd + width * width * hot_ones;
    const double p = before_[second].y - cold.d * cold.dy * per_cold + hot_y;
    const double q = mid.dy + width * hot_y;
    const double inverse = 1 / (a * c - b * b);
    const double value = (c * p - b * q) * inverse;
    const double slope = (a * q - b * p) * inverse;
    const double sse = squares_ - cold.dy * cold.dy * per_cold - hot.dy * hot.dy * per_hot - value * p - slope * q;
    // What is left of a perfect fit is rounding, which must not decide between knots.
    return {mean_y_ + value,
            (cold.dy - value * cold.d) * per_cold,
            slope,
            (hot.dy - (value + slope * width) * hot.d) * per_hot,
            sse > 1e-12 * squares_ ? sse : 0,
            static_cast<float>(x_[first] + mean_x_),
            static_cast<float>(x_[second] + mean_x_)};
  }

  // Without initialisers, so that it can lie in a GPU's shared memory.
  int count_;
  double mean_x_;
  double mean_y_;
  double squares_;
  double x_[kTemperatureBins];
  double y_[kTemperatureBins];
  /// Of the points before each.
  Sums before_[kTemperatureBins + 1];
};

}  // namespace millwatch::meters
