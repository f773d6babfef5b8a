#include "pipeline/sensors/baseline/roles.hpp"

#include <algorithm>
#include <set>

#include "pipeline/core/algebra.hpp"

namespace millwatch::sensors {
namespace {

constexpr std::int64_t kLeastRepeats = 3;
constexpr std::size_t kLeastOtherValues = 11;
constexpr std::size_t kMostDiscreteValues = 5;
constexpr std::int64_t kLeastRises = 10;

bool has_many_values(const std::vector<double>& values) {
  std::set<double> distinct;
  return std::ranges::any_of(values, [&](double value) {
    distinct.insert(value);
    return distinct.size() >= kLeastOtherValues;
  });
}

/// `others` is the sample, without the sentinels that are known.
bool is_sentinel(const TagSurvey::Extreme& end, double nearest, std::vector<double> others, std::int64_t count) {
  std::erase(others, end.value);
  if (!has_many_values(others)) return false;
  const double span = quantile(others, 0.99) - quantile(others, 0.01);
  const double gap = std::abs(end.value - nearest);
  // What a stopped machine reads is far from its running values too, but comes often and stays long.
  const bool is_rest = end.runs >= kLeastRepeats && 20 * end.count > count && gap < 10 * span;
  return gap > span && !is_rest;
}

}  // namespace

std::vector<double> find_sentinels(const TagSurvey& seen, bool guess) {
  std::vector<double> sentinels;
  const auto is_new_sentinel = [&](const TagSurvey::Extreme& end, double nearest) {
    if (end.value == kUsualSentinel && !seen.has_at_most(1)) return std::ranges::count(sentinels, end.value) == 0;
    if (!guess || end.value == 0 || end.count < kLeastRepeats) return false;
    std::vector<double> others = seen.sample();
    for (const double sentinel : sentinels) std::erase(others, sentinel);
    return is_sentinel(end, nearest, std::move(others), seen.count());
  };
  std::array<std::size_t, 2> found{};
  for (std::size_t round = 0; round + 1 < TagSurvey::kExtremes; ++round) {
    for (const std::size_t side : {0, 1}) {
      const TagSurvey::Extremes& extremes = side == 0 ? seen.lowest() : seen.highest();
      const TagSurvey::Extreme& end = extremes.at(found.at(side));
      if (!is_new_sentinel(end, extremes.at(found.at(side) + 1).value)) continue;
      sentinels.push_back(end.value);
      ++found.at(side);
    }
  }
  return sentinels;
}

Role guess_role(const TagSurvey& seen, bool varies) {
  if (!varies) return v1::LearnedTag::FLAT;
  if (seen.rises() >= kLeastRises && seen.rises() >= 19 * seen.falls()) return v1::LearnedTag::COUNTER;
  if (seen.has_at_most(kMostDiscreteValues)) return v1::LearnedTag::DISCRETE;
  if (seen.falls() == 0) return v1::LearnedTag::COUNTER;  // a date, in a baseline of a week
  const TagSurvey::Extreme& top = seen.highest()[0];
  const bool saturates = seen.lowest()[0].value >= 0 && top.value == 100 && top.count >= kLeastRepeats;
  return saturates ? v1::LearnedTag::OUTPUT : v1::LearnedTag::MEASUREMENT;
}

}  // namespace millwatch::sensors
