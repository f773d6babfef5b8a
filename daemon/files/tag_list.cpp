#include "daemon/files/tag_list.hpp"

#include <fmt/format.h>

#include "daemon/files/numbers.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::files {
namespace {

constexpr std::size_t kMostTags = 2048;
/// Leaves room for text columns beside the tags.
constexpr std::size_t kMostNames = 8 * kMostTags;

[[noreturn]] void refuse_too_many(Place place) {
  refuse(place, fmt::format("there are more than {} tags, which is the most in one stream; export fewer, and if "
                            "each line is a tag, turn the table so that each column is",
                            kMostTags));
}

}  // namespace

std::uint32_t TagList::add(const std::string& name, Place place) {
  const auto [known, is_new] = entry_by_name_.try_emplace(name, entries_.size());
  if (is_new) entries_.push_back({name});
  if (entries_.size() > kMostNames) refuse_too_many(place);
  return known->second;
}

std::uint32_t TagList::look_up(std::string_view cell, Place place) {
  auto known = cell_by_text_.find(cell);
  if (known == cell_by_text_.end()) {
    known = cell_by_text_.emplace(cell, cells_.size()).first;
    cells_.push_back({std::string(cell), add(to_name(cell, place), place)});
  }
  return cells_[latest_].follower = known->second;
}

void TagList::observe_value(std::uint32_t entry, std::string_view cell, Place place) {
  Entry& tag = entries_[entry];
  if (tag.has_number || cell.empty()) return;
  if (tag.example.empty()) tag.example = cell;
  tag.has_number = is_number(cell);
  if (tag.has_number && ++with_numbers_ > kMostTags) refuse_too_many(place);
}

void TagList::observe_unit(std::uint32_t entry, std::string_view unit, Place place, Notes& notes) {
  Entry& tag = entries_[entry];
  if (unit.empty() || unit == tag.unit) return;
  const std::string name = to_name(unit, place);
  if (tag.unit.empty()) tag.unit = name;
  if (name == tag.unit) return;
  notes.add("unit", fmt::format("The unit of {} changes from {} to {} at {}; values were not converted.",
                                in_quotes(tag.name), in_quotes(tag.unit), in_quotes(name), place.text()));
}

void TagList::select(TableSurvey& survey, std::string_view files, Notes& notes) {
  std::vector<std::string> words;
  std::vector<std::string> digits;
  for (Entry& tag : entries_) {
    if (tag.has_number) {
      tag.index = survey.tags.size();
      survey.tags.push_back(tag.name);
      survey.units.push_back(tag.unit);
    } else if (!tag.example.empty()) {
      const char* hint = is_utf8(tag.example) ? "" : ", not UTF-8: set encoding";
      (has_digit(tag.example) ? digits : words)
          .push_back(fmt::format("{} ({}{})", in_quotes(tag.name), in_quotes(tag.example), hint));
    } else if (!is_number(tag.name)) {  // which is what a trailing delimiter leaves
      words.push_back(in_quotes(tag.name) + " (empty)");
    }
  }
  if (survey.tags.empty()) {
    digits.insert(digits.end(), words.begin(), words.end());
    refuse({files},
           fmt::format("no column holds numbers such as 12.5{}; check delimiter, and keep units out of the cells",
                       digits.empty() ? "" : ", only " + list_some(digits)));
  }
  if (!words.empty()) notes.add("words", fmt::format("Left out for holding no numbers: {}.", list_some(words)));
  if (!digits.empty()) {
    notes.add("digits", fmt::format("Left out for holding digits but no readable numbers: {}.", list_some(digits)));
  }
}

}  // namespace millwatch::files
