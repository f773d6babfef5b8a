#include "pipeline/sensors/baseline/states.hpp"

#include <algorithm>
#include <cmath>

namespace millwatch::sensors {
namespace {

constexpr double kClip = 6;
constexpr Index kAxes = 8;
constexpr Index kGridPoints = 101;
/// A valley's density, over that of the lower peak beside it.
constexpr double kValleyDepth = 0.1;
/// In standard deviations within groups.
constexpr double kApart = 5;
/// Of the rows, in ready states.
constexpr double kLeastCover = 0.8;

/// Adds a Gaussian to a density on an even grid. Its values follow by two products each, in place of an exp().
void add_kernel(Column& density, double start, double step, double centre, double variance, double weight) {
  constexpr double kNegligible = 1e-30;
  const auto nearest = static_cast<Index>(std::clamp(std::round((centre - start) / step), 0.0, kGridPoints - 1.0));
  const double offset = start + static_cast<double>(nearest) * step - centre;
  const double top = weight * std::exp(-offset * offset / (2 * variance)) / std::sqrt(variance);
  const double bend = std::exp(-step * step / variance);
  density[nearest] += top;
  for (const int way : {-1, 1}) {
    double ratio = std::exp(-(way * offset * step + step * step / 2) / variance);
    double value = top;
    for (Index i = nearest + way; i >= 0 && i < kGridPoints && value > kNegligible; i += way) {
      value *= ratio;
      ratio *= bend;
      density[i] += value;
    }
  }
}

struct Valley {
  double depth = 1;
  double position = 0;
};

/// The deepest one along an axis that leaves `least` rows on either side.
Valley deepest_valley(const Column& position, const Column& variance, const Column& rows, double least) {
  const double total = rows.sum();
  const double low = weighted_quantile(position, rows, least / 2 / total);
  const double high = weighted_quantile(position, rows, 1 - least / 2 / total);
  if (high - low < 1e-9) return {};
  const Column grid = Column::LinSpaced(kGridPoints, low, high);
  const double smoothing = std::pow((high - low) / 50, 2);

  Column density = Column::Zero(kGridPoints);
  Column just_below = Column::Zero(kGridPoints + 1);
  for (Index i = 0; i < rows.size(); ++i) {
    add_kernel(density, low, grid[1] - low, position[i], variance[i] + smoothing, rows[i]);
    just_below[std::upper_bound(grid.begin(), grid.end(), position[i]) - grid.begin()] += rows[i];
  }

  Valley best;
  double below = 0;
  for (Index i = 0; i < kGridPoints; ++i) {
    below += just_below[i];
    if (std::min(below, total - below) < least) continue;
    const double peak = std::min(density.head(i + 1).maxCoeff(), density.tail(kGridPoints - i).maxCoeff());
    if (density[i] < best.depth * peak) best = {density[i] / peak, grid[i]};
  }
  return best;
}

/// The two sides of the group's deepest valley, or none.
std::vector<Indices> cut(const Clusters& clusters, const Indices& group, double least) {
  const Column rows = clusters.count(group);
  if (rows.sum() < 2 * least) return {};
  Table x = (clusters.mean(group, Eigen::all).rowwise() - median_of(clusters, group)).max(-kClip).min(kClip);
  x.rowwise() -= Row((x.colwise() * rows).colwise().sum() / rows.sum());
  const Matrix axes = principal_axes(x.colwise() * rows.sqrt(), std::min({kAxes, x.rows(), x.cols()})).axes;
  const Table positions = product(x, axes);
  const Table variances = product(clusters.variance(group, Eigen::all), axes.array().square());

  Valley best{.depth = kValleyDepth};
  Index best_axis = -1;
  for (Index axis = 0; axis < axes.cols(); ++axis) {
    const Valley valley = deepest_valley(positions.col(axis), variances.col(axis), rows, least);
    if (valley.depth >= best.depth) continue;
    best = valley;
    best_axis = axis;
  }
  if (best_axis < 0) return {};
  std::vector<Indices> sides(2);
  for (Index i = 0; i < rows.size(); ++i) sides[positions(i, best_axis) < best.position ? 0 : 1].push_back(group[i]);
  return sides;
}

std::vector<Indices> split(const Clusters& clusters, Indices all, double least) {
  std::vector<Indices> done;
  std::vector<Indices> uncut{std::move(all)};
  while (!uncut.empty()) {
    Indices group = std::move(uncut.back());
    uncut.pop_back();
    const std::vector<Indices> sides = cut(clusters, group, least);
    if (sides.empty()) done.push_back(std::move(group));
    uncut.insert(uncut.end(), sides.begin(), sides.end());
  }
  return done;
}

/// How many standard deviations apart each two centres are, along their joining line.
Table separations(const Clusters& clusters, const std::vector<Indices>& groups, const Table& centres) {
  const Column share = clusters.count / clusters.count.sum();
  const Row inner = (clusters.variance.min(1).colwise() * share).colwise().sum();
  // Projected on the centres once, the scatter gives the variance along every joining line.
  Matrix scatter = Matrix::Zero(centres.rows(), centres.rows());
  for (Index g = 0; g < centres.rows(); ++g) {
    const Table deviation = (clusters.mean(groups[g], Eigen::all).rowwise() - centres.row(g)).max(-1).min(1);
    const Matrix along = product_transposed(deviation.colwise() * Column(share(groups[g]).sqrt()), centres);
    scatter += transposed_product(along, along);
  }

  Table apart = Table::Constant(centres.rows(), centres.rows(), HUGE_VAL);
  for (Index b = 0; b < centres.rows(); ++b) {
    for (Index a = 0; a < b; ++a) {
      const Row line = (centres.row(a) - centres.row(b)).square();
      const double variance = scatter(a, a) + scatter(b, b) - 2 * scatter(a, b) + (inner * line).sum();
      apart(a, b) = line.sum() / std::sqrt(std::max(variance, 1e-30));
    }
  }
  return apart;
}

void join_close_groups(const Clusters& clusters, std::vector<Indices>& groups) {
  Table centres(std::ssize(groups), clusters.mean.cols());
  for (Index g = 0; g < centres.rows(); ++g) centres.row(g) = median_of(clusters, groups[g]);
  while (groups.size() > 1) {
    Index kept = 0;
    Index joined = 0;
    if (separations(clusters, groups, centres).minCoeff(&kept, &joined) >= kApart) return;
    groups[kept].insert(groups[kept].end(), groups[joined].begin(), groups[joined].end());
    centres.row(kept) = median_of(clusters, groups[kept]);
    groups[joined].swap(groups.back());
    groups.pop_back();
    centres.row(joined) = centres.row(std::ssize(groups));
    centres.conservativeResize(std::ssize(groups), Eigen::NoChange);
  }
}

}  // namespace

Presence::Presence(const Column& rows_per_window) : usual(weighted_quantile(rows_per_window, rows_per_window + 1e-9)) {}

FoundStates find_states(const Training& training, const SensorConfig& config) {
  const Clusters& clusters = training.clusters;
  const double total = clusters.count.sum();
  const double least = std::max({20.0, static_cast<double>(config.window()) / 10, total / 200});
  std::vector<Indices> groups = split(clusters, training.everything(), least);
  join_close_groups(clusters, groups);

  double covered = 0;
  for (Indices& group : groups) {
    std::ranges::sort(group);
    const Column rows = training.rows_per_window(group, config.panes);
    const bool ready = (rows >= Presence(rows).least()).count() >= Presence::windows_needed(config.panes);
    if (ready) covered += clusters.count(group).sum();
  }
  if (covered < kLeastCover * total) return {.states = {training.everything()}, .fell_back = groups.size() > 1};

  // The order of micro-clusters within a pane differs between back ends, and must not show in the states' names.
  std::ranges::sort(groups, {}, [&](const Indices& group) {
    return std::pair(training.pane_of[group[0]], -training.rows_per_pane(group)[training.pane_of[group[0]]]);
  });
  return {.states = std::move(groups)};
}

Row median_of(const Clusters& clusters, const Indices& which) {
  const Column rows = clusters.count(which);
  Row median(clusters.mean.cols());
  for (Index j = 0; j < median.size(); ++j) median[j] = weighted_quantile(clusters.mean(which, j), rows);
  return median;
}

}  // namespace millwatch::sensors
