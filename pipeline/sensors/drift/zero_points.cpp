#include "pipeline/sensors/drift/zero_points.hpp"

#include <cmath>

#include "pipeline/sensors/gaps.hpp"

namespace millwatch::sensors::drift {
namespace {

constexpr int kMeasuredWindows = 4;

}  // namespace

ZeroPoints::ZeroPoints(const StageContext& context)
    : context_(context), dropped_(dropped_tags(context.scaling, context.config)) {}

std::optional<Pane> ZeroPoints::correct(const Pane& pane) const {
  if (points_.empty() && dropped_.empty()) return std::nullopt;
  Pane corrected = pane;
  Indices hidden = dropped_;
  for (const auto& [tag, point] : points_) {
    corrected.clusters.mean.col(tag) -= point.offset;
    corrected.samples.col(tag) -= static_cast<float>(point.offset);
    if (!known(point)) hidden.push_back(tag);
  }
  for (const Index tag : hidden) {
    corrected.stale[tag] = true;
    corrected.samples.col(tag).setConstant(NAN);
  }
  return corrected;
}

void ZeroPoints::measure(const Pane& pane, const ExaminedPane& examined, const Mask& suspects,
                         const FactorModel& model) {
  for (auto& [tag, point] : points_) {
    if (point.panes < 0) {
      point.panes = 0;
      continue;
    }
    if (point.panes >= kMeasuredWindows * context_.config.panes || pane.stale[tag]) continue;
    Mask unused = suspects.any() ? Mask(examined.stale || suspects) : examined.stale;
    unused[tag] = false;
    const FactorModel others = model.without(unused);
    const Positions positions = others.locate(examined.clusters.mean);
    Column offsets = Column::Zero(examined.clusters.size());
    Column rows = offsets;
    for (Index s = 0; s < std::ssize(examined.members); ++s) {
      const Indices& members = examined.members[s];
      offsets(members) = others.unexplained(gather({&positions, 1}, members, s), tag) + point.offset;
      rows(members) = examined.clusters.count(members);
    }
    if (rows.sum() == 0) continue;
    const double middle = weighted_quantile(offsets, rows);
    const double reach = kClip * model.sd()[tag] / model.root()[tag];
    const double sum = (offsets.min(middle + reach).max(middle - reach) * rows).sum();
    point = {(point.offset * point.rows + sum) / (point.rows + rows.sum()), point.rows + rows.sum(), point.panes + 1};
  }
}

void ZeroPoints::describe(v1::ModelStatus& status) const {
  for (const auto& [tag, point] : points_) {
    auto& entry = *status.add_zero_points();
    entry.set_tag(context_.scaling.tags[tag].name);
    if (known(point)) entry.set_offset(point.offset * context_.scaling.tags[tag].scale);
  }
}

}  // namespace millwatch::sensors::drift
