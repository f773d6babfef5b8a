#include "pipeline/sensors/faults/blame.hpp"

namespace millwatch::sensors::faults {
namespace {

constexpr std::size_t kMostCauses = 5;
/// Of the first one's contribution.
constexpr double kLeastShare = 0.25;
/// Of two tags that stand in for each other, either would mend the row. This much favours the one that has moved.
constexpr double kFavour = 0.1;

}  // namespace

Blame::Blame(Gauge& gauge, const Scored& scored, Index states) : state(scored.state) {
  double least = HUGE_VAL;
  for (Index m = 0; m < states + (scored.on_ramp ? 1 : 0); ++m) {
    const Ellipsoid& model = gauge.model(m);
    const Row z = gauge.examine(m).z;
    const Row pull = model.pull(z);
    Row off = pull / gauge.completion(m).diagonal(model).max(1e-30);
    off(gauge.missing()) = 0;
    const Row fall = off * pull;
    const double left = model.gain * ((pull * z).sum() - fall.maxCoeff());
    if (left >= least) continue;
    least = left;
    state = m < states ? m : scored.state;
    contribution = fall * (1 + kFavour * z.abs() / std::max(z.abs().maxCoeff(), 1e-30));
    error = off / model.unit;
  }
}

std::vector<Cause> Blame::causes(const std::vector<ScaledTag>& tags) const {
  std::vector<Cause> causes;
  for (const Index j : ranking(contribution)) {
    if (causes.size() == kMostCauses || (!causes.empty() && contribution[j] < kLeastShare * causes[0].weight)) break;
    causes.push_back({tags[j].name, std::max(contribution[j], 1e-30), error[j] * tags[j].scale, tags[j].unit});
  }
  return causes;
}

Row error_for(double rise, const FaultModel& model) {
  Row error = Row::Zero(model.models[0].tags());
  for (const Ellipsoid& state : std::span(model.models).first(model.states())) {
    error = error.max((std::max(rise, 0.0) / (state.gain * Completion().diagonal(state))).sqrt() / state.unit);
  }
  return error;
}

}  // namespace millwatch::sensors::faults
