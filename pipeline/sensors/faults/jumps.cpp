#include "pipeline/sensors/faults/jumps.hpp"

#include <algorithm>
#include <utility>

namespace millwatch::sensors::faults {
namespace {

/// The rows that a jump may take.
constexpr int kRise = 5;

}  // namespace

std::optional<double> Jumps::next(TimePoint time, std::span<const float> row, const Ellipsoid& model) {
  const Duration step = time - std::exchange(time_, time);
  // Over a gap, the plant may have gone anywhere.
  if (step / kRise > std::exchange(step_, step)) stop();
  if (past_.size() == rows_ + kRise) past_.pop_front();
  past_.emplace_back(row.begin(), row.end());
  if (past_.size() < rows_ + kRise) return std::nullopt;

  change_.resize(row.size());
  for (Index j = 0; j < model.tags(); ++j) change_[j] = row[j] - past_.front()[j] + static_cast<float>(model.centre[j]);
  Indices missing;
  find_gaps(change_, missing);
  if (!completion_ || missing != missing_) completion_.emplace(model, missing_ = std::move(missing));
  const bool unknown = missing_.size() == row.size();
  if (scores_.size() == rows_) scores_.pop_front();
  scores_.push_back(unknown ? 0 : model.score(Examined(model, change_, missing_, *completion_).projection));
  return scores_.size() < rows_ ? std::nullopt : std::optional(std::ranges::min(scores_));
}

Blame Jumps::blame(const Ellipsoid& model) const {
  return {model, change_, missing_, completion_.value_or(Completion())};
}

bool Jumps::went_away(Index tag, const Row& centre) const {
  return std::abs(past_.back()[tag] - centre[tag]) > std::abs(past_.front()[tag] - centre[tag]);
}

void Jumps::stop() {
  past_.clear();
  scores_.clear();
  completion_.reset();
}

}  // namespace millwatch::sensors::faults
