#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/core/errors.hpp"

namespace millwatch::files {

/// A line of a file, counted from 1. Line 0 stands for the whole file.
struct Place {
  std::string_view file;
  std::uint64_t line = 0;

  /// "plant.csv:12".
  std::string text() const;
};

/// Throws InputError: "plant.csv:12: problem".
[[noreturn]] void refuse(Place place, std::string_view problem);

/// A file that has nothing to read, or only a header.
class NoRows : public InputError {
 public:
  NoRows(std::string_view file, std::string_view problem)
      : InputError(std::string(file).append(": ").append(problem)) {}
};

/// Users' text, made printable and valid UTF-8.
std::string as_valid_text(std::string_view text, std::size_t most_bytes);
/// The same, short and in quotes.
std::string in_quotes(std::string_view text);
/// "'a', 'b' and 12 more".
std::string list_in_quotes(std::span<const std::string> names);

bool is_utf8(std::string_view text);
/// A cell as the name of a column, tag or unit, on one line. Refuses text that is not UTF-8.
std::string to_name(std::string_view cell, Place place);
/// What headings are compared by: "Time_Stamp (UTC)" gives "timestamp".
std::string heading_key(std::string_view heading);
/// Whether `word` is in a list such as "time date stamp".
bool is_among(std::string_view word, std::string_view list);

/// Counts things that went wrong, and describes the first few.
class Tally {
 public:
  template <typename Describe>
  void add(Describe describe) {
    if (++count_ <= kExamples) examples_.push_back(describe());
  }

  void merge(const Tally& other);

  std::uint64_t count() const { return count_; }
  /// "first; second; and 7 more".
  std::string examples() const;

 private:
  static constexpr std::size_t kExamples = 5;

  std::uint64_t count_ = 0;
  std::vector<std::string> examples_;
};

/// Sentences for the user, each kept once.
class Notes {
 public:
  /// Of notes on one topic only the first is kept, so that a year of daily files does not give 365.
  void add(std::string_view topic, std::string sentence);
  void add(const std::string& sentence) { add(sentence, sentence); }
  const std::vector<std::string>& sentences() const { return sentences_; }

 private:
  std::vector<std::string> topics_;
  std::vector<std::string> sentences_;
};

}  // namespace millwatch::files
