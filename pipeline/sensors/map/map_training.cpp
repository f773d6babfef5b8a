#include "pipeline/sensors/map/map_training.hpp"

#include <cmath>
#include <random>

namespace millwatch::sensors::map {
namespace {

constexpr double kLastRadius = 0.9;
constexpr double kFirstRate = 0.5;
constexpr double kLastRate = 0.01;
/// The first grid reaches so many standard deviations from the mean.
constexpr double kFirstReach = 2;

std::span<const float> all_of(const Samples& rows) { return {rows.data(), static_cast<std::size_t>(rows.size())}; }

/// In the order of time, the last state seen would get the whole map.
Samples shuffled(Samples rows) {
  std::mt19937 random(1);  // its raw output, unlike std::shuffle, is the same in every standard library
  for (Index i = rows.rows() - 1; i > 0; --i) rows.row(i).swap(rows.row(static_cast<Index>(random() % (i + 1))));
  return rows;
}

}  // namespace

std::vector<SomEpoch> schedule(const MapPlan& plan) {
  std::vector<SomEpoch> epochs(plan.epochs);
  for (int e = 0; e < plan.epochs; ++e) {
    const double done = plan.epochs == 1 ? 1 : e / (plan.epochs - 1.0);
    const auto between = [&](double first, double last) { return first * std::pow(last / first, done); };
    const double radius = between(plan.side / 2.0, kLastRadius);
    for (int step = 0; step < plan.side; ++step) epochs[e].reach[step] = std::exp(-step * step / (2 * radius * radius));
    epochs[e].rate = static_cast<float>(between(kFirstRate, kLastRate));
  }
  return epochs;
}

SomGrid first_grid(const Samples& rows, int side) {
  const Row mean = rows.cast<double>().colwise().mean();
  const Index count = std::min<Index>(2, rows.cols());
  const PrincipalAxes principal =
      principal_axes((rows.cast<double>().rowwise() - mean) / std::sqrt(static_cast<double>(rows.rows())), count);
  SomGrid grid{side, side, std::vector<float>(rows.cols() * side * side)};
  for (int unit = 0; unit < grid.units(); ++unit) {
    Row weights = mean;
    for (Index axis = 0; axis < count; ++axis) {
      const double place = 2.0 * (axis == 0 ? unit % side : unit / side) / (side - 1) - 1;
      weights += kFirstReach * place * principal.sizes[axis] * principal.axes.col(axis).transpose().array();
    }
    for (Index j = 0; j < weights.size(); ++j) grid.weights[j * grid.units() + unit] = static_cast<float>(weights[j]);
  }
  return grid;
}

SomGrid train_map(Som& som, const Samples& rows, const MapPlan& plan) {
  SomGrid grid = first_grid(rows, plan.side);
  som.load(grid);
  grid.weights = plan.online ? som.train_online(all_of(shuffled(rows)), schedule(plan))
                             : som.train_batch(all_of(rows), schedule(plan));
  return grid;
}

MapQuality::MapQuality(Som& som, const SomGrid& grid, const Samples& rows) : hits(grid.units()) {
  for (const auto& [best, second, distance] : som.place(all_of(rows))) {
    ++hits[best];
    quantisation_error += distance;
    const bool touch = std::abs(best % grid.width - second % grid.width) <= 1 &&
                       std::abs(best / grid.width - second / grid.width) <= 1;
    topographic_error += touch ? 0 : 1;
  }
  quantisation_error /= static_cast<double>(rows.rows());
  topographic_error /= static_cast<double>(rows.rows());
}

std::vector<float> u_matrix(const SomGrid& grid) {
  const auto planes = planes_of(grid);
  std::vector<float> sums(grid.units());
  std::vector<float> counts(grid.units());
  const auto join = [&](int a, int b) {
    const float distance = (planes.col(a) - planes.col(b)).abs().sum();
    for (const int unit : {a, b}) {
      sums[unit] += distance;
      ++counts[unit];
    }
  };
  for (int unit = 0; unit < grid.units(); ++unit) {
    if (unit % grid.width > 0) join(unit, unit - 1);
    if (unit >= grid.width) join(unit, unit - grid.width);
  }
  for (int unit = 0; unit < grid.units(); ++unit) sums[unit] /= counts[unit];
  return sums;
}

}  // namespace millwatch::sensors::map
