#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "pipeline/meters/kernels/least_squares.hpp"

namespace millwatch::meters {

inline constexpr int kDayHours = 24;
inline constexpr int kLags = 3;
/// The lags, a constant, and the degrees of heating and of cooling.
inline constexpr int kWeatherColumns = kLags + 3;

/// Which slots are fitted for each hour of the day. It is the same for all meters.
///
/// A line is a run of slots that go with the hours 0 to 23. A day takes two lines if the clocks change in it or the
/// ring wraps.
struct ParxPlan {
  /// Both are by slot, and the window begins at `oldest`. Without temperatures, only the lags are fitted.
  ParxPlan(int oldest, std::span<const int> hours_of_day, std::span<const double> temperatures);

  bool weather;
  /// Of each line: the slot of hour 0, which may lie outside the ring.
  std::vector<int> firsts;
  /// kDayHours for each line. `heat` is NaN where there is nothing to fit.
  std::vector<float> heat;
  std::vector<float> cool;
};

struct ParxFit {
  float coefficients[kWeatherColumns];
  float rmse;
  /// 0 if there were too few for a model.
  std::uint16_t rows;
  std::uint16_t kept;
};

template <int kColumns>
MILLWATCH_PORTABLE ParxFit fit_parx(NormalEquations<kColumns>& equations, int rows) {
  constexpr int kLeastRows = 14;
  ParxFit fit{};
  if (rows < kLeastRows) return fit;
  const auto solution = equations.solve(1e-5);
  for (int j = 0; j < kColumns; ++j) fit.coefficients[j] = static_cast<float>(solution.coefficients[j]);
  fit.rmse = static_cast<float>(std::sqrt(solution.sse / rows));
  fit.rows = rows;
  fit.kept = solution.kept;
  return fit;
}

}  // namespace millwatch::meters
