#pragma once

#include <numbers>

#include "pipeline/acoustic/kernels/locator.hpp"

// The search for one burst's position, for both back ends.
namespace millwatch::acoustic {

struct Lowest {
  double value = INFINITY;
  int index = 0;

  MILLWATCH_PORTABLE bool beats(const Lowest& other) const {
    return value < other.value || (value == other.value && index < other.index);
  }
};

/// The Team is one thread or a warp, whose members all get the same answers. Of the items from 0 up to a count,
/// lowest(count, rate) returns the Lowest that rate(item) gives, and each_where(count, test, act) acts on those that
/// pass the test.
template <class Team>
class PositionSearch {
 public:
  MILLWATCH_PORTABLE PositionSearch(const Search& search, const Arrival* arrivals, int count)
      : search_(search), arrivals_(arrivals), count_(count), round_(search.surface.circumference > 0) {
    const double steps = (search.high.x - search.low.x) / search.step;
    columns_ = static_cast<int>(round_ ? ceil(steps - kSlack) : floor(steps + kSlack) + 1);
    rows_ = static_cast<int>(floor((search.high.y - search.low.y) / search.step + kSlack)) + 1;
  }

  MILLWATCH_PORTABLE Fix run() {
    Fix fix;
    best_ = guess();
    visit<kCoarse>(whole());
    const bool settled = descend(fix, kFinestStep);
    const Point p = fix.position;
    fix.on_edge = (!round_ && (p.x <= search_.low.x || p.x >= search_.high.x)) ||
                  (search_.low.y < search_.high.y && (p.y <= search_.low.y || p.y >= search_.high.y));
    fix.ambiguous = fix.residual <= search_.gate && (!settled || has_rival(fix));
    return fix;
  }

 private:
  /// The grid is searched in tiles of so many nodes a side, and those in tiles of kSide.
  static constexpr int kSide = 8;
  static constexpr int kCoarse = kSide * kSide;
  static constexpr double kSlack = 1e-9;
  static constexpr double kFinestStep = 1e-8;
  /// Only a valley without a clear bottom takes so many.
  static constexpr int kMostMoves = 20000;
  static constexpr double kRivalGates = 10;

  /// Nodes of the grid.
  struct Tile {
    int column, row, columns, rows;

    MILLWATCH_PORTABLE int parts(int side) const { return ((columns + side - 1) / side) * ((rows + side - 1) / side); }
    MILLWATCH_PORTABLE Tile part(int side, int index) const {
      const int high = (rows + side - 1) / side;
      const int i = index / high * side;
      const int j = index % high * side;
      return {column + i, row + j, columns - i < side ? columns - i : side, rows - j < side ? rows - j : side};
    }
  };

  MILLWATCH_PORTABLE Tile whole() const { return {0, 0, columns_, rows_}; }
  MILLWATCH_PORTABLE Point node(double column, double row) const {
    return {search_.low.x + column * search_.step, search_.low.y + row * search_.step};
  }
  MILLWATCH_PORTABLE Point centre(const Tile& tile) const {
    return node(tile.column + (tile.columns - 1) / 2.0, tile.row + (tile.rows - 1) / 2.0);
  }

  MILLWATCH_PORTABLE double residual(Point p) const {
    double first = 0;
    double sum = 0;
    double squares = 0;
    for (int i = 0; i < count_; ++i) {
      const Arrival& a = arrivals_[i];
      const double lag = a.path - sqrt(search_.surface.squared_distance(p, a.sensor) + a.height * a.height);
      if (i == 0) first = lag;  // so that little cancels below
      sum += lag - first;
      squares += (lag - first) * (lag - first);
    }
    return sqrt(fmax(squares - sum * sum / count_, 0.0) / count_);
  }

  MILLWATCH_PORTABLE double cost(Point p) const {
    return shunning_ && search_.surface.distance(p, shunned_) < kRivalGates * search_.gate ? INFINITY : residual(p);
  }

  MILLWATCH_PORTABLE Lowest best_node(const Tile& tile) const {
    return Team::lowest(tile.parts(1), [&](int index) {
      const Tile one = tile.part(1, index);
      return Lowest{cost(centre(one)), one.column * rows_ + one.row};
    });
  }

  /// A good node, which lets visit() pass over most tiles.
  MILLWATCH_PORTABLE Lowest guess() const {
    Tile tile = whole();
    for (int side = kCoarse; side > 1; side /= kSide) {
      const auto rate = [&](int index) { return Lowest{residual(centre(tile.part(side, index))), index}; };
      tile = tile.part(side, Team::lowest(tile.parts(side), rate).index);
    }
    return best_node(tile);
  }

  /// The residual changes by no more than the position does, so this finds the very node that trying all would.
  template <int kParts>
  MILLWATCH_PORTABLE void visit(const Tile& tile) {
    const auto promising = [&](int index) {
      const Tile part = tile.part(kParts, index);
      const double reach = Surface{}.distance(centre(part), node(part.column, part.row));
      return residual(centre(part)) - reach <= best_.value + kSlack;
    };
    Team::each_where(tile.parts(kParts), promising, [&](int index) {
      if constexpr (kParts > kSide) {
        visit<kSide>(tile.part(kParts, index));
      } else if (const Lowest found = best_node(tile.part(kParts, index)); found.beats(best_)) {
        best_ = found;
      }
    });
  }

  MILLWATCH_PORTABLE Point neighbour(Point p, double step, int index) const {
    const int place = index + (index >= 4 ? 1 : 0);  // of three by three, without the middle
    const int right = place / 3 - 1;
    const double x = p.x + right * step;
    return {round_ ? search_.surface.wrap(x) : fmin(fmax(x, search_.low.x), search_.high.x),
            fmin(fmax(p.y + (place % 3 - 1) * step, search_.low.y), search_.high.y)};
  }

  /// From the best node. False if it never came to rest.
  MILLWATCH_PORTABLE bool descend(Fix& fix, double finest) const {
    const int column = best_.index / rows_;
    fix = {node(column, best_.index % rows_), best_.value};
    int moves = 0;
    for (double step = search_.step; step >= finest && moves < kMostMoves;) {
      const Lowest next = Team::lowest(8, [&](int i) { return Lowest{cost(neighbour(fix.position, step, i)), i}; });
      if (next.value < fix.residual) {
        fix = {neighbour(fix.position, step, next.index), next.value};
        ++moves;
      } else {
        step /= 2;
      }
    }
    return moves < kMostMoves;
  }

  /// Such as the mirror image in a row of sensors, or the rest of a valley that points away from them.
  MILLWATCH_PORTABLE bool has_rival(const Fix& fix) {
    const double as_good = fmin(fmax(2 * fix.residual, search_.gate / 2), search_.gate);
    shunning_ = true;
    shunned_ = fix.position;
    best_ = {as_good + search_.step / std::numbers::sqrt2, -1};
    visit<kCoarse>(whole());
    if (best_.index < 0) return false;
    Fix rival;
    descend(rival, search_.gate / 100);
    return rival.residual <= as_good;
  }

  const Search& search_;
  const Arrival* arrivals_;
  int count_;
  bool round_;
  int columns_ = 0;
  int rows_ = 0;
  /// Its index is column * rows_ + row.
  Lowest best_;
  bool shunning_ = false;
  Point shunned_;
};

}  // namespace millwatch::acoustic
