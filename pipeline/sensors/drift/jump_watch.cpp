#include "pipeline/sensors/drift/jump_watch.hpp"

#include <algorithm>
#include <cmath>

namespace millwatch::sensors::drift {
namespace {

/// Scaled tags span this much in the baseline.
constexpr double kSpan = 4;
constexpr double kLeastMargin = 1.25;
constexpr double kMostMargin = 2.5;
/// A tag that has jumped twice in this many windows must go this much further.
constexpr int kHabitWindows = 32;
constexpr double kHabitMargin = 1.5;
/// A wider range raises the limit by this factor at most, since it may have been a fault that widened it.
constexpr double kMostGrowth = 2;

}  // namespace

JumpWatch::JumpWatch(const SensorConfig& config, const DriftConfig& drift, const Scaling& scaling)
    : config_(config), drift_(drift), turn_(scaling.tags.size()), limits_(Row::Zero(turn_.size())), low_(turn_.size()) {
  for (Index j = 0; j < turn_.size(); ++j) {
    const ScaledTag& tag = scaling.tags[j];
    const double below = (tag.median - tag.low) / tag.scale;
    turn_[j] = below <= kSpan / 2 ? 1.0F : -1.0F;
    low_[j] = static_cast<float>(-std::min(below, kSpan - below));
  }
  high_ = low_ + static_cast<float>(kSpan);
}

void JumpWatch::study(const Pane& pane) {
  take(pane);
  studied_ += pane.rows() > 0 ? 1 : 0;
  if (const auto jump = find()) limits_[jump->tag] = std::max(limits_[jump->tag], jump->excess);
}

void JumpWatch::set_limits() {
  // With an exponential tail, the largest of n windows grows as ln n.
  const double windows = static_cast<double>(studied_) / config_.panes;
  const double margin = std::log(static_cast<double>(limits_.size()) / drift_.false_alarm_rate) / std::log(windows + 1);
  limits_ = (limits_ * std::clamp(margin, kLeastMargin, kMostMargin)).max(kSpan * drift_.min_jump);
  hops_.clear();
}

std::optional<LastingJump> JumpWatch::slide(const Pane& pane) {
  take(pane);
  // The oldest hop comes before any jump that is still to be judged.
  const Hop& oldest = hops_.front();
  low_ = low_.min(oldest.lowest);
  for (const auto& row : oldest.samples.rowwise()) high_ = (row < HUGE_VALF).select(high_.max(row), high_);

  const Duration window = config_.window() * config_.interval;
  while (!recent_.empty() && (pane.end - recent_.front().time) / window > kHabitWindows) recent_.pop_front();
  const auto jump = find();
  if (!jump || kHabitMargin * jump->excess < limits_[jump->tag]) return std::nullopt;
  // A jump that has just come into view shows again in the next hops.
  const auto is_same = [&](const LastingJump& known) {
    return known.tag == jump->tag && known.size * jump->size > 0 && jump->time - known.time < window;
  };
  const double limit = live_limit(jump->tag);
  const auto known = std::ranges::find_if(recent_, is_same);
  if (known != recent_.end() && known->excess >= std::min(limit, jump->excess)) return std::nullopt;
  if (known != recent_.end()) recent_.erase(known);
  recent_.push_back(*jump);
  return jump->excess > limit ? jump : std::nullopt;
}

bool JumpWatch::remains(const LastingJump& jump) const {
  if (std::ssize(hops_) < config_.panes) return true;
  const double edge = lowest(std::ssize(hops_) - config_.panes, config_.panes)[jump.tag];
  return !std::isfinite(edge) || (turn_[jump.tag] * edge - jump.old_edge) / jump.size > 0.5;
}

void JumpWatch::forget(Index tag) {
  for (Hop& hop : hops_) hop.samples.col(tag).setConstant(hop.lowest[tag] = HUGE_VALF);
  if (!hops_.empty()) raw_.col(tag).setConstant(HUGE_VALF);
  std::erase_if(recent_, [&](const LastingJump& jump) { return jump.tag == tag; });
}

/// The median of three samples takes out spikes.
void JumpWatch::take(const Pane& pane) {
  if (hops_.empty() || pane.end != hops_.back().end + config_.hop * config_.interval) {
    hops_.clear();
    raw_.setConstant(2, turn_.size(), HUGE_VALF);
  }
  if (std::ssize(hops_) > 2 * Index{config_.panes}) hops_.pop_front();
  const Index count = pane.samples.rows();
  Samples raw(count + 2, turn_.size());
  raw.topRows(2) = raw_;
  raw.bottomRows(count) = pane.samples.rowwise() * turn_;
  for (float& value : raw.reshaped<Eigen::RowMajor>()) value = value < HUGE_VALF ? value : HUGE_VALF;
  const auto a = raw.topRows(count);
  const auto b = raw.middleRows(1, count);
  Hop& hop = hops_.emplace_back(Hop{pane.end, a.min(b).max(a.max(b).min(raw.bottomRows(count))), {}});
  hop.lowest = hop.samples.row(0);
  for (Index i = 1; i < count; ++i) hop.lowest = hop.lowest.min(hop.samples.row(i));
  raw_ = raw.bottomRows(2);
}

/// The largest jump in the middle hop.
std::optional<LastingJump> JumpWatch::find() const {
  const Index panes = config_.panes;
  if (std::ssize(hops_) <= 2 * panes) return std::nullopt;
  const Index count = hops_[0].samples.rows();
  const Index first = panes * count;
  Samples after(count + 1, turn_.size());
  after.row(count) = lowest(panes + 1, panes);
  for (Index i = count - 1; i >= 0; --i) after.row(i) = after.row(i + 1).min(sample(first + i));

  Row sizes = Row::Zero(turn_.size());
  Indices places(turn_.size());
  Row old_edges(turn_.size());
  Edges before = lowest(0, panes);
  for (Index i = 0; i < count; ++i) {
    before = before.min(sample(first + i - 2));
    const Edges gap = sample(first + i) - sample(first + i - 2);
    const Edges shift = after.row(i) - before;
    const Edges common = gap.min(shift).max(0) + gap.max(shift).min(0);
    for (Index j = 0; j < gap.size(); ++j) {
      if (!(std::abs(common[j]) > std::abs(sizes[j])) || !std::isfinite(gap[j])) continue;
      sizes[j] = common[j];
      places[j] = first + i;
      old_edges[j] = before[j];
    }
  }

  LastingJump best;
  double second = 0;
  for (const Index j : ranking(sizes.abs())) {
    if (std::abs(sizes[j]) <= second) break;
    const auto old_median = median(j, 0, places[j] - 1);
    const auto new_median = median(j, places[j], (2 * panes + 1) * count);
    if (!old_median || !new_median) continue;
    const double size = std::clamp(*new_median - *old_median, std::min(sizes[j], 0.0), std::max(sizes[j], 0.0));
    second = std::max(second, std::min(std::abs(size), std::abs(best.size)));
    if (std::abs(size) <= std::abs(best.size)) continue;
    const std::int64_t rows_back = config_.hop * (first + count + 1 - places[j]) / count;
    best = {j, hops_[panes].end - rows_back * config_.interval, turn_[j] * size, 0, turn_[j] * old_edges[j]};
  }
  best.excess = std::abs(best.size) - second;
  return best.excess > 0 ? std::optional(best) : std::nullopt;
}

JumpWatch::Edges JumpWatch::lowest(Index first_hop, Index hops) const {
  Edges edges = hops_[first_hop].lowest;
  for (Index i = 1; i < hops; ++i) edges = edges.min(hops_[first_hop + i].lowest);
  return edges;
}

/// None if over half of the samples are missing.
std::optional<double> JumpWatch::median(Index tag, Index first, Index last) const {
  std::vector<double> values;
  values.reserve(last - first);
  const Index count = hops_[0].samples.rows();
  for (Index start = first - first % count; start < last; start += count) {
    const auto column = hops_[start / count].samples.col(tag);
    for (Index i = std::max<Index>(first - start, 0); i < std::min(last - start, count); ++i) {
      if (std::isfinite(column[i])) values.push_back(column[i]);
    }
  }
  return 2 * std::ssize(values) > last - first ? std::optional(quantile(values)) : std::nullopt;
}

/// A baseline from winter knows only a small part of a tag's range.
double JumpWatch::live_limit(Index tag) const {
  const double by_range =
      std::clamp(drift_.min_jump * (high_[tag] - low_[tag]), limits_[tag], kMostGrowth * limits_[tag]);
  return std::max(by_range, kHabitMargin * habit(tag));
}

/// The tag's second largest recent jump.
double JumpWatch::habit(Index tag) const {
  double first = 0;
  double second = 0;
  for (const LastingJump& jump : recent_) {
    if (jump.tag != tag) continue;
    second = std::max(second, std::min(first, jump.excess));
    first = std::max(first, jump.excess);
  }
  return second;
}

}  // namespace millwatch::sensors::drift
