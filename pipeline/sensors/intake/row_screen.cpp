#include "pipeline/sensors/intake/row_screen.hpp"

#include <algorithm>
#include <cmath>

namespace millwatch::sensors {
namespace {

void fill_gaps(std::vector<double>& row, const std::vector<double>& earlier) {
  row.resize(std::max(row.size(), earlier.size()), NAN);
  for (std::size_t j = 0; j < earlier.size(); ++j) {
    if (std::isnan(row[j])) row[j] = earlier[j];
  }
}

}  // namespace

RowScreen::RowScreen(const SensorConfig& config, const TagIndex& tags)
    : config_(config), tags_(tags), columns_(config.rules.conditions().size(), SIZE_MAX) {
  restart();
}

std::optional<std::span<const double>> RowScreen::pass(std::int64_t slot, std::span<const double> row) {
  bind_new_tags();
  if (rules_.empty() && columns_.empty()) return row;
  row_.assign(row.begin(), row.end());
  blank_bad_values();
  if (any_condition_holds()) resume_at_ = slot + 1 + config_.settling;
  fill_gaps(row_, withheld_);
  if (resume_at_ > slot) {
    withheld_.swap(row_);
    return std::nullopt;
  }
  withheld_.clear();
  return row_;
}

void RowScreen::restart() {
  holding_.assign(columns_.size(), 0);
  resume_at_.reset();
  withheld_.clear();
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
}

void RowScreen::blank_bad_values() {
  for (const auto& [column, rule] : rules_) {
    if (column >= row_.size()) return;
    double& value = row_[column];
    const auto is_it = [&](double bad) { return same_reading(value, bad); };
    if ((rule.valid && !rule.valid->contains(value)) || std::ranges::any_of(rule.bad_values, is_it)) value = NAN;
  }
}

bool RowScreen::any_condition_holds() {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (columns_[i] >= row_.size() || std::isnan(row_[columns_[i]])) continue;
    holding_[i] = config_.rules.conditions()[i].holds(row_[columns_[i]]) ? 1 : 0;
  }
  return std::ranges::count(holding_, 1) > 0;
}

}  // namespace millwatch::sensors
