#include "pipeline/sensors/held_row.hpp"

#include <algorithm>

namespace millwatch::sensors {
namespace {

constexpr std::uint32_t kMostRows = std::uint32_t{1} << 31;

}  // namespace

double good_value(const ScaledTag& tag, std::span<const double> row) {
  if (tag.column >= row.size()) return NAN;
  // A spare input is flat at that very value.
  if (row[tag.column] == kUsualSentinel && tag.median != kUsualSentinel) return NAN;
  const auto is_it = [&](double sentinel) { return same_reading(row[tag.column], sentinel); };
  return std::ranges::any_of(tag.sentinels, is_it) ? NAN : row[tag.column];
}

HeldRow::HeldRow(const std::vector<ScaledTag>& tags) : tags_(tags), incoming_(tags.size()) {
  for (const ScaledTag& tag : tags) {
    if (!tag.sentinels.empty()) with_sentinels_.push_back(median_.size());
    median_.push_back(tag.median);
    scale_.push_back(tag.scale);
    hold_.push_back(tag.hold);
    most_repeats_.push_back(tag.most_repeats);
  }
  forget();
}

/// The offset goes before narrowing, so that a large one costs no precision.
inline float HeldRow::scaled(std::size_t j) const {
  return static_cast<float>(std::clamp((value_[j] - median_[j]) / scale_[j], -kScaledLimit, kScaledLimit));
}

void HeldRow::take(std::span<const double> row, std::span<float> scaled_row, std::span<std::uint32_t> ages,
                   Mask& stale_tags) {
  for (std::size_t j = 0; j < column_.size(); ++j) incoming_[j] = column_[j] < row.size() ? row[column_[j]] : NAN;
  for (const std::size_t j : with_sentinels_) incoming_[j] = good_value(tags_[j], row);

  for (std::size_t j = 0; j < incoming_.size(); ++j) {
    const double value = incoming_[j] == kUsualSentinel ? NAN : incoming_[j];
    if (std::islessgreater(value, value_[j])) {  // by far the commonest case
      value_[j] = value;
      ages[j] = age_[j] = repeats_[j] = 0;
      scaled_row[j] = scaled(j);
      continue;
    }
    if (std::isnan(value)) {
      age_[j] = std::min(age_[j] + 1, kMostRows);
    } else {
      if (value == value_[j] && value != 0) {
        repeats_[j] = std::min(repeats_[j] + 1 + std::min(age_[j], hold_[j]), kMostRows);
      }
      value_[j] = value;
      age_[j] = 0;
    }
    ages[j] = frozen(j) ? kFrozenAge : age_[j];
    scaled_row[j] = std::isnan(value_[j]) ? 0 : scaled(j);
    if (stale(j)) stale_tags[static_cast<Index>(j)] = true;
  }
}

void HeldRow::sample(std::span<float> scaled_row) const {
  for (std::size_t j = 0; j < value_.size(); ++j) scaled_row[j] = stale(j) ? NAN : scaled(j);
}

void HeldRow::report_frozen(Pane& pane) const {
  pane.frozen_value = Row::Map(value_.data(), std::ssize(value_));
  pane.frozen_rows.resize(std::ssize(value_));
  for (std::size_t j = 0; j < value_.size(); ++j) pane.frozen_rows[static_cast<Index>(j)] = frozen(j) ? repeats_[j] : 0;
}

void HeldRow::forget() {
  column_.resize(tags_.size());
  std::ranges::transform(tags_, column_.begin(), &ScaledTag::column);
  value_.assign(tags_.size(), NAN);
  age_.assign(tags_.size(), 0);
  repeats_.assign(tags_.size(), 0);
}

}  // namespace millwatch::sensors
