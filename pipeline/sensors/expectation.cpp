#include "pipeline/sensors/expectation.hpp"

#include <algorithm>

namespace millwatch::sensors {
namespace {

/// The cost of each new set of missing tags grows with their cube.
constexpr Index kMostMissing = 256;
/// A row is taken for a mixture once it has gone this far toward the other state, as a squared distance.
constexpr double kLeastWay = 25;
/// To stay in the cache.
constexpr Index kRowsAtOnce = 32;

/// Rows as one state sees them. Its precision is I + A diag(1 / variance - 1) A', for the axes A.
struct Sight {
  /// The first `shown` of the unknown tags are those that were asked for.
  Sight(const Normal& state, const Table& rows, const Indices& unknown, Index shown) {
    const Row weights = 1 / state.variance - 1;
    Table along(rows.rows(), state.axes.cols());
    Column squares(rows.rows());
    for (Index first = 0; first < rows.rows(); first += kRowsAtOnce) {
      const Index count = std::min(kRowsAtOnce, rows.rows() - first);
      Table z = (rows.middleRows(first, count).rowwise() - state.centre).rowwise() * state.unit;
      z(Eigen::all, unknown) = 0;
      along.middleRows(first, count) = product(z, state.axes);
      squares.segment(first, count) = z.square().rowwise().sum();
    }
    const Matrix own_axes = state.axes(unknown, Eigen::all);
    const Matrix weighted = own_axes.array().rowwise() * weights;
    const Matrix identity = Matrix::Identity(own_axes.rows(), own_axes.rows());
    const Matrix covariance = solve(identity + product_transposed(weighted, own_axes), identity);
    const Table pull = product_transposed(along, weighted);
    const Table guess = -product(pull, covariance);
    distance = squares + (along.square().rowwise() * weights).rowwise().sum() + (pull * guess).rowwise().sum();

    const Indices asked(unknown.begin(), unknown.begin() + shown);
    const Row unit = state.unit(asked);
    usual = state.centre(asked);
    value = (guess.leftCols(shown).rowwise() / unit).rowwise() + usual;
    sd = covariance.diagonal().head(shown).transpose().array().sqrt() / unit;
    const Table spread = own_axes.topRows(shown).array().square().rowwise() * (state.variance - 1);
    usual_sd = (1 + spread.rowwise().sum()).max(0).sqrt().transpose() / unit;
    // States may differ in nothing but the tags that are shown, so these count too, though a fault in one not by much.
    const Table own = ((rows(Eigen::all, asked).rowwise() - usual).rowwise() / usual_sd).square();
    cost = distance + own.isNaN().select(0, own).log1p().rowwise().sum();
  }

  /// Squared, of the known tags.
  Column distance;
  /// To choose between states.
  Column cost;
  Table value;
  Row sd;
  Row usual;
  Row usual_sd;
};

/// Of `count` rows from `first` on, which all lack the same tags.
void expect_run(const std::vector<Normal>& states, const Table& all, Index first, Index count, const Indices& unknown,
                Expectation& out) {
  // The centres go along as rows, which gives the distances between the states.
  Table rows(count + std::ssize(states), all.cols());
  rows.topRows(count) = all.middleRows(first, count);
  for (Index s = 0; s < std::ssize(states); ++s) rows.row(count + s) = states[s].centre;
  std::vector<Sight> sights;
  sights.reserve(states.size());
  for (const Normal& state : states) sights.emplace_back(state, rows, unknown, out.value.cols());

  for (Index i = 0; i < count; ++i) {
    const Sight& nearest = *std::ranges::min_element(sights, {}, [&](const Sight& s) { return s.cost[i]; });
    const Sight* other = &nearest;
    double share = 0;
    double longest_way = kLeastWay;
    for (Index s = 0; s < std::ssize(states); ++s) {
      const double apart = nearest.distance[count + s];
      const double toward = (nearest.distance[i] - sights[s].distance[i] + apart) / (2 * apart);
      if (apart <= kLeastWay || toward <= 0 || toward * toward * apart <= longest_way) continue;
      longest_way = toward * toward * apart;
      other = &sights[s];
      share = toward;
    }
    const auto mixed = [&](const Row& one, const Row& another) -> Row { return one + share * (another - one); };
    out.value.row(first + i) = mixed(nearest.value.row(i), other->value.row(i));
    out.sd.row(first + i) = mixed(nearest.sd, other->sd);
    out.usual.row(first + i) = mixed(nearest.usual, other->usual);
    out.usual_sd.row(first + i) = mixed(nearest.usual_sd, other->usual_sd);
  }
}

}  // namespace

Expectation expect(const std::vector<Normal>& states, const Table& rows, const Indices& hidden) {
  const Table none = Table::Constant(rows.rows(), std::ssize(hidden), NAN);
  Expectation out{none, none, none, none};
  if (states.empty() || hidden.empty()) return out;
  const auto missing_in = [&](Index i) {
    Mask missing = rows.row(i).isNaN();
    missing(hidden) = false;
    return missing;
  };
  for (Index first = 0, end = 0; first < rows.rows(); first = end) {
    const Mask missing = missing_in(first);
    while (end < rows.rows() && (missing_in(end) == missing).all()) ++end;
    if (missing.count() > std::min(kMostMissing, 3 * (rows.cols() - std::ssize(hidden)) / 4)) continue;
    Indices unknown = hidden;
    std::ranges::copy(indices_of(missing), std::back_inserter(unknown));
    expect_run(states, rows, first, end - first, unknown, out);
  }
  return out;
}

}  // namespace millwatch::sensors
