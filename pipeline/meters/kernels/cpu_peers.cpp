#include "pipeline/meters/kernels/cpu_peers.hpp"

#include <cblas.h>

#include <algorithm>

#include "pipeline/meters/kernels/simd.hpp"

namespace millwatch::meters {
namespace {

constexpr int kTile = 1024;
/// Hours in one product. The operands then stay in the cache from their making to their use.
constexpr int kDepth = 384;
constexpr int kCandidates = 16;
/// Well above what rounding does to a cosine from the products.
constexpr float kMargin = 1e-5F;

struct Summary {
  int hours = 0;
  float squares = 0;
};

class Search {
 public:
  Search(std::span<const std::vector<float>> rows, int least_shared)
      : rows_(rows), stride_(static_cast<int>(rows[0].size())), least_shared_(least_shared), candidates_(rows.size()) {
    std::vector<unsigned char> used(stride_);
    for (int row = 0; row < std::ssize(rows); ++row) {
      const PairSums sums = pair(row, row);
      summaries_.push_back({sums.hours, sums.own_squares});
      if (sums.cosine(least_shared) == kNoCosine) continue;
      order_.push_back(row);
      std::ranges::transform(used, rows[row], used.begin(),
                             [](int any, float x) { return any | (std::isnan(x) ? 0 : 1); });
    }
    used_hours_ = static_cast<int>(std::ranges::count(used, 1));
    for (int hour = 0; hour < stride_; hour += kDepth) {
      if (std::count(&used[hour], used.data() + std::min(stride_, hour + kDepth), 1) > 0) depths_.push_back(hour);
    }
    // Rows without gaps of their own take a third of the work, so they are kept together.
    whole_ =
        std::ranges::stable_partition(order_, [&](int row) { return summaries_[row].hours == used_hours_; }).begin() -
        order_.begin();
  }

  std::vector<Peers> run() {
    std::vector<Tile> tiles;
    const int count = static_cast<int>(order_.size());
    for (int first = 0; first < count; first += static_cast<int>(tiles.back().rows.size())) {
      const int end = std::min(first + kTile, first < whole_ ? whole_ : count);
      tiles.push_back({std::span(order_).subspan(first, end - first), first < whole_});
    }
    for (std::size_t i = 0; i < tiles.size(); ++i) {
      for (std::size_t j = 0; j <= i; ++j) compare(tiles[i], tiles[j]);
    }
    std::vector<Peers> found(rows_.size());
    for (const int row : order_) {
      const auto& candidates = candidates_[row].peers;
      for (const Peer& peer : candidates) {
        if (peer.row < 0 || peer.cosine < candidates[kPeers - 1].cosine - kMargin) break;
        found[row].offer({peer.row, pair(row, peer.row).cosine(least_shared_)});
      }
    }
    return found;
  }

 private:
  struct Tile {
    std::span<const int> rows;
    bool whole;
  };

  PairSums pair(int own, int other) const { return loops_.pair(rows_[own].data(), rows_[other].data(), stride_); }

  template <class Term>
  void pack(const Tile& tile, int hour, int depth, std::vector<float>& out, Term term) const {
    out.resize(tile.rows.size() * depth);
    for (std::size_t i = 0; i < tile.rows.size(); ++i)
      std::transform(&rows_[tile.rows[i]][hour], rows_[tile.rows[i]].data() + hour + depth, &out[i * depth], term);
  }

  /// out[i][j] is the sum of own(a[i]) other(b[j]). A symmetric one has only its lower half.
  template <class Own, class Other>
  void multiply(const Tile& a, const Tile& b, Own own, Other other, std::vector<float>& out) {
    const int height = static_cast<int>(a.rows.size());
    const int width = static_cast<int>(b.rows.size());
    out.assign(a.rows.size() * width, 0);
    for (const int hour : depths_) {
      const int depth = std::min(kDepth, stride_ - hour);
      pack(a, hour, depth, left_, own);
      if (&a == &b && std::is_same_v<Own, Other>) {
        cblas_ssyrk(CblasRowMajor, CblasLower, CblasNoTrans, height, depth, 1, left_.data(), depth, 1, out.data(),
                    width);
        continue;
      }
      pack(b, hour, depth, right_, other);
      cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, height, width, depth, 1, left_.data(), depth, right_.data(),
                  depth, 1, out.data(), width);
    }
  }

  void compare(const Tile& a, const Tile& b) {
    const auto value = [](float x) { return std::isnan(x) ? 0 : x; };
    const auto square = [value](float x) { return value(x) * value(x); };
    const auto valid = [](float x) { return std::isnan(x) ? 0.0F : 1.0F; };
    const auto fewest = [&](const Tile& tile) {
      return summaries_[*std::ranges::min_element(tile.rows, {}, [&](int row) { return summaries_[row].hours; })].hours;
    };
    const bool same = &a == &b;
    const bool may_share_few = fewest(a) + fewest(b) - used_hours_ < least_shared_;
    multiply(a, b, value, value, products_);
    if (!b.whole) multiply(a, b, square, valid, own_squares_);
    if (!a.whole && !same) multiply(a, b, valid, square, other_squares_);
    if (may_share_few) multiply(a, b, valid, valid, shared_);

    const std::size_t width = b.rows.size();
    for (std::size_t i = 0; i < a.rows.size(); ++i) {
      for (std::size_t j = 0; j < (same ? i : width); ++j) {
        const std::size_t cell = i * width + j;
        const int own = a.rows[i];
        const int other = b.rows[j];
        const float cosine = PairSums{products_[cell], b.whole ? summaries_[own].squares : own_squares_[cell],
                                      a.whole ? summaries_[other].squares
                                      : same  ? own_squares_[j * width + i]
                                              : other_squares_[cell],
                                      may_share_few ? static_cast<int>(shared_[cell]) : least_shared_}
                                 .cosine(least_shared_);
        candidates_[own].offer({other, cosine});
        candidates_[other].offer({own, cosine});
      }
    }
  }

  Loops loops_ = best_loops();
  std::span<const std::vector<float>> rows_;
  int stride_;
  int least_shared_;
  std::vector<Summary> summaries_;
  /// Of the rows that can have peers. The first `whole_` have all the hours that any has, which are `used_hours_`.
  std::vector<int> order_;
  int whole_ = 0;
  int used_hours_ = 0;
  /// Where the products begin that have any such hour.
  std::vector<int> depths_;
  std::vector<Nearest<kCandidates>> candidates_;
  std::vector<float> left_;
  std::vector<float> right_;
  std::vector<float> products_;
  std::vector<float> own_squares_;
  std::vector<float> other_squares_;
  std::vector<float> shared_;
};

}  // namespace

std::vector<Peers> cpu_peers(std::span<const std::vector<float>> rows, int least_shared) {
  return rows.empty() ? std::vector<Peers>() : Search(rows, least_shared).run();
}

}  // namespace millwatch::meters
