#include "pipeline/sensors/faults/blame.hpp"

namespace millwatch::sensors::faults {
namespace {

constexpr std::size_t kMostCauses = 5;
/// Of the first one's contribution.
constexpr double kLeastShare = 0.25;
constexpr double kTwinsShare = 0.75;
/// Of two tags that stand in for each other, either would mend the row. This much favours the one that has moved.
constexpr double kFavour = 0.1;

}  // namespace

Blame::Blame(const Ellipsoid& model, std::span<const float> row, const Indices& missing, const Completion& completion) {
  const Row z = Examined(model, row, missing, completion).z;
  const Row pull = model.pull(z);
  Row off = pull / completion.diagonal(model).max(1e-30);
  off(missing) = 0;
  const Row fall = off * pull;
  contribution = fall * (1 + kFavour * z.abs() / std::max(z.abs().maxCoeff(), 1e-30));
  error = off / model.unit;
  whole = model.gain * (pull * z).sum();
  left = whole - model.gain * fall.maxCoeff();
}

Blame Blame::of_row(Gauge& gauge, const Scored& scored, const FaultModel& models) {
  const auto against = [&](Index m) {
    Blame blame(gauge.model(m), gauge.row(), gauge.missing(), gauge.completion(m));
    blame.state = m < models.states() ? m : scored.state;
    return blame;
  };
  Blame best = against(scored.state);
  for (Index m = 0; m < models.states() + (scored.on_ramp ? 1 : 0); ++m) {
    if (m == scored.state || models.is_rare(m)) continue;
    if (Blame other = against(m); other.left < best.left) best = std::move(other);
  }
  return best;
}

std::vector<Cause> Blame::causes(const std::vector<ScaledTag>& tags, bool enough) const {
  const double share = enough ? kTwinsShare : kLeastShare;
  std::vector<Cause> causes;
  for (const Index j : ranking(contribution)) {
    if (causes.size() == kMostCauses || (!causes.empty() && contribution[j] < share * causes[0].weight)) break;
    causes.push_back({tags[j].name, std::max(contribution[j], 1e-30), error[j] * tags[j].scale, tags[j].unit});
  }
  return causes;
}

Indices Blame::suspects() const {
  return indices_of(contribution >= (is_lone() ? kTwinsShare : 1) * contribution.maxCoeff());
}

Row error_for(double rise, const FaultModel& model) {
  Row error = Row::Zero(model.models[0].tags());
  for (Index s = 0; s < model.states(); ++s) {
    if (model.is_rare(s)) continue;
    const Ellipsoid& state = model.models[s];
    error = error.max((std::max(rise, 0.0) / (state.gain * Completion().diagonal(state))).sqrt() / state.unit);
  }
  return error;
}

}  // namespace millwatch::sensors::faults
