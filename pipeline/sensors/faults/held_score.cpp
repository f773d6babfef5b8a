#include "pipeline/sensors/faults/held_score.hpp"

#include <algorithm>
#include <vector>

namespace millwatch::sensors::faults {
namespace {

/// A failing transmitter is off only now and then, or missing in between. So in place of the rows running, this many
/// times as many will do, in a span of that many times as many.
constexpr std::size_t kFitfulRows = 3;
constexpr std::size_t kFitfulSpan = 12;

}  // namespace

double HeldScore::next(double score, double gate) {
  last_.push_back(score);
  while (last_.size() > kFitfulSpan * rows_) last_.pop_front();
  if (last_.size() < rows_) return 0;
  const double running = *std::min_element(last_.end() - static_cast<std::ptrdiff_t>(rows_), last_.end());
  const std::size_t enough = kFitfulRows * rows_;
  if (score <= std::max(running, gate) || last_.size() < enough) return running;
  std::vector<double> scores(last_.begin(), last_.end());
  const auto place = scores.end() - static_cast<std::ptrdiff_t>(enough);
  std::ranges::nth_element(scores, place);
  return std::clamp(*place, running, score);
}

}  // namespace millwatch::sensors::faults
