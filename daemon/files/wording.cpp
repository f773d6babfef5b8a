#include "daemon/files/wording.hpp"

#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <iterator>

#include "pipeline/core/errors.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::files {

std::string Place::text() const { return line == 0 ? std::string(file) : fmt::format("{}:{}", file, line); }

void refuse(Place place, std::string_view problem) { throw InputError(fmt::format("{}: {}", place.text(), problem)); }

std::string as_valid_text(std::string_view text, std::size_t most_bytes) {
  // The blank keeps utfcpp from throwing on a character that the end of the text cuts short.
  const std::string padded = printable(text, most_bytes) + ' ';
  std::string valid;
  utf8::replace_invalid(padded.begin(), padded.end(), std::back_inserter(valid), '?');
  valid.pop_back();
  return valid;
}

std::string in_quotes(std::string_view text) { return fmt::format("'{}'", as_valid_text(text, 60)); }

std::string list_in_quotes(std::span<const std::string> names) {
  std::vector<std::string> quoted;
  std::ranges::transform(names, std::back_inserter(quoted), in_quotes);
  return list_some(quoted);
}

bool is_utf8(std::string_view text) { return utf8::is_valid(text.begin(), text.end()); }

std::string to_name(std::string_view cell, Place place) {
  if (!is_utf8(cell)) {
    refuse(place, fmt::format("{} is not UTF-8 text; set encoding to the file's, such as windows-1252 or latin1",
                              in_quotes(cell)));
  }
  std::string name;
  for (std::size_t i = 0; i < cell.size(); ++i) {
    if (cell.substr(i).starts_with("\"\"") || cell.substr(i).starts_with("\r\n")) ++i;
    name += static_cast<unsigned char>(cell[i]) < ' ' ? ' ' : cell[i];
  }
  return name;
}

std::string heading_key(std::string_view heading) {
  std::string key = lower_case(heading.substr(0, heading.find_first_of("([", 1)));
  std::erase_if(key, [](char c) { return std::string_view(" _-./&#$@:[]()").find(c) != std::string_view::npos; });
  return key;
}

bool is_among(std::string_view word, std::string_view list) {
  while (!list.empty()) {
    const std::size_t end = std::min(list.find(' '), list.size());
    if (list.substr(0, end) == word) return true;
    list.remove_prefix(std::min(end + 1, list.size()));
  }
  return false;
}

void Tally::merge(const Tally& other) {
  count_ += other.count_;
  examples_.insert(examples_.end(), other.examples_.begin(), other.examples_.end());
  examples_.resize(std::min(examples_.size(), kExamples));
}

std::string Tally::examples() const {
  const std::string first = fmt::format("{}", fmt::join(examples_, "; "));
  return count_ > kExamples ? fmt::format("{}; and {} more", first, count_ - kExamples) : first;
}

void Notes::add(std::string_view topic, std::string sentence) {
  if (std::ranges::find(topics_, topic) != topics_.end()) return;
  topics_.emplace_back(topic);
  sentences_.push_back(std::move(sentence));
}

}  // namespace millwatch::files
