#include "pipeline/sensors/faults/state_rows.hpp"

#include <algorithm>

#include "pipeline/sensors/faults/state_groups.hpp"

namespace millwatch::sensors::faults {
namespace {

/// Ramps in a model hide those that are left, so it takes a second look.
constexpr int kRounds = 2;
/// Times the state's 99th percentile.
constexpr double kSpike = 5;
constexpr Index kLeastRows = 10;

enum class Use { kState, kRamp, kNone };

Members equally(const Indices& rows, std::optional<double> pca, Index tags) {
  const Index count = std::ssize(rows);
  return {rows, Column::Ones(count), Recipe::for_size(pca, count, tags), rows};
}

/// Row by row, and state by state. Each state gets a few rows, even if thinning has left it none of its own.
std::pair<Indices, std::vector<Indices>> nearest_states(const RowSample& sample, const Table& centres) {
  const Index rows = sample.values.rows();
  const Table distance = distances_to(centres, sample.values);
  Indices state_of(rows);
  std::vector<Indices> states(distance.rows());
  for (Index i = 0; i < rows; ++i) {
    distance.col(i).minCoeff(&state_of[i]);
    states[state_of[i]].push_back(i);
  }
  for (Index s = 0; s < distance.rows(); ++s) {
    if (std::ssize(states[s]) >= kLeastRows) continue;
    states[s] = ranking(-distance.row(s));
    states[s].resize(std::min(rows, kLeastRows));
    std::ranges::sort(states[s]);
  }
  return {std::move(state_of), std::move(states)};
}

/// A ramp reaches from a change of state, both ways, up to the first row that fits its state as well as most do.
void mark_ramps(const Indices& state_of, const std::vector<bool>& unsettled, std::vector<Use>& uses) {
  const Index rows = std::ssize(state_of);
  for (Index change = 1; change < rows; ++change) {
    if (state_of[change] == state_of[change - 1]) continue;
    for (Index i = change; i < rows && unsettled[i] && uses[i] != Use::kRamp; ++i) uses[i] = Use::kRamp;
    for (Index i = change - 1; i >= 0 && unsettled[i] && uses[i] != Use::kRamp; --i) uses[i] = Use::kRamp;
  }
}

Members ramp_members(const std::vector<Members>& states, const std::vector<Use>& uses, const Recipe& recipe) {
  Column weights = Column::Zero(std::ssize(uses));
  const auto ramp_rows = std::ranges::count(uses, Use::kRamp);
  for (Index i = 0; i < weights.size(); ++i) weights[i] = uses[i] == Use::kRamp ? 1.0 / ramp_rows : 0;
  for (const Members& state : states)
    weights(state.rows) += 1.0 / static_cast<double>(state.rows.size() * states.size());
  const Indices rows = indices_of((weights > 0).transpose());
  return {rows, weights(rows), recipe, rows};
}

std::vector<Members> sort_by_centres(const RowSample& sample, const Table& centres, std::optional<double> pca,
                                     Gauge& gauge) {
  const Index tags = sample.values.cols();
  const auto [state_of, everyone] = nearest_states(sample, centres);
  std::vector<Members> states;
  for (const Indices& rows : everyone) states.push_back(equally(rows, pca, tags));
  if (pca && states.size() == 1) return states;  // the textbook leaves no row out

  std::vector<Use> uses;
  for (int round = 0; round < (states.size() == 1 ? 1 : kRounds); ++round) {
    uses.assign(state_of.size(), Use::kState);
    std::vector<bool> unsettled(state_of.size());
    for (std::size_t s = 0; s < states.size(); ++s) {
      const Ellipsoid model = equally(states[s].rows, std::nullopt, tags).fit(sample);
      const std::vector<double> scores = scores_of(model, sample, everyone[s], gauge);
      std::vector<double> sorted = scores;
      const double middle = quantile(sorted);
      const double spike = kSpike * quantile(sorted, 0.99);
      for (std::size_t i = 0; i < scores.size(); ++i) {
        unsettled[everyone[s][i]] = scores[i] > middle;
        if (scores[i] > spike) uses[everyone[s][i]] = Use::kNone;
      }
    }
    mark_ramps(state_of, unsettled, uses);
    for (std::size_t s = 0; s < states.size(); ++s) {
      Indices rows = everyone[s];
      std::erase_if(rows, [&](Index i) { return uses[i] != Use::kState; });
      states[s] = equally(std::ssize(rows) >= kLeastRows ? rows : everyone[s], pca, tags);
    }
  }
  if (states.size() > 1) states.push_back(ramp_members(states, uses, Recipe::for_size(pca, std::ssize(uses), tags)));
  return states;
}

}  // namespace

Ellipsoid Members::fit(const RowSample& sample, Index first, Index last) const {
  Indices places;
  Indices used;
  for (Index i = 0; i < std::ssize(rows); ++i) {
    if (i >= first && i < last && last - first < std::ssize(rows)) continue;
    places.push_back(i);
    used.push_back(rows[i]);
  }
  Scatter scatter(sample.values, used, weights(places));
  if (loan) scatter.widen(*loan);
  return {scatter, recipe};
}

std::vector<double> scores_of(const Ellipsoid& model, const RowSample& sample, std::span<const Index> rows,
                              Gauge& gauge) {
  const Samples values = sample.values(Indices(rows.begin(), rows.end()), Eigen::all);
  gauge.load({&model});
  gauge.project({values.data(), static_cast<std::size_t>(values.size())});
  std::vector<double> scores(rows.size());
  for (std::size_t i = 0; i < scores.size(); ++i) {
    gauge.turn_to(i);
    scores[i] = gauge.score(0);
  }
  return scores;
}

std::vector<Members> sort_rows(const RowSample& sample, const Table& centres, const Indices& rare,
                               std::optional<double> pca, Gauge& gauge) {
  std::vector<Members> members = sort_by_centres(sample, centres, pca, gauge);
  if (rare.empty()) return members;

  Mask is_common = Mask::Constant(centres.rows(), true);
  is_common(rare) = false;
  const Indices common = indices_of(is_common);
  const std::vector<Members> wider = sort_by_centres(sample, centres(common, Eigen::all), pca, gauge);
  for (std::size_t i = 0; i < common.size(); ++i) {
    Members& state = members[common[i]];
    Members widened = equally(union_of(state.rows, wider[i].rows), pca, centres.cols());
    widened.own = state.own;
    state = widened;
  }
  return members;
}

}  // namespace millwatch::sensors::faults
