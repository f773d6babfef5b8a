#include "pipeline/acoustic/linkage.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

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

/// The distances of clusters, each of which goes by its lowest item. A merge only writes its own row, as a column
/// would miss the cache at every cell. Another row fetches what it lacks when it is next looked at.
class Distances {
 public:
  Distances(std::span<float> matrix, int items) : matrix_(matrix), penalties_(items), seen_(items), end_(items) {
    for (int item = 0; item < items; ++item) row(item)[item] = INFINITY;
  }

  /// The lowest cluster that is still open, or -1.
  int first() const { return begin_ < end_ ? begin_ : -1; }

  /// With its distance, which is infinite if no other is open.
  std::pair<int, float> nearest(int cluster) {
    const float* distances = current_row(cluster);
    const int found = begin_ + loops_.nearest(distances + begin_, &penalties_[begin_], end_ - begin_);
    return {found, distances[found] + penalties_[found]};
  }

  void merge(int into, int other, double share_of_other) {
    float* merged = current_row(into);
    loops_.blend(merged + begin_, current_row(other) + begin_, end_ - begin_, share_of_other);
    merged[into] = INFINITY;
    merged[other] = 0;  // blending must find no infinity there
    close(other);
    forget(into);
    changes_.push_back({into, seen_[into] = ++merges_});
  }

  void close(int cluster) {
    penalties_[cluster] = INFINITY;
    forget(cluster);
    while (begin_ < end_ && penalties_[begin_] > 0) ++begin_;
    while (begin_ < end_ && penalties_[end_ - 1] > 0) --end_;
  }

 private:
  struct Change {
    int cluster;
    int merge;
  };

  float* row(int cluster) const { return &matrix_[cluster * seen_.size()]; }
  float* current_row(int cluster) {
    float* own = row(cluster);
    const auto missed = std::ranges::upper_bound(changes_, std::exchange(seen_[cluster], merges_), {}, &Change::merge);
    for (const Change& change : std::span(missed, changes_.end())) own[change.cluster] = row(change.cluster)[cluster];
    return own;
  }
  void forget(int cluster) {
    std::erase_if(changes_, [&](const Change& change) { return change.cluster == cluster; });
  }

  Loops loops_ = best_loops();
  std::span<float> matrix_;
  /// Infinite for the closed ones.
  std::vector<float> penalties_;
  /// The merges that each row knows of.
  std::vector<int> seen_;
  /// The last merge of each open cluster, in order.
  std::vector<Change> changes_;
  int merges_ = 0;
  /// The open ones are within these.
  int begin_ = 0;
  int end_;
};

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

/// Whether UPGMA must end with one cluster, as it does for most cracks. Two clusters are on average no further apart
/// than the sum of their mean distances from any centre. For one that is at most the mean of all, and for any other at
/// most the greatest, so there is always a pair to merge.
bool is_tight(std::span<const Point> points, Surface surface, double cut) {
  const Point centre = centre_of(points, surface);
  double sum = 0;
  double most = 0;
  for (const Point& point : points) {
    const double distance = surface.distance(centre, point);
    sum += distance;
    most = std::max(most, distance);
  }
  return sum / static_cast<double>(points.size()) + most <= 0.999 * cut;
}

}  // namespace

Point centre_of(std::span<const Point> points, Surface surface) {
  Point sum;
  for (const Point& point : points) sum = {sum.x + surface.across(points[0].x, point.x), sum.y + point.y};
  const auto count = static_cast<double>(points.size());
  return {surface.wrap(points[0].x + sum.x / count), sum.y / count};
}

// Follows nearest neighbours until two are each other's, and merges those. As pairs are in a strict order, by distance
// and then by their items, that gives the very tree of always merging the closest pair.
Tree link(std::span<float> matrix, int items, Linkage linkage, double cut) {
  Distances distances(matrix, items);
  std::vector<int> lower(items);
  std::iota(lower.begin(), lower.end(), 0);
  std::vector<int> sizes(items, 1);
  Tree tree;
  for (std::vector<int> chain; distances.first() >= 0;) {
    if (chain.empty()) chain.push_back(distances.first());
    const int end = chain.back();
    const auto [next, distance] = distances.nearest(end);
    if (distance > cut) {
      distances.close(end);
      chain.pop_back();
    } else if (chain.size() < 2 || chain[chain.size() - 2] != next) {
      chain.push_back(next);
    } else {
      chain.resize(chain.size() - 2);
      const auto [a, b] = std::minmax(end, next);
      tree.heights.push_back(distance);
      distances.merge(a, b, linkage == Linkage::kUpgma ? static_cast<double>(sizes[b]) / (sizes[a] + sizes[b]) : 0.5);
      sizes[a] += sizes[b];
      lower[b] = a;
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
    if (is_tight(members, surface, cut)) {
      for (const int i : group) lowest[i] = group[0];
      continue;
    }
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
