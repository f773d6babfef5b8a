#include "pipeline/sensors/faults/jumps.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace millwatch::sensors::faults {
namespace {

constexpr double kCalmSmoothing = 0.05;
/// After so many rows, a jump still counts only half: they have shown little of how the fault moves.
constexpr double kYoung = 60;

}  // namespace

double Jumps::next(TimePoint time, std::span<const float> row, const Ellipsoid& model, double least,
                   std::int64_t memory) {
  const std::optional<double> score = lasting_score(time, row, model);
  if (!score || ++count_ <= disregarded_) return 0;
  const double calm = count_ == 1 ? *score : calm_;
  calm_ = calm + kCalmSmoothing * (*score - calm);
  peak_.add(count_, *score);
  const std::optional<double> peak = peak_.since(count_ - memory);
  if (!peak || *score - calm <= least) return 0;
  return (*score - calm) / std::max(*peak - calm, 1e-9) / (1 + kYoung / static_cast<double>(count_));
}

bool Jumps::is_blind_to(const Blame& blame) const {
  return blinded_ > 0 || std::ranges::any_of(blame.suspects(), [&](Index tag) { return returned_.contains(tag); });
}

bool Jumps::is_lone(const Blame& blame) const { return blame.left - calm_ < kLoneRest * (scores_.back() - calm_); }

void Jumps::note_gaps(TimePoint time, std::span<const float> row) {
  const Duration step = time - std::exchange(time_, time);
  const bool after_gap = step / kRise > std::exchange(step_, step);
  if (past_.empty()) return;
  if (blinded_ > 0) --blinded_;
  for (auto tag = returned_.begin(); tag != returned_.end();)
    tag = --tag->second == 0 ? returned_.erase(tag) : std::next(tag);

  const std::uint64_t blind_rows = 2 * rows_ + kRise;
  Indices lacked;
  find_gaps(past_.back(), lacked);
  for (const Index tag : lacked) {
    if (!std::isnan(row[tag])) returned_[tag] = blind_rows;
  }
  if (!after_gap) return;
  // The plant may have gone anywhere.
  blinded_ = blind_rows;
  past_.clear();
  scores_.clear();
}

std::optional<double> Jumps::lasting_score(TimePoint time, std::span<const float> row, const Ellipsoid& model) {
  note_gaps(time, row);
  while (past_.size() >= rows_ + kRise) past_.pop_front();
  past_.emplace_back(row.begin(), row.end());
  if (past_.size() < rows_ + kRise) return std::nullopt;

  change_.resize(row.size());
  for (Index j = 0; j < model.tags(); ++j) change_[j] = row[j] - past_.front()[j] + static_cast<float>(model.centre[j]);
  Indices missing;
  find_gaps(change_, missing);
  if (!completion_ || missing != missing_) completion_.emplace(model, missing_ = std::move(missing));
  const bool unknown = missing_.size() == row.size();
  while (scores_.size() >= rows_) scores_.pop_front();
  scores_.push_back(unknown ? 0 : model.score(Examined(model, change_, missing_, *completion_).projection));
  return scores_.size() < rows_ ? std::nullopt : std::optional(std::ranges::min(scores_));
}

void Jumps::disregard() {
  peak_.drop_newest();
  disregarded_ = count_ + 2 * std::ssize(past_);
}

Blame Jumps::blame(const Ellipsoid& model) const {
  return {model, change_, missing_, completion_.value_or(Completion())};
}

bool Jumps::mended(Index tag, const Indices& off, const Ellipsoid& model) const {
  const Indices ignored = union_of(missing_, off);
  const Completion completion(model, ignored);
  const auto error = [&](const std::vector<float>& row) {
    return std::abs(Blame(model, row, ignored, completion).error[tag]);
  };
  return error(past_.back()) < error(past_.front());
}

}  // namespace millwatch::sensors::faults
