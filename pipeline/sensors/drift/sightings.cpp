#include "pipeline/sensors/drift/sightings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "pipeline/core/text.hpp"

namespace millwatch::sensors::drift {
namespace {

constexpr Index kUnknown = -1;
constexpr Index kKeptWindows = 8;
/// Of gathering micro-clusters and moving the centre to their mean.
constexpr int kRounds = 3;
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

void Sightings::add(TimePoint end, const ExaminedPane& pane, bool under_alarm) {
  std::map<Index, Indices> unjudged;
  Mask outside = Mask::Constant(pane.clusters.size(), true);
  for (Index s = 0; s < model_.states(); ++s) {
    outside(pane.members[s]) = false;
    if (!model_.limits[s].ready.any()) unjudged[s] = pane.members[s];
  }
  unjudged[kUnknown] = indices_of(outside);
  std::erase_if(unjudged, [&](const auto& entry) {
    return pane.clusters.count(entry.second).sum() <= kLeastShare * pane.evidence.rows;
  });
  if (unjudged.empty() && (!under_alarm || pane.evidence.rows == 0)) return;
  seen_.push_back({end, pane.clusters, pane.stale, std::move(unjudged)});
  if (std::ssize(seen_) > kKeptWindows * context_.config.panes) seen_.pop_front();
}

std::optional<Proposal> Sightings::propose(std::optional<Index> state) const {
  std::vector<Pane> panes;
  for (const Sighting& seen : seen_) {
    const auto found = seen.unjudged.find(state.value_or(kUnknown));
    if (found != seen.unjudged.end()) panes.push_back({seen.end, seen.clusters.pick(found->second), seen.stale});
  }
  // The plant may have been in several unknown states. The last one is meant.
  if (!state && !panes.empty()) panes = {panes.back()};
  for (int round = 0; round < kRounds && !state && !panes.empty(); ++round) panes = gather_around(mean_of(panes));
  if (panes.empty()) return std::nullopt;

  const TimePoint start = panes.front().end - context_.config.hop * context_.config.interval;
  double rows = 0;
  for (const Pane& pane : panes) rows += pane.rows();
  std::string text = fmt::format("This would add {} to the baseline as healthy, from {} to {}.\n{}",
                                 count_of(static_cast<std::uint64_t>(rows), "row"), format_time(start),
                                 format_time(panes.back().end), differences(panes));
  return Proposal{std::move(panes), start, std::move(text)};
}

/// The micro-clusters that would be in a state with this centre.
std::vector<Pane> Sightings::gather_around(const Row& centre) const {
  std::vector<Pane> panes;
  for (const Sighting& seen : seen_) {
    const FactorModel model = model_.factors.without(seen.stale || centre.isNaN());
    const Positions known = model.locate(seen.clusters.mean);
    const Distance distance =
        model.distance({known.clusters, model.locate(centre.isNaN().select(0, centre)).clusters}, 0);
    Mask inside = (distance.rest <= distance.load.unaryExpr(&stretch) * model_.gates.maxCoeff()).transpose();
    for (Index s = 0; s < model_.states(); ++s)
      inside = inside && (distance.cost < model.distance(known, s).cost).transpose();
    const Pane pane{seen.end, seen.clusters.pick(indices_of(inside)), seen.stale};
    if (pane.rows() > kLeastShare * seen.clusters.count.sum()) panes.push_back(pane);
  }
  return panes;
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
