#include "pipeline/sensors/drift/state_track.hpp"

#include <cmath>

namespace millwatch::sensors::drift {

StateTrack::StateTrack(Index tags)
    : before_{Table::Zero(kMeasures, tags), Table::Zero(kMeasures, tags)}, noisy_windows_(Row::Zero(tags)) {}

void StateTrack::update(const Evidence& window, double load, const Limits& limits, const DriftConfig& drift, int panes,
                        TimePoint start) {
  remember({limits.scores(window), limits.estimate(window)}, panes, start);

  bound_ = limits.bounds(now().error, drift) * std::sqrt(stretch(load));
  score_ = now().value.abs();
  score_.row(kSpread) = now().value.row(kSpread).max(0);
  score_ = (score_ / bound_).rowwise() * scored().cast<double>();

  // One rough pane stays in the window for `panes` hops, so the spread must last longer, or be far over.
  auto spread = score_.row(kSpread);
  noisy_windows_ = scored().select((spread > 1).select(noisy_windows_ + 1, 0), noisy_windows_);
  spread = (noisy_windows_ > panes || spread > 2).select(spread, spread.min(1));
}

void StateTrack::remember(Window window, int panes, TimePoint start) {
  if (recent_.empty()) calm_until_.setConstant(kMeasures, window.scored.size(), to_ns(start));
  const auto calm = window.scored.replicate(kMeasures, 1) && window.estimate.value.abs() <= window.estimate.error;
  calm_until_ = calm.select(to_ns(start), calm_until_);

  recent_.push_back(std::move(window));
  if (std::ssize(recent_) <= panes) return;
  const Window& past = recent_.front();
  before_.value = past.scored.replicate(kMeasures, 1).select(past.estimate.value, before_.value);
  before_.error = past.scored.replicate(kMeasures, 1).select(past.estimate.error, before_.error);
  recent_.pop_front();
}

}  // namespace millwatch::sensors::drift
