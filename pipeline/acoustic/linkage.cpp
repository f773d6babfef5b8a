#include "pipeline/acoustic/linkage.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "pipeline/acoustic/kernels/simd.hpp"

namespace millwatch::acoustic {
namespace {

/// Of items that each point to a lower one of their cluster, or to themselves.
std::vector<int> number_by_lowest(std::vector<int> lower) {
  int clusters = 0;
  for (int item = 0; item < std::ssize(lower); ++item)
    lower[item] = lower[item] == item ? clusters++ : lower[lower[item]];
  return lower;
}

/// The nearest-neighbour chain needs a mean that is above the lesser distance unless both are equal, rounding or not.
float mean_of(float a, float b, double share_of_b) {
  const auto mean = static_cast<float>(a + share_of_b * (static_cast<double>(b) - a));
  return mean > std::min(a, b) || a == b ? mean : std::nextafter(std::min(a, b), INFINITY);
}

/// Cells of at least `cut` a side, and all points whose cells touch, each group in the order of its points.
std::vector<std::vector<int>> groups_of(std::span<const Point> points, Surface surface, double cut) {
  using Cell = std::pair<std::int64_t, std::int64_t>;
  cut *= 1.001;
  const auto around = static_cast<std::int64_t>(std::max(std::floor(surface.circumference / cut), 1.0));
  const double width = surface.circumference > 0 ? surface.circumference / static_cast<double>(around) : cut;
  const auto wrap = [&](std::int64_t column) {
    return surface.circumference > 0 ? (column + around) % around : column;
  };
  std::map<Cell, std::vector<int>> cells;
  for (int i = 0; i < std::ssize(points); ++i) {
    cells[{wrap(std::llround(std::floor(points[i].x / width))), std::llround(std::floor(points[i].y / cut))}].push_back(
        i);
  }

  std::vector<std::vector<int>> groups;
  while (!cells.empty()) {
    std::vector<int>& group = groups.emplace_back();
    for (std::vector<Cell> next{cells.begin()->first}; !next.empty();) {
      const auto cell = cells.extract(next.back());
      next.pop_back();
      if (cell.empty()) continue;
      group.insert(group.end(), cell.mapped().begin(), cell.mapped().end());
      for (int i = 0; i < 9; ++i) next.emplace_back(wrap(cell.key().first + i / 3 - 1), cell.key().second + i % 3 - 1);
    }
    std::ranges::sort(group);
  }
  return groups;
}

}  // namespace

// Follows nearest neighbours until two are each other's, and merges those. As pairs are in a strict order, by distance
// and then by their items, that gives the very tree of always merging the closest pair.
Tree link(std::span<float> matrix, int items, Linkage linkage, double cut) {
  static const Loops loops = best_loops();
  const auto row = [&](int item) { return &matrix[static_cast<std::size_t>(item) * items]; };
  std::vector<int> lower(items);
  std::iota(lower.begin(), lower.end(), 0);
  std::vector<int> open = lower;
  std::vector<int> sizes(items, 1);
  std::vector<float> penalties(items);
  const auto close = [&](int item) {
    penalties[item] = INFINITY;
    open.erase(std::ranges::lower_bound(open, item));
  };
  for (const int item : open) row(item)[item] = INFINITY;

  Tree tree;
  for (std::vector<int> chain; open.size() > 1;) {
    if (chain.empty()) chain.push_back(open[0]);
    const int end = chain.back();
    const int next = loops.nearest(row(end), penalties.data(), open.back() + 1);
    if (row(end)[next] > cut) {
      close(end);
      chain.pop_back();
    } else if (chain.size() < 2 || chain[chain.size() - 2] != next) {
      chain.push_back(next);
    } else {
      chain.resize(chain.size() - 2);
      const auto [a, b] = std::minmax(end, next);
      tree.heights.push_back(row(a)[b]);
      const double share = linkage == Linkage::kUpgma ? static_cast<double>(sizes[b]) / (sizes[a] + sizes[b]) : 0.5;
      sizes[a] += sizes[b];
      lower[b] = a;
      close(b);
      for (const int other : open) {
        if (other != a) row(other)[a] = row(a)[other] = mean_of(row(a)[other], row(b)[other], share);
      }
    }
  }
  std::ranges::sort(tree.heights);
  tree.labels = number_by_lowest(std::move(lower));
  return tree;
}

std::vector<int> link_points(Comparer& comparer, std::span<const Point> points, Surface surface, double cut) {
  std::vector<int> lowest(points.size());
  for (const std::vector<int>& group : groups_of(points, surface, cut)) {
    std::vector<Point> members(group.size());
    std::ranges::transform(group, members.begin(), [&](int i) { return points[i]; });
    const Tree tree =
        link(comparer.separations(members, surface), static_cast<int>(group.size()), Linkage::kUpgma, cut);
    std::vector<int> firsts;
    for (std::size_t i = 0; i < group.size(); ++i) {
      if (tree.labels[i] == std::ssize(firsts)) firsts.push_back(group[i]);
      lowest[group[i]] = firsts[tree.labels[i]];
    }
  }
  return number_by_lowest(std::move(lowest));
}

}  // namespace millwatch::acoustic
