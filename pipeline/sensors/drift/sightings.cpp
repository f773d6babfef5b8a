#include "pipeline/sensors/drift/sightings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "pipeline/core/text.hpp"

namespace millwatch::sensors::drift {
namespace {

constexpr Index kUnknown = -1;
constexpr Index kKeptWindows = 8;
/// Fewer of a pane's rows are spikes, or a ramp between two states.
constexpr double kLeastShare = 0.1;
/// In standard deviations.
constexpr double kMarkedChange = 3;
constexpr std::size_t kMostListed = 8;

/// Per tag, of the values that were not stale. NaN if there are none.
Row mean_of(const std::vector<Pane>& panes) {
  Row sum = Row::Zero(panes[0].stale.size());
  Row rows = sum;
  for (const Pane& pane : panes) {
    sum += pane.stale.select(0, (pane.clusters.mean.colwise() * pane.clusters.count).colwise().sum());
    rows += (!pane.stale).cast<double>() * pane.rows();
  }
  return sum / rows;
}

}  // namespace

void Sightings::add(TimePoint end, const ExaminedPane& pane) {
  const auto keep = [&](Index state, const Indices& which) {
    if (pane.clusters.count(which).sum() <= kLeastShare * pane.evidence.rows) return;
    seen_.push_back({end, state, pane.clusters.pick(which), pane.stale});
    if (std::ssize(seen_) > kKeptWindows * context_.config.panes) seen_.pop_front();
  };
  Mask outside = Mask::Constant(pane.clusters.size(), true);
  for (Index s = 0; s < model_.states(); ++s) {
    outside(pane.members[s]) = false;
    if (!model_.limits[s].ready.any()) keep(s, pane.members[s]);
  }
  keep(kUnknown, indices_of(outside));
}

std::optional<Proposal> Sightings::propose(std::optional<Index> state, const std::vector<std::string>& alarmed) const {
  std::vector<Pane> panes;
  for (const Sighting& seen : seen_) {
    if (seen.state == state.value_or(kUnknown)) panes.push_back({seen.end, seen.clusters, seen.stale});
  }
  if (!state && !panes.empty()) {
    // The plant may have been in several unknown states. The last one is meant.
    Indices all(panes.back().clusters.size());
    std::iota(all.begin(), all.end(), 0);
    const std::vector<Pane> first = near(median_of(panes.back().clusters, all), panes);
    panes = first.empty() ? first : near(mean_of(first), panes);
  }
  if (panes.empty()) return std::nullopt;

  const SensorConfig& config = context_.config;
  double rows = 0;
  for (const Pane& pane : panes) rows += pane.rows();
  std::string text = fmt::format("This would add {} to the baseline as healthy, from {} to {}.\n{}",
                                 count_of(static_cast<std::uint64_t>(rows), "row"),
                                 format_time(panes.front().end - config.hop * config.interval),
                                 format_time(panes.back().end), differences(panes));
  if (!alarmed.empty()) {
    text += fmt::format("\nA drift alarm stands for {}. In this state, that fault would count as healthy too.",
                        list_some(alarmed));
  }
  return Proposal{std::move(panes), std::move(text)};
}

/// The micro-clusters that would be inside a state with this centre.
std::vector<Pane> Sightings::near(const Row& centre, const std::vector<Pane>& panes) const {
  std::vector<Pane> kept;
  for (const Pane& pane : panes) {
    const FactorModel model = model_.factors.without(pane.stale || centre.isNaN());
    const Positions positions{model.locate(pane.clusters.mean).clusters,
                              model.locate(centre.isNaN().select(0, centre)).clusters};
    const Distance distance = model.distance(positions.from(0));
    const Indices inside =
        indices_of((distance.rest <= distance.load.unaryExpr(&stretch) * model_.gates.maxCoeff()).transpose());
    if (!inside.empty()) kept.push_back({pane.end, pane.clusters.pick(inside), pane.stale});
  }
  return kept;
}

std::string Sightings::differences(const std::vector<Pane>& panes) const {
  const FactorModel& factors = model_.factors;
  const Table apart = (-factors.centres()).rowwise() + mean_of(panes);
  const Table sds = apart.isNaN().select(0, apart.abs().rowwise() / factors.sd());
  Index nearest = 0;
  sds.rowwise().sum().minCoeff(&nearest);
  std::vector<std::string> changes;
  for (const Index j : ranking(sds.row(nearest))) {
    if (sds(nearest, j) < kMarkedChange) break;
    const ScaledTag& tag = context_.scaling.tags[j];
    changes.push_back(fmt::format("{} is {} {}", tag.name,
                                  rough_amount(std::abs(apart(nearest, j)) * tag.scale, tag.unit),
                                  apart(nearest, j) > 0 ? "higher" : "lower"));
  }
  const std::string& state = context_.states[nearest];
  if (changes.empty()) return fmt::format("No one tag is far from where it is in {}.", state);
  return fmt::format("Against the nearest state, {}: {}.{}", state, list_some(changes, kMostListed),
                     changes.size() > 1
                         ? ""
                         : "\nWith just one tag apart, check its transmitter first; `rezero` may be what you want.");
}

}  // namespace millwatch::sensors::drift
