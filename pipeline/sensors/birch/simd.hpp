#pragma once

// The inner loops of the CPU back end, compiled for each instruction set and chosen at run time.

#include <span>
#include <vector>

namespace millwatch::sensors::birch {

/// Rows or node means, addressed by number.
struct Points {
  const float* values = nullptr;
  int tags = 0;
  /// The rows behind each point. Null counts each point as one row.
  const double* counts = nullptr;
};

/// A point's cheapest partner.
struct Link {
  int partner = -1;
  float cost = 0;
};

enum class Among { kAll, kEarlier };

/// Sets links[q] for each q in `query_ids`. Ties go to the first candidate. With kEarlier the two lists are the same,
/// a point looks only at those listed before it, and the first gets partner -1.
void find_cheapest(const Points& queries, std::span<const int> query_ids, const Points& candidates,
                   std::span<const int> candidate_ids, Among among, std::span<Link> links, std::vector<float>& scratch);

/// One node's arrays. `point` is the mean rounded for the search.
struct NodeView {
  double* count;
  double* mean;
  double* squares;
  float* point;
};

void add_row(const NodeView& node, const float* row, int tags);
void add_node(const NodeView& node, const NodeView& other, int tags);

}  // namespace millwatch::sensors::birch
