#include "pipeline/images/size_model.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <numbers>

#include "pipeline/core/text.hpp"

namespace millwatch::images {
namespace {

constexpr double kStepsPerE = 400;
/// Of a window of independent particles. The bound of Dvoretzky, Kiefer and Wolfowitz holds for any number of them.
constexpr double kFalseAlarmRate = 1e-6;
/// The mean square of Kolmogorov's distribution.
constexpr double kChanceSquare = std::numbers::pi * std::numbers::pi / 12;
constexpr double kLeastLimit = 0.05;
/// However restless the baseline was, a window that shares under half of its distribution has left it.
constexpr double kMostForUnrest = 0.5;
constexpr std::size_t kMostBlocks = 512;
constexpr int kLeastWindows = 4;
constexpr int kGoodWindows = 8;
/// With too few windows to tell. It is as if each particle had been seen twice.
constexpr double kAssumedUnrest = 7;

void add_steps(const SizeTally& sizes, SizeSteps& steps) {
  for (const auto& [area, group] : sizes.groups())
    steps[static_cast<int>(kStepsPerE / 2 * std::log(area))] += group.count;
}

double total_of(const SizeSteps& steps) {
  double total = 0;
  for (const auto& [step, count] : steps) total += static_cast<double>(count);
  return total;
}

/// The most by which a's share up to some size exceeds b's up to `slack` steps more.
double lead(const SizeSteps& a, const SizeSteps& b, int slack) {
  const double a_total = total_of(a);
  const double b_total = total_of(b);
  double most = 0;
  double a_below = 0;
  double b_below = 0;
  auto next = b.begin();
  for (const auto& [step, count] : a) {
    a_below += static_cast<double>(count);
    for (; next != b.end() && next->first <= step + slack; ++next) b_below += static_cast<double>(next->second);
    most = std::max(most, a_below / a_total - b_below / b_total);
  }
  return most;
}

int steps_in(double share) { return static_cast<int>(std::lround(kStepsPerE * std::log1p(share))); }

}  // namespace

void SizeModel::learn(const Pane& pane, const ImageConfig& config) {
  // A baseline starts with its first particles.
  if (pane.pool.usable == 0 || pool_.sizes.count() + pane.pool.sizes.count() == 0) return;
  if (panes_++ == 0) start_ = pane.end - config.hop;
  end_ = pane.end;
  pool_.add(pane.pool);
  if (blocks_.empty() || pane.end > block_end_) {
    if (blocks_.size() == kMostBlocks) return;
    blocks_.emplace_back();
    block_end_ = pane.end - config.hop + config.window();
  }
  add_steps(pane.pool.sizes, blocks_.back());
}

void SizeModel::finish() {
  add_steps(pool_.sizes, steps_);
  const double all = total_of(steps_);
  double squares = 0;
  double particles = 0;
  std::erase_if(blocks_, [](const SizeSteps& block) { return block.empty(); });
  for (const SizeSteps& block : blocks_) {
    const double own = total_of(block);
    const double distance = std::max(lead(block, steps_, 0), lead(steps_, block, 0));
    // This is the distance to the rest of the baseline, squared, over its variance by chance.
    if (own < all) squares += distance * distance * own * all / (all - own);
    particles += own;
  }
  windows_ = static_cast<int>(std::exchange(blocks_, {}).size());
  window_particles_ = particles / windows_;
  unrest_ = kAssumedUnrest;
  if (windows_ < kLeastWindows) return;
  const double sigmas = std::max(5.0, quantile(boost::math::students_t(windows_ - 1), 0.9995));
  unrest_ = sigmas * sigmas * std::max(squares / windows_ - kChanceSquare, 0.0);
}

std::optional<Lighting> SizeModel::lighting(const ImageConfig& config) const {
  if (steps_.empty() && config.span_of(panes_) < config.window()) return std::nullopt;
  const auto frames = static_cast<double>(pool_.usable);
  return Lighting{pool_.lighting_sum.brightness / frames, pool_.lighting_sum.saturated_share / frames};
}

double SizeModel::dissimilarity(const SizeTally& window, double tolerance) const {
  SizeSteps steps;
  add_steps(window, steps);
  return std::max(lead(steps, steps_, steps_in(tolerance)), lead(steps_, steps, steps_in(tolerance)));
}

double SizeModel::limit(double particles) const {
  const auto variance = [&](double count) { return 1 / count + 1 / static_cast<double>(pool_.sizes.count()); };
  const double chance = std::log(2 / kFalseAlarmRate) / 2 * variance(particles);
  // More particles do not calm a process that wanders, while fewer make it worse if they come in groups.
  const double unrest = std::min(unrest_, kMostForUnrest * kMostForUnrest / variance(window_particles_)) *
                        variance(std::min(particles, window_particles_));
  return std::clamp(std::sqrt(chance + unrest), kLeastLimit, 1.0);
}

std::optional<double> SizeModel::smallest_detectable_change(double tolerance) const {
  for (int percent = 1; percent <= 100; ++percent) {
    if (lead(steps_, steps_, steps_in(tolerance) - steps_in(percent / 100.0)) > limit(window_particles_))
      return percent / 100.0;
  }
  return std::nullopt;
}

v1::Baseline SizeModel::report(const ImageConfig& config) const {
  v1::Baseline out;
  set_time(*out.mutable_start(), start_);
  set_time(*out.mutable_end(), end_);
  out.set_rows(pool_.usable);
  out.set_rows_left_out(pool_.frames - pool_.usable);
  *out.mutable_sizes() = pool_.sizes.describe(pool_.usable, config.scale);
  out.set_provisional(windows_ < kGoodWindows);

  const std::optional<double> change = smallest_detectable_change(config.size_tolerance);
  out.set_verdict(fmt::format("{} With about {:.0f} particles in a window, {}.",
                              out.provisional() ? fmt::format("It has only {}, and {} would set a firmer limit.",
                                                              count_of(windows_, "window"), kGoodWindows)
                                                : "It is long enough.",
                              window_particles_,
                              change ? fmt::format("a change of all diameters by {:.0f}% is noticed", 100 * *change)
                                     : "not even a doubling of the diameters is noticed; use a longer window"));
  if (window_particles_ < static_cast<double>(config.min_particles)) {
    out.add_warnings(
        fmt::format("Windows with under {} particles are not judged; use a longer window.", config.min_particles));
  }
  if (windows_ >= kLeastWindows && unrest_ > 10 * kAssumedUnrest) {
    out.add_warnings("The sizes were not steady during the baseline, which makes the limit wide.");
  }
  return out;
}

}  // namespace millwatch::images
