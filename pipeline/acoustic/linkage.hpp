#pragma once

#include <span>
#include <vector>

#include "pipeline/acoustic/kernels/comparer.hpp"

namespace millwatch::acoustic {

/// How far a merged cluster is from another: the mean of its two parts' distances, by their sizes or plain.
enum class Linkage { kUpgma, kWpgma };

struct Tree {
  /// Of each item. Clusters are numbered from 0, by their lowest item.
  std::vector<int> labels;
  /// Of the merges, rising.
  std::vector<float> heights;
};

/// Of points that lie within half of the circumference.
Point centre_of(std::span<const Point> points, Surface surface);

/// Merges the closest two clusters while they are at most `cut` apart; of equal pairs, that with the lowest items.
/// It takes quadratic time, and uses up the symmetric matrix.
Tree link(std::span<float> matrix, int items, Linkage linkage, double cut);

/// The labels that UPGMA gives points. Groups that are too far apart to merge get a matrix each.
std::vector<int> link_points(Comparer& comparer, std::span<const Point> points, Surface surface, double cut);

}  // namespace millwatch::acoustic
