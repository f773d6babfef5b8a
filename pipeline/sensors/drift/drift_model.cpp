#include "pipeline/sensors/drift/drift_model.hpp"

#include <algorithm>

#include "pipeline/sensors/drift/baseline_creep.hpp"

namespace millwatch::sensors::drift {
namespace {

constexpr int kFolds = 5;
constexpr double kFarthest = 100;

/// The micro-clusters of one state in one pane, and the fold that holds them out.
struct Cell {
  Index state;
  Index pane;
  int fold;
  Indices members;
};

/// Each state's panes are cut, in time order, into folds of about equal rows.
std::vector<Cell> cells_of(const Training& training) {
  std::vector<Cell> cells;
  for (Index s = 0; s < std::ssize(training.states); ++s) {
    const Column rows = training.rows_per_pane(training.states[s]);
    const double total = rows.sum();
    double before = 0;
    for (const Index i : training.states[s]) {
      const Index pane = training.pane_of[i];
      if (cells.empty() || cells.back().state != s || cells.back().pane != pane) {
        cells.push_back({s, pane, static_cast<int>(kFolds * (before + rows[pane] / 2) / total), {}});
        before += rows[pane];
      }
      cells.back().members.push_back(i);
    }
  }
  return cells;
}

std::vector<Indices> members_without(const std::vector<Cell>& cells, int fold, std::size_t states) {
  std::vector<Indices> members(states);
  for (const Cell& cell : cells) {
    if (cell.fold != fold) std::ranges::copy(cell.members, std::back_inserter(members[cell.state]));
  }
  return members;
}

/// A state's work goes through a pane's values about so many times.
constexpr std::size_t kPasses = 8;
/// A pane is located in parts that stay in a processor's cache while they are held against each state.
constexpr Index kPartValues = 1 << 14;
constexpr Index kLeastPartRows = 16;

struct Placing {
  Index nearest = 0;
  bool inside = false;
  double load = 0;
};

std::vector<Placing> place(const FactorModel& model, const Positions& positions, const Column& gates) {
  std::vector<Placing> placings(positions.clusters.level.rows());
  Column least = Column::Constant(std::ssize(placings), HUGE_VAL);
  for (Index s = 0; s < gates.size(); ++s) {
    const Distance distance = model.distance(positions, s);
    for (Index i = 0; i < least.size(); ++i) {
      if (distance.cost[i] < least[i]) {
        placings[i] = {s, distance.rest[i] <= stretch(distance.load[i]) * gates[s], distance.load[i]};
      }
    }
    least = least.min(distance.cost);
  }
  return placings;
}

/// Of a pane's micro-clusters. They are placed among the states that there are gates for.
struct Survey {
  Survey(const FactorModel& model, const Table& means, const Column& gates, const Crew& crew) : placings(means.rows()) {
    const Index each = std::max(kLeastPartRows, kPartValues / means.cols());
    parts.resize(std::max<Index>((means.rows() + each - 1) / each, 1));
    crew.share(parts.size(), kPasses * means.size(), [&](std::size_t part) {
      const Index first = static_cast<Index>(part) * each;
      parts[part] = model.locate(means.middleRows(first, std::min(each, means.rows() - first)));
      std::ranges::copy(place(model, parts[part], gates), placings.begin() + first);
    });
  }

  std::vector<Positions> parts;
  std::vector<Placing> placings;
};

std::vector<Evidence> evidence_by_state(const FactorModel& model, const Clusters& clusters, const Survey& survey,
                                        const std::vector<Indices>& members, const Mask& stale, std::int64_t hop,
                                        const Crew& crew) {
  std::vector<Evidence> states(members.size());
  crew.share(states.size(), kPasses * clusters.mean.size(), [&](std::size_t s) {
    states[s] =
        Evidence(model, clusters, members[s], gather(survey.parts, members[s], static_cast<Index>(s)), stale, hop);
  });
  return states;
}

}  // namespace

DriftModel::DriftModel(const Training& training, const SensorConfig& config, const DriftConfig& drift) {
  const Clusters& clusters = training.clusters;
  const Index states = std::ssize(training.states);
  const Index tags = clusters.mean.cols();
  Table medians(states, tags);
  for (Index s = 0; s < states; ++s) medians.row(s) = median_of(clusters, training.states[s]);
  factors = FactorModel(training, training.states, medians, drift.factors);

  // A model fits its own rows too well, so every limit comes from rows that the model has not seen.
  const std::vector<Cell> cells = cells_of(training);
  std::vector<FactorModel> blind;
  blind.reserve(kFolds);
  for (int fold = 0; fold < kFolds; ++fold) {
    blind.emplace_back(training, members_without(cells, fold, states), medians, drift.factors);
  }

  Column distance(clusters.size());
  for (const auto& [state, pane, fold, members] : cells) {
    const FactorModel model = blind[fold].without(training.stale[pane]);
    distance(members) = model.distance(model.locate(clusters.mean(members, Eigen::all)), state).rest;
  }
  gates.resize(states);
  for (Index s = 0; s < states; ++s) {
    const Indices& members = training.states[s];
    gates[s] = drift.outside * std::max(1.0, weighted_quantile(distance(members), clusters.count(members)));
  }

  std::vector held_out(states, std::vector(training.panes(), Evidence(tags)));
  Indices outside;
  for (const auto& [state, pane, fold, members] : cells) {
    Indices inside;
    for (const Index i : members) (distance[i] <= gates[state] ? inside : outside).push_back(i);
    const FactorModel model = blind[fold].without(training.stale[pane]);
    Deviation deviation = model.locate(clusters.mean(inside, Eigen::all)).from(state);
    held_out[state][pane] = Evidence(model, clusters, inside, std::move(deviation), training.stale[pane], config.hop);
  }
  limits = calibrate(held_out, config.panes, drift.false_alarm_rate);
  // Holding a fold out moves the centre away from it, which overstates a trend.
  creep = find_creep(held_out, config.panes, factors) * (kFolds - 1) / kFolds;
  usual_window_rows = Presence(training.rows_per_window(training.everything(), config.panes)).usual;
  novel_share =
      std::clamp(2 * training.rows_per_window(outside, config.panes).maxCoeff() / usual_window_rows, 0.1, 0.9);
}

ExaminedPane DriftModel::examine(const Pane& pane, const Mask& excused, std::int64_t hop, const Crew& crew) const {
  const Clusters& clusters = pane.clusters;
  const Index tags = pane.stale.size();
  const auto partial = pane.stale.any() ? std::optional(factors.without(pane.stale)) : std::nullopt;
  const FactorModel& model = partial ? *partial : factors;
  Survey survey(model, clusters.mean, gates, crew);
  std::vector<Placing>& placings = survey.placings;
  if (excused.any() && !std::ranges::all_of(placings, &Placing::inside)) {
    const Survey again(factors.without(pane.stale || excused), clusters.mean, gates, crew);
    std::ranges::transform(placings, again.placings, placings.begin(),
                           [](Placing a, Placing b) { return a.inside ? a : b; });
  }

  PaneEvidence evidence{.state_rows = Column::Zero(states()),
                        .loads = Column::Zero(states()),
                        .rows = pane.rows(),
                        .fresh = pane.rows() * static_cast<double>(tags - pane.stale.count()),
                        .away = Row::Zero(tags),
                        .offset = Row::Zero(tags)};
  std::vector<Indices> inside(states());
  for (Index i = 0; i < clusters.size(); ++i) {
    const Index nearest = placings[i].nearest;
    if (placings[i].inside) {
      inside[nearest].push_back(i);
      evidence.state_rows[nearest] += clusters.count[i];
      evidence.loads[nearest] += clusters.count[i] * placings[i].load;
      continue;
    }
    const Row offset = pane.stale.select(0, clusters.mean.row(i) - factors.centres().row(nearest));
    evidence.outside += clusters.count[i];
    evidence.away += clusters.count[i] * (offset.abs() / factors.sd()).min(kFarthest);
    evidence.offset += clusters.count[i] * offset;
  }
  evidence.states = evidence_by_state(model, clusters, survey, inside, pane.stale, hop, crew);
  return {clusters, pane.stale, std::move(inside), std::move(evidence)};
}

std::vector<Evidence> DriftModel::without(const Mask& tags, const ExaminedPane& pane, std::int64_t hop,
                                          const Crew& crew) const {
  const Mask unused = pane.stale || tags;
  const FactorModel model = factors.without(unused);
  return evidence_by_state(model, pane.clusters, Survey(model, pane.clusters.mean, {}, crew), pane.members, unused, hop,
                           crew);
}

double DriftModel::coverage(const PaneEvidence& window) const {
  double scored = 0;
  for (Index s = 0; s < states(); ++s)
    scored += limits[s].scores(window.states[s]).select(window.states[s].rows, 0).sum();
  return scored / std::max(window.fresh, 1.0);
}

PaneEvidence& PaneEvidence::operator+=(const PaneEvidence& other) {
  for (std::size_t s = 0; s < states.size(); ++s) states[s] += other.states[s];
  state_rows += other.state_rows;
  loads += other.loads;
  rows += other.rows;
  fresh += other.fresh;
  outside += other.outside;
  away += other.away;
  offset += other.offset;
  return *this;
}

}  // namespace millwatch::sensors::drift
