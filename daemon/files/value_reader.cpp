#include "daemon/files/value_reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "pipeline/core/text.hpp"

namespace millwatch::files {

double ValueReader::read(std::string_view cell, char mark, const std::string& name, Place place) {
  if (cell.empty()) return kMissing;
  if (const auto plain = parse_plain_number(cell, mark)) return *plain;
  if (!has_digit(cell) || cell.starts_with('#')) {  // #DIV/0!
    words_.add(cell);
    return kMissing;
  }
  const auto value = parse_number(cell, mark);
  if (!value) {
    unreadable_.add([&] {
      return fmt::format("{} for {} at {}{}", in_quotes(cell), in_quotes(name), place.text(),
                         is_utf8(cell) ? "" : ", which is not UTF-8 (set encoding)");
    });
  } else if (first_grouped_.empty() && cell.find(mark == '.' ? ',' : '.') != std::string_view::npos) {
    first_grouped_ = fmt::format("{} at {} is {}", in_quotes(cell), place.text(), *value);
  }
  return value.value_or(kMissing);
}

double ValueReader::discard(std::string_view quality) {
  qualities_.add(quality);
  return kMissing;
}

std::vector<std::string> ValueReader::notes() const {
  std::vector<std::string> notes;
  if (!first_grouped_.empty()) notes.push_back(fmt::format("Thousands separators were read: {}.", first_grouped_));
  if (words_.total() > 0) {
    notes.push_back(
        fmt::format("Counted {} as missing for holding a word: {}.", count_of(words_.total(), "cell"), words_.text()));
  }
  if (unreadable_.count() > 0) {
    notes.push_back(fmt::format("Counted {} as missing for holding digits but no readable number: {}.",
                                count_of(unreadable_.count(), "cell"), unreadable_.examples()));
  }
  if (qualities_.total() > 0) {
    notes.push_back(fmt::format("Counted {} as missing for a quality other than good: {}.",
                                count_of(qualities_.total(), "value"), qualities_.text()));
  }
  return notes;
}

void ValueReader::WordCounts::add(std::string_view word) {
  constexpr std::size_t kMostWords = 64;
  ++total_;
  if (const auto known = counts_.find(word); known != counts_.end()) {
    ++known->second;
  } else if (counts_.size() < kMostWords) {
    counts_.emplace(word, 1);
  }
}

std::string ValueReader::WordCounts::text() const {
  std::vector<std::pair<std::string, std::uint64_t>> ranked(counts_.begin(), counts_.end());
  std::ranges::stable_sort(ranked, std::greater<>(), [](const auto& word) { return word.second; });
  std::vector<std::string> items(ranked.size());
  std::ranges::transform(ranked, items.begin(),
                         [](auto& w) { return fmt::format("{} ({})", in_quotes(w.first), w.second); });
  return list_some(items);
}

}  // namespace millwatch::files
