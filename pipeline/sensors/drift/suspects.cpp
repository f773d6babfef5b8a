#include "pipeline/sensors/drift/suspects.hpp"

namespace millwatch::sensors::drift {
namespace {

void add_residual_findings(std::vector<Suspect>& found, const StateTrack& track, Index state, Row left,
                           const FactorModel& model) {
  Table residual = track.now().value.row(kResidual);
  while (left.maxCoeff() > 1) {
    Index tag = 0;
    (left > 1).select(residual.row(0).abs(), 0).maxCoeff(&tag);
    found.push_back({tag, state, kResidual, residual(0, tag), left[tag]});
    model.peel(residual, {tag}, Column::Constant(1, residual(0, tag)));
    left = left.min(residual.row(0).abs() / track.bound().row(kResidual));
  }
}

}  // namespace

std::vector<Suspect> find_suspects(const std::vector<StateTrack>& tracks, const FactorModel& model, const Mask& known) {
  const Index tags = model.sd().size();
  const auto scores = [&](Measure measure) {
    Table by_state(std::ssize(tracks), tags);
    for (Index s = 0; s < by_state.rows(); ++s) by_state.row(s) = known.select(0, tracks[s].score().row(measure));
    return by_state;
  };

  std::vector<Suspect> found;
  const Table residual_scores = scores(kResidual);
  for (const Index s : ranking(residual_scores.rowwise().maxCoeff().transpose())) {
    add_residual_findings(found, tracks[s], s, residual_scores.row(s), model);
  }
  for (const Measure measure : {kLevel, kSpread}) {
    const Table score = scores(measure);
    if (score.maxCoeff() <= 1) continue;
    for (const Index tag : ranking(score.colwise().maxCoeff())) {
      Index s = 0;
      if (score.col(tag).maxCoeff(&s) <= 1) break;
      found.push_back({tag, s, measure, tracks[s].now().value(measure, tag), score(s, tag)});
    }
  }

  std::vector<bool> named(tags);
  std::vector<Suspect> suspects;
  for (const Suspect& suspect : found) {
    if (!named[suspect.tag]) suspects.push_back(suspect);
    named[suspect.tag] = true;
  }
  return suspects;
}

}  // namespace millwatch::sensors::drift
