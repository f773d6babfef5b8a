// The covariance of a pixel's 27 variables, without its 378 products.
//
// The variables are shifts of three feature images, so the product of two depends only on their features and on the
// lag between them. There are 135 such terms. A term's sum over the shifted frame is that over the frame itself, plus
// the line that the shift brings in, less the one that it pushes out.
#pragma once

#include <cmath>

#include "pipeline/core/portable.hpp"

namespace millwatch::images::sizer {

inline constexpr int kFeatures = 3;
inline constexpr int kVariables = 27;
inline constexpr int kLagTerms = 135;
/// The features themselves follow the products.
inline constexpr int kTerms = kLagTerms + kFeatures;
/// The leading eigenvector comes from squaring the correlations this often, which tells apart eigenvalues that differ
/// by a thousandth.
inline constexpr int kSquarings = 14;

/// Feature `f` at (x, y), times feature `g` at (x + dx, y + dy), with dx from -2 to 2 and dy from 0 to 2.
MILLWATCH_PORTABLE constexpr int lag_term(int f, int g, int dx, int dy) { return ((dy * 3 + f) * 3 + g) * 5 + dx + 2; }

struct Variable {
  MILLWATCH_PORTABLE explicit Variable(int index) : dy(index / 9 - 1), feature(index / 3 % 3), dx(index % 3 - 1) {}
  int dy;
  int feature;
  int dx;
};

/// The rows, or the columns, that a sum is taken over: all of the frame's, or one at its edge.
enum Lines { kAll, kBeforeFirst, kFirst, kLast, kAfterLast, kLineSets };

MILLWATCH_PORTABLE inline int line_at(int lines, int size) {
  return lines <= kFirst ? lines - kFirst : size + lines - kAfterLast;
}

/// Of features from which a typical value has been taken, so that few digits cancel.
struct Moments {
  /// By rows, columns and term.
  double sums[kLineSets][kLineSets][kTerms];

  MILLWATCH_PORTABLE double sum(int variable) const {
    return shifted(kLagTerms + Variable(variable).feature, Variable(variable));
  }

  /// The sum of the centred products.
  MILLWATCH_PORTABLE double scatter(int i, int j, double pixels) const {
    const Variable a(i < j ? i : j);
    const Variable b(i < j ? j : i);
    return shifted(lag_term(a.feature, b.feature, b.dx - a.dx, b.dy - a.dy), a) - sum(i) * sum(j) / pixels;
  }

  /// What scales a variable to a scatter of 1. It is 0 for one that is constant but for rounding.
  MILLWATCH_PORTABLE double scale(int variable, double pixels) const {
    const int feature = Variable(variable).feature;
    const double own = scatter(variable, variable, pixels);
    return own > 1e-6 * sums[kAll][kAll][lag_term(feature, feature, 0, 0)] && own > 0 ? 1 / sqrt(own) : 0;
  }

 private:
  MILLWATCH_PORTABLE double shifted(int term, const Variable& by) const {
    const auto gained = [](int shift) { return shift < 0 ? kBeforeFirst : kAfterLast; };
    const auto lost = [](int shift) { return shift < 0 ? kLast : kFirst; };
    const auto over = [&](int rows) {
      return sums[rows][kAll][term] +
             (by.dx == 0 ? 0 : sums[rows][gained(by.dx)][term] - sums[rows][lost(by.dx)][term]);
    };
    return over(kAll) + (by.dy == 0 ? 0 : over(gained(by.dy)) - over(lost(by.dy)));
  }
};

/// The score is bias + the sum of weight x variable.
struct ScoreFilter {
  float weights[kVariables];
  float bias;
};

}  // namespace millwatch::images::sizer
