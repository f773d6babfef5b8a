#include "pipeline/sensors/faults/tracker.hpp"

#include <algorithm>

#include "pipeline/sensors/faults/state_groups.hpp"

namespace millwatch::sensors::faults {
namespace {

constexpr double kSmoothing = 0.2;
/// A row heads for another state if that way makes up this share of its squared distance.
constexpr double kLeastHeading = 0.1;
/// A ramp's time runs from so many times as far above the usual as the gate is. From the gate itself, a small drift
/// that stands would use it up, and each ramp would be a fault.
constexpr double kFar = 3;

bool has_nearest_centre(const Gauge& gauge, Index state, Index states) {
  Table centres(states, gauge.model(0).tags());
  for (Index s = 0; s < states; ++s) centres.row(s) = gauge.model(s).centre;
  const Column distances = distances_to(centres, Samples::Map(gauge.row().data(), 1, centres.cols()));
  return distances[state] == distances.minCoeff();
}

}  // namespace

Scored Tracker::next(Gauge& gauge, std::int64_t ramp) {
  Scored scored;
  double score = HUGE_VAL;
  // The plant is mostly where it was, and one product then shows that another state cannot be the nearest.
  const bool spares = gauge.is_lazy() && !model_.pca && gauge.missing().empty() && state_ >= 0 &&
                      state_ < model_.states() && !model_.is_rare(state_);
  const double beyond_doubt = spares ? 2 * gauge.score(state_) + 1 : 0;
  for (Index s = 0; s < model_.states(); ++s) {
    if (spares && s != state_ && least_score(gauge, s) > beyond_doubt) continue;
    const double other = gauge.score(s);
    // A rare state's model is loose, and would cover faults in the others.
    if (other >= score || (model_.is_rare(s) && !has_nearest_centre(gauge, s, model_.states()))) continue;
    score = other;
    scored.model = scored.state = s;
  }
  // Each missing tag counts as usual, or gaps would raise the bar for the others.
  const double absent = model_.pca ? 0 : model_.usual * std::ssize(gauge.missing()) / gauge.model(0).tags();

  away_ = score + absent > model_.usual + kFar * (model_.gate - model_.usual) ? away_ + 1 : 0;
  crossed_ = away_ > 0 && (crossed_ || (state_ >= 0 && scored.state != state_));
  state_ = scored.state;
  if (model_.states() > 1 && score + absent > model_.gate && ramp > 0 && away_ <= ramp) {
    const double between = gauge.score(model_.states());
    scored.on_ramp = between < score && (crossed_ || heads_for_another_state(gauge, scored.state));
    if (scored.on_ramp) {
      score = between;
      scored.model = model_.states();
    }
  }
  score += absent;

  smoothed_ = model_.pca ? score : (1 - kSmoothing) * smoothed_.value_or(model_.usual) + kSmoothing * score;
  scored.own = score;
  scored.score = *smoothed_;
  scored.held = held_.next(score, model_.gate);
  scored.lasting = std::min(scored.score, scored.held);
  return scored;
}

const Matrix& Tracker::ways_from(const Gauge& gauge, Index state) {
  const Ellipsoid& own = gauge.model(state);
  const auto [entry, is_new] = ways_.try_emplace(state, model_.states(), own.tags());
  for (Index s = 0; is_new && s < model_.states(); ++s) {
    const Row way = (gauge.model(s).centre - own.centre) * own.unit;
    const Row pull = own.pull(way);
    entry->second.row(s) = pull / std::sqrt(std::max((pull * way).sum(), 1e-30));
  }
  return entry->second;
}

double Tracker::gone_toward(const Gauge& gauge, Index state, Index other) {
  const Ellipsoid& own = gauge.model(state);
  const auto [entry, is_new] = fences_.try_emplace({state, other}, 2, own.tags());
  Samples& fence = entry->second;
  if (is_new) {
    fence.row(0) = own.centre.cast<float>();
    fence.row(1) = (ways_from(gauge, state).row(other).array() * own.unit).cast<float>();
  }
  return ((Samples::Map(gauge.row().data(), 1, own.tags()).row(0) - fence.row(0)) * fence.row(1)).sum();
}

/// By Cauchy and Schwarz, in the state's own metric.
double Tracker::least_score(const Gauge& gauge, Index state) {
  const double gone = gone_toward(gauge, state, state_);
  return gauge.model(state).gain * gone * gone;
}

bool Tracker::heads_for_another_state(Gauge& gauge, Index state) {
  const Ellipsoid& own = gauge.model(state);
  // Examining a whole row would project it again, on the host.
  const bool whole = gauge.missing().empty();
  const Row z = whole ? Row() : gauge.examine(state).z;
  double gone = 0;
  for (Index s = 0; s < model_.states(); ++s) {
    if (s == state) continue;
    gone = std::max(gone, whole ? gone_toward(gauge, state, s) : ways_from(gauge, state).row(s).dot(z.matrix()));
  }
  const Projection& projection = gauge.projection(state);
  const double square = (projection.along.square() * own.weights()).sum() + own.length_weight() * projection.square;
  // Among many tags, the others' noise makes up most of the distance.
  const double excess = model_.pca ? square : square - model_.usual / own.gain;
  return gone > 0 && gone * gone >= kLeastHeading * excess;
}

}  // namespace millwatch::sensors::faults
