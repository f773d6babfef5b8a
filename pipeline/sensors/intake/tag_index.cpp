#include "pipeline/sensors/intake/tag_index.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pipeline/core/text.hpp"
#include "pipeline/sensors/birch.hpp"
#include "pipeline/sensors/intake/spelling.hpp"

namespace millwatch::sensors {
namespace {

constexpr std::size_t kLongestName = 256;

void check_text(const std::string& text, std::string_view what) {
  if (is_printable(text, kLongestName)) return;
  throw Refused(Reason::kMalformed, fmt::format("the {} '{}' is unusable; use up to {} bytes and no control characters",
                                                what, printable(text), kLongestName));
}

void check_names(const std::vector<std::string>& names, const Names& units) {
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (name.empty()) throw Refused(Reason::kMalformed, "a tag has an empty name");
    check_text(name, "tag name");
    if (!seen.insert(name).second) throw Refused(Reason::kMalformed, fmt::format("tag '{}' is listed twice", name));
  }
  for (const std::string& unit : units) check_text(unit, "unit");
}

}  // namespace

TagIndex::TagIndex(const SensorConfig& config) : config_(config) {
  for (const Condition& condition : config.rules.conditions()) asked_about_.insert(condition.tag);
  for (const std::string& name : config_.tags) {
    if (config_.exclude.contains(name)) continue;
    column_of_[name] = static_cast<int>(tags_.size());
    tags_.push_back({.name = name});
  }
}

const std::vector<int>& TagIndex::columns(const Readings& readings) {
  const Names& given = readings.names();
  const bool unnamed = readings.dense() && given.empty();
  const bool as_before = readings.dense() == last_.dense && std::ranges::equal(given, last_.names) &&
                         (unnamed ? readings.width() : last_.names.size()) == last_.columns.size();
  if (!as_before) {
    std::vector<std::string> spelled(given.begin(), given.end());
    // Checked first, so that a message of a few tags costs nothing for the many others.
    const auto is_new = [&](const std::string& name) { return !column_of_.contains(name); };
    if (2 * spelled.size() > tags_.size() && std::ranges::any_of(spelled, is_new))
      spelled = spelled_as(names(), spelled);
    last_.columns = look_up(unnamed ? unnamed_order(readings.width()) : spelled, readings);
    last_.names.assign(given.begin(), given.end());
    last_.dense = readings.dense();
  }
  return last_.columns;
}

std::vector<std::string> TagIndex::unnamed_order(std::size_t width) const {
  if (width == config_.tags.size()) return config_.tags;
  if (width == order_.size()) return order_;
  std::vector<std::string> numbers(width);
  for (std::size_t i = 0; i < width; ++i) numbers[i] = std::to_string(i + 1);
  const bool fits =
      std::ranges::all_of(config_.tags, [&](const auto& tag) { return std::ranges::count(numbers, tag) > 0; });
  if (order_.empty() && !was_closed_ && fits) return numbers;
  const std::size_t expected = !order_.empty()         ? order_.size()
                               : !config_.tags.empty() ? config_.tags.size()
                                                       : tags_.size();
  throw Refused(Reason::kWrongWidth,
                fmt::format("the rows have {} columns, but the stream has {}; send that many, or name the tags", width,
                            expected));
}

/// The tag's column; that of the next new tag if it would be taken in; or a reason why not.
int TagIndex::place(const std::string& name) const {
  if (!config_.watches(name) && !asked_about_.contains(name)) return kUnwanted;
  if (const auto found = column_of_.find(name); found != column_of_.end()) return found->second;
  // Too many new tags must not cost a model its rows.
  if (was_closed_ && std::ssize(tags_) >= kMaxTags) return kUnknown;
  return closed_ && !asked_about_.contains(name) ? kUnknown : static_cast<int>(tags_.size());
}

std::vector<int> TagIndex::look_up(const std::vector<std::string>& names, const Readings& readings) {
  check_names(names, readings.units());
  const auto known = static_cast<int>(tags_.size());
  const auto total = known + std::ranges::count_if(names, [&](const auto& name) { return place(name) == known; });
  if (total > kMaxTags && !was_closed_) {
    throw Refused(Reason::kTooManyTags, fmt::format("that makes {} tags, and a stream takes up to {}; list the wanted "
                                                    "ones in tags, or use several streams",
                                                    total, kMaxTags));
  }
  if (readings.dense() && std::ranges::all_of(names, [&](const auto& name) { return place(name) < 0; })) {
    throw Refused(Reason::kUnknownTag, fmt::format("the stream watches none of the tags {}{}", list_some(names),
                                                   tags_.empty() ? "" : "; it has tags such as " + tags_[0].name));
  }

  std::vector<int> columns;
  for (const std::string& name : names) {
    const int column = place(name);
    if (column == static_cast<int>(tags_.size())) {
      column_of_[name] = column;
      tags_.push_back({.name = name});
    }
    if (column >= 0 && !readings.units().empty() && tags_[column].unit.empty()) {
      tags_[column].unit = readings.units()[static_cast<int>(columns.size())];
    }
    if (config_.exclude.contains(name)) excluded_seen_.insert(name);
    if (column == kUnknown && std::ssize(newcomers_) < kMaxTags) newcomers_.insert(name);
    columns.push_back(column);
  }
  if (readings.dense() && order_.empty()) order_ = names;
  return columns;
}

void TagIndex::set_open(bool open) {
  closed_ = !open;
  was_closed_ |= closed_;
  last_ = {};
}

void TagIndex::take_in(const TagIndex& copy) {
  const auto is_new = [&](const Tag& tag) { return !column_of_.contains(tag.name); };
  if (const auto total = std::ssize(tags_) + std::ranges::count_if(copy.tags_, is_new); total > kMaxTags) {
    throw InputError(
        fmt::format("with the live ones that makes {} tags, and a stream takes up to {}", total, kMaxTags));
  }
  for (const Tag& tag : copy.tags_) {
    if (column_of_.try_emplace(tag.name, tags_.size()).second) tags_.push_back(tag);
  }
  if (order_.empty()) order_ = copy.order_;
  last_ = {};
}

std::vector<std::string> TagIndex::names() const {
  std::vector<std::string> names(excluded_seen_.begin(), excluded_seen_.end());
  for (const Tag& tag : tags_) names.push_back(tag.name);
  return names;
}

std::vector<std::string> TagIndex::unused_exclusions() const {
  std::vector<std::string> unused;
  std::ranges::set_difference(config_.exclude, excluded_seen_, std::back_inserter(unused));
  return unused;
}

}  // namespace millwatch::sensors
