#include "pipeline/sensors/baseline/row_sample.hpp"

#include <algorithm>

#include "pipeline/sensors/block_builder.hpp"

namespace millwatch::sensors {
namespace {

constexpr std::size_t kBlockValues = std::size_t{1} << 17;
/// A tag is slow if it is held in more of the rows.
constexpr double kSlowShare = 0.1;

}  // namespace

void replay_scaled(const BaselineRows& rows, const std::vector<ScaledTag>& tags, const SensorConfig& config,
                   const std::function<void(const RowBlock&)>& listener) {
  HeldRow held(tags);
  Mask stale = Mask::Constant(std::ssize(tags), false);
  std::vector<float> memory(kBlockValues / tags.size() * tags.size());
  BlockBuilder block(config, tags.size());
  block.use(memory);
  rows.replay([&](std::int64_t slot, std::span<const double> row) {
    block.add(held, {slot, row}, {.stale = stale});
    if (block.room() > 0) return;
    listener(block.block());
    block.clear();
  });
  listener(block.block());
}

Patience patience_with_slow_tags(const StageContext& context, const BaselineRows& rows) {
  Patience patience = full_patience(context.scaling.tags);
  const std::size_t width = patience.size();
  std::vector<std::uint32_t> held(width);
  double seen = 0;
  replay_scaled(rows, context.scaling.tags, context.config, [&](const RowBlock& block) {
    for (std::size_t i = 0; i < block.times.size(); ++i) {
      const auto ages = block.ages.subspan(i * width, width);
      if (std::ranges::find(ages, 0U) == ages.end()) continue;
      ++seen;
      for (std::size_t j = 0; j < width; ++j) held[j] += ages[j] - 1 < patience[j] ? 1 : 0;  // 0 wraps around
    }
  });
  for (std::size_t j = 0; j < width; ++j) {
    if (held[j] <= kSlowShare * seen) patience[j] = 0;
  }
  return patience;
}

RowSample::RowSample(const StageContext& context, const BaselineRows& rows, const Patience& patience, Index most) {
  const Index step = (rows.rows() - 1) / most + 1;
  values.resize((rows.rows() - 1) / step + 1, std::ssize(patience));
  before.resize(values.rows() + 1, values.cols());
  Gaps gaps(context.kernels, context.config.interval);
  Index seen = 0;
  replay_scaled(rows, context.scaling.tags, context.config, [&](const RowBlock& block) {
    gaps.take(block, patience, {});
    for (std::size_t i = 0; i < gaps.times().size(); ++i) {
      if (seen++ % step == 0) {
        std::ranges::copy(gaps.row(i), &values(std::ssize(times), 0));
        times.push_back(gaps.times()[i]);
      }
      if (seen % step == 0) std::ranges::copy(gaps.row(i), &before(std::ssize(times), 0));
    }
  });
  values.conservativeResize(std::ssize(times), Eigen::NoChange);
  before.conservativeResize(std::ssize(times), Eigen::NoChange);
  before.row(0) = values.row(0);
}

}  // namespace millwatch::sensors
