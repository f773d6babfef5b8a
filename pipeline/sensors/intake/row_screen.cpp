#include "pipeline/sensors/intake/row_screen.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace millwatch::sensors {
namespace {

constexpr double kHeavyLoss = 0.05;

}  // namespace

RowScreen::RowScreen(const SensorConfig& config, const TagIndex& tags)
    : config_(config), tags_(tags), columns_(config.rules.conditions().size(), SIZE_MAX) {}

bool RowScreen::is_idle() {
  bind_new_tags();
  return rules_.empty() && columns_.empty();
}

RowScreen::Screened RowScreen::pass(std::int64_t slot, std::span<const double> row) {
  if (is_idle()) return {row};
  row_.assign(row.begin(), row.end());
  blank_bad_values();
  // After a gap in the rows, the condition may have held until just now.
  if (std::exchange(holding_, any_condition_holds()) || holding_)
    resume_at_ = slot + (holding_ ? 1 : 0) + config_.settling;
  return {row_, resume_at_ > slot};
}

std::vector<std::string> RowScreen::heavy_losses() const {
  std::vector<std::string> losses;
  for (std::size_t i = 0; i < rules_.size(); ++i) {
    if (blanked_[i] <= kHeavyLoss * seen_[i]) continue;
    losses.push_back(fmt::format("{} ({:.0f}%)", tags_.tags()[rules_[i].first].name, 100 * blanked_[i] / seen_[i]));
  }
  return losses;
}

void RowScreen::bind_new_tags() {
  for (; bound_ < tags_.tags().size(); ++bound_) {
    const std::string& name = tags_.tags()[bound_].name;
    if (TagRule rule = config_.rules.of(name); rule.valid || !rule.bad_values.empty()) {
      rules_.emplace_back(bound_, std::move(rule));
    }
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (config_.rules.conditions()[i].tag == name) columns_[i] = bound_;
    }
  }
  seen_.resize(rules_.size());
  blanked_.resize(rules_.size());
}

void RowScreen::blank_bad_values() {
  for (std::size_t i = 0; i < rules_.size(); ++i) {
    const auto& [column, rule] = rules_[i];
    if (column >= row_.size() || std::isnan(row_[column])) continue;
    double& value = row_[column];
    ++seen_[i];
    const auto is_it = [&](double bad) { return same_reading(value, bad); };
    if ((!rule.valid || rule.valid->contains(value)) && std::ranges::none_of(rule.bad_values, is_it)) continue;
    ++blanked_[i];
    value = NAN;
  }
}

bool RowScreen::any_condition_holds() {
  bool any = false;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const Condition& condition = config_.rules.conditions()[i];
    const double value = columns_[i] < row_.size() ? row_[columns_[i]] : NAN;
    if (!std::isnan(value) && value != kUsualSentinel) held_[condition.tag] = value;
    const auto held = held_.find(condition.tag);
    any |= held != held_.end() && condition.holds(held->second);
  }
  return any;
}

}  // namespace millwatch::sensors
