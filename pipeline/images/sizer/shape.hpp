// A particle's outline, Feret diameters and chord. A `Team` shares the work: one thread on the CPU, a warp on the GPU.
#pragma once

#include <cmath>

#include "pipeline/core/portable.hpp"
#include "pipeline/images/sizer.hpp"

namespace millwatch::images::sizer {

/// The chord is that of the outline without its higher harmonics.
inline constexpr int kHarmonics = 10;
/// A longer outline is taken at this many points, which shortens its chord by under 0.05%.
inline constexpr int kMostCurvePoints = 1024;

/// A step is a digit: '0' is to the right, and each next one 45 degrees further clockwise.
MILLWATCH_PORTABLE inline int step_x(int step) { return (0x901A >> 2 * (step & 7) & 3) - 1; }
MILLWATCH_PORTABLE inline int step_y(int step) { return step_x(step + 6); }

struct Point {
  short x;
  short y;
};

template <class Real>
struct Complex {
  Real x;
  Real y;

  MILLWATCH_PORTABLE Complex operator+(Complex b) const { return {x + b.x, y + b.y}; }
  MILLWATCH_PORTABLE Complex operator*(Complex b) const { return {x * b.x - y * b.y, x * b.y + y * b.x}; }
};

MILLWATCH_PORTABLE inline Complex<double> turn_by(double turns) {
  return {cos(2 * M_PI * turns), sin(2 * M_PI * turns)};
}

struct CurveScratch {
  /// Of the harmonics 1, -1, 2, -2 and so on.
  Complex<double> terms[2 * kHarmonics];
  Complex<float> points[kMostCurvePoints];
};

/// Walks once around a particle that is clear of the frame's border (Moore), and returns the number of steps, which is
/// under twice its area. `edges` gets the leftmost pixel of each row going down, then the rightmost going up.
template <class Inside>
MILLWATCH_PORTABLE int trace(const Particle& particle, int width, Inside inside, char* steps, Point* edges) {
  const int rows = particle.bottom - particle.top + 1;
  for (int row = 0; row < rows; ++row) {
    edges[row] = {static_cast<short>(particle.right), static_cast<short>(particle.top + row)};
    edges[2 * rows - 1 - row] = {static_cast<short>(particle.left), edges[row].y};
  }
  const int start = particle.first % width;
  for (int x = start, y = particle.top, count = 0, step = 0;; step += 6) {
    Point& left = edges[y - particle.top];
    Point& right = edges[2 * rows - 1 - (y - particle.top)];
    if (x < left.x) left.x = static_cast<short>(x);
    if (x > right.x) right.x = static_cast<short>(x);
    for (int tries = 0; !inside(x + step_x(step), y + step_y(step)); ++step) {
      if (++tries == 8) return 0;
    }
    step &= 7;
    if (count > 0 && x == start && y == particle.top && '0' + step == steps[0]) return count;
    steps[count++] = static_cast<char>('0' + step);
    x += step_x(step);
    y += step_y(step);
  }
}

MILLWATCH_PORTABLE inline int cross(Point from, Point a, Point b) {
  return (a.x - from.x) * (b.y - from.y) - (a.y - from.y) * (b.x - from.x);
}

/// Reduces trace()'s edges to the corners of their convex hull, and returns how many there are.
MILLWATCH_PORTABLE inline int wrap(Point* edges, int rows) {
  int corners = 0;
  for (int side = 0; side < 2; ++side) {
    const int start = corners;
    for (int row = 0; row < rows; ++row) {
      const Point next = edges[side * rows + row];
      while (corners >= start + 2 && cross(edges[corners - 2], edges[corners - 1], next) >= 0) --corners;
      edges[corners++] = next;
    }
  }
  return corners;
}

template <class Team, class Position>
MILLWATCH_PORTABLE float largest_distance(const Team& team, const Position* points, int count) {
  float most = 0;
  for (int i = team.lane(); i < count; i += team.size()) {
    for (int j = 0; j < i; ++j) {
      const float x = points[i].x - points[j].x;
      const float y = points[i].y - points[j].y;
      most = x * x + y * y > most ? x * x + y * y : most;
    }
  }
  return sqrtf(team.max(most));
}

/// A hull is narrowest across one of its sides.
template <class Team>
MILLWATCH_PORTABLE float least_width(const Team& team, const Point* hull, int corners) {
  float least = kLongestSide;
  for (int i = team.lane(); i < corners; i += team.size()) {
    const Point from = hull[i];
    const Point to = hull[(i + 1) % corners];
    if (from.x == to.x && from.y == to.y) continue;
    int most = 0;
    for (int j = 0; j < corners; ++j) most = -cross(from, to, hull[j]) > most ? -cross(from, to, hull[j]) : most;
    least = fminf(least, static_cast<float>(most) / hypotf(to.x - from.x, to.y - from.y));
  }
  return -team.max(-least);
}

template <class Team>
MILLWATCH_PORTABLE float longest_chord(const Team& team, const char* steps, int count, CurveScratch& curve) {
  for (int term = team.lane(); term < 2 * kHarmonics; term += team.size()) {
    const int harmonic = (term / 2 + 1) * (term % 2 == 0 ? 1 : -1);
    const Complex<double> turn = turn_by(-harmonic / static_cast<double>(count));
    Complex<double> phase{1.0 / count, 0};
    Complex<double> place{0, 0};
    Complex<double> sum{0, 0};
    for (int i = 0; i < count; ++i) {
      sum = sum + place * phase;
      phase = phase * turn;
      place = place + Complex<double>{1.0 * step_x(steps[i]), 1.0 * step_y(steps[i])};
    }
    curve.terms[term] = sum;
  }
  team.sync();
  const int points = count < kMostCurvePoints ? count : kMostCurvePoints;
  for (int i = team.lane(); i < points; i += team.size()) {
    const Complex<double> turn = turn_by(i / static_cast<double>(points));
    Complex<double> phase = turn;
    Complex<double> sum{0, 0};
    for (int term = 0; term < 2 * kHarmonics; term += 2, phase = phase * turn) {
      sum = sum + curve.terms[term] * phase + curve.terms[term + 1] * Complex<double>{phase.x, -phase.y};
    }
    curve.points[i] = {static_cast<float>(sum.x), static_cast<float>(sum.y)};
  }
  team.sync();
  return largest_distance(team, curve.points, points);
}

/// From the results of trace() and wrap().
template <class Team>
MILLWATCH_PORTABLE Shape shape_of(const Team& team, const char* steps, int count, const Point* hull, int corners,
                                  CurveScratch& curve) {
  const float feret = largest_distance(team, hull, corners);
  // So short an outline has no harmonic to lose.
  const float chord = count <= 2 * kHarmonics + 1 ? feret : longest_chord(team, steps, count, curve);
  return {feret, least_width(team, hull, corners), chord};
}

}  // namespace millwatch::images::sizer
