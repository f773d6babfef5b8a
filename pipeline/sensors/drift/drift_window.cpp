#include "pipeline/sensors/drift/drift_window.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace millwatch::sensors::drift {
namespace {

/// Bounds the work when a whole plant is upset.
constexpr int kMostRounds = 16;
/// What scoring a tag in a state goes through.
constexpr std::size_t kValuesPerTag = 64;

/// The first suspect, and those after it that are too large to be its doing.
std::span<const Suspect> leaders(std::span<const Suspect> found) {
  const Suspect& first = found[0];
  const auto is_peer = [&](const Suspect& other) {
    return other.measure == first.measure && other.measure != kSpread && other.state == first.state &&
           2 * std::abs(other.value) >= std::abs(first.value);
  };
  return {found.begin(), std::find_if_not(found.begin() + 1, found.end(), is_peer)};
}

/// A tag with too few rows to be scored, but with more residual than the suspect, which it may thus have framed.
std::optional<Index> unscored_culprit(const Judged& window, const Suspect& suspect, const Mask& aside) {
  const Row size = window.total.states[suspect.state].sums.row(kResidual).abs();
  Index tag = 0;
  const double most = (window.tracks[suspect.state].scored() || aside).select(0, size).maxCoeff(&tag);
  return suspect.measure == kResidual && most > size[suspect.tag] ? std::optional(tag) : std::nullopt;
}

/// Whether the other tags are all so far within their limits that scoring them again would change nothing.
bool rest_is_quiet(const Judged& window, const Mask& aside) {
  return std::ranges::all_of(window.tracks, [&](const StateTrack& track) {
    return aside.select(0, track.score().colwise().maxCoeff()).maxCoeff() < kQuietScore;
  });
}

std::vector<Recent> recent_of(const std::vector<PaneEvidence>& panes, Index state, const Limits& limits) {
  std::vector<Recent> recent;
  Evidence sum(limits.ready.size());
  for (auto pane = panes.rbegin(); pane != panes.rend(); ++pane) {
    sum += pane->states[state];
    recent.push_back({sum.rows, limits.estimate(sum)});
  }
  return recent;
}

}  // namespace

void DriftWindow::slide(const Pane& pane) {
  cache_.resize(panes_.size() + 1);
  panes_.push_back(model_.examine(pane, excused_, config_.hop, crew_));
  if (std::ssize(panes_) <= config_.panes) return;
  panes_.pop_front();
  cache_.pop_front();
}

void DriftWindow::forget(Index tag) {
  if (std::ranges::all_of(panes_, [&](const ExaminedPane& pane) { return pane.stale[tag]; })) return;
  for (ExaminedPane& pane : panes_) pane.stale[tag] = true;
  examine_again();
}

void DriftWindow::examine_again() {
  for (ExaminedPane& pane : panes_) {
    pane = model_.examine({.clusters = pane.clusters, .stale = pane.stale}, excused_, config_.hop, crew_);
  }
  cache_.assign(panes_.size(), {});
}

PaneEvidence DriftWindow::total() const {
  PaneEvidence sum = panes_[0].evidence;
  for (std::size_t i = 1; i < panes_.size(); ++i) sum += panes_[i].evidence;
  return sum;
}

Judged DriftWindow::judge(TimePoint end) {
  const Index tags = model_.factors.sd().size();
  tracks_.resize(model_.states(), StateTrack(tags));
  Judged window{end};
  for (const ExaminedPane& pane : panes_) window.panes.push_back(pane.evidence);
  score(window, end);

  auto earlier = std::exchange(cache_, std::deque<Reexamined>(panes_.size()));
  Mask aside = Mask::Constant(tags, false);
  std::vector<Suspect> found = find_suspects(window.tracks, model_.factors, aside);
  for (int round = 0; round < kMostRounds && !found.empty() && 2 * aside.count() < tags; ++round) {
    if (const auto culprit = unscored_culprit(window, found[0], aside)) {
      aside[*culprit] = true;
    } else {
      for (const Suspect& suspect : leaders(found)) {
        window.suspects.push_back(suspect);
        aside[suspect.tag] = true;
      }
    }
    if (!rest_is_quiet(window, aside)) {
      reexamine(window, aside, earlier);
      score(window, end);
    }
    found = find_suspects(window.tracks, model_.factors, aside);
  }
  std::ranges::copy(found, std::back_inserter(window.suspects));
  for (const Suspect& suspect : window.suspects) {
    std::vector<Recent>& recent = window.recent[suspect.state];
    if (recent.empty()) recent = recent_of(window.panes, suspect.state, model_.limits[suspect.state]);
  }
  tracks_ = window.tracks;
  excused_.setConstant(tags, false);
  for (Index i = 0; i < std::min(std::ssize(window.suspects), tags / 4); ++i) excused_[window.suspects[i].tag] = true;
  return window;
}

void DriftWindow::score(Judged& window, TimePoint end) const {
  window.total = window.panes[0];
  for (const PaneEvidence& pane : std::span(window.panes).subspan(1)) window.total += pane;
  window.tracks.resize(tracks_.size());
  const TimePoint start = end - config_.window() * config_.interval;
  crew_.share(tracks_.size(), tracks_.size() * kValuesPerTag * model_.factors.sd().size(), [&](std::size_t state) {
    const auto s = static_cast<Index>(state);
    const double load = window.total.loads[s] / std::max(window.total.state_rows[s], 1.0);
    window.tracks[s] = tracks_[s];
    window.tracks[s].update(window.total.states[s], load, model_.limits[s], drift_, config_.panes, start);
  });
}

/// The tags that are set aside keep the evidence on which they were.
void DriftWindow::reexamine(Judged& window, const Mask& aside, std::deque<Reexamined>& earlier) {
  const Indices key = indices_of(aside);
  crew_.share(panes_.size(), panes_.size() * newest().clusters.mean.size(), [&](std::size_t i) {
    auto known = earlier[i].extract(key);
    auto& states = cache_[i][key] =
        known ? std::move(known.mapped()) : model_.without(aside, panes_[i], config_.hop, crew_);
    for (Index s = 0; s < model_.states(); ++s) {
      Table& sums = window.panes[i].states[s].sums;
      sums = aside.replicate(kMeasures, 1).select(sums, states[s].sums);
    }
  });
}

}  // namespace millwatch::sensors::drift
