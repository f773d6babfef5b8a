#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "daemon/files/line_reader.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::files {

/// As a delimiter, it stands for any run of spaces and tabs.
inline constexpr char kBlank = ' ';

/// Whether there are control characters other than tabs and line ends.
bool has_noise(std::string_view text);

/// The fields of one line, which must outlive them. A quote counts only at the start of a field.
class Fields {
 public:
  explicit Fields(char delimiter) : delimiter_(delimiter) {}

  void split(std::string_view line);
  /// Splits the reader's line, taking in further lines if a field in quotes runs over them.
  void split(LineReader& lines);

  std::size_t size() const { return size_; }
  /// Without blanks and quotes around it; doubled quotes inside stay doubled. Empty past the last field.
  std::string_view operator[](std::size_t index) const {
    if (index >= size_) return {};
    const std::string_view field(line_.data() + starts_[index], starts_[index + 1] - starts_[index] - 1);
    return is_bare(field) ? field : unwrap(field);
  }
  /// Whether this field and all after it are empty.
  bool empty_from(std::size_t index) const {
    while (index < size_ && (*this)[index].empty()) ++index;
    return index >= size_;
  }
  /// See has_noise().
  bool noisy() const { return noisy_; }

 private:
  enum class Quotes { kClosed, kOpen, kStray };

  /// Blanks and the quote come before every other printable character but '!'.
  static bool is_bare(std::string_view field) { return field.empty() || (field.front() > '"' && field.back() > '"'); }

  static std::string_view unwrap(std::string_view field) {
    if (field.front() != '"' || field.back() != '"') field = trim(field);
    if (field.size() < 2 || field.front() != '"' || field.back() != '"') return field;
    field = field.substr(1, field.size() - 2);
    return is_bare(field) ? field : trim(field);
  }

  bool split_plain(std::string_view padded_line);
  void begin(std::string_view line);

  std::size_t skip_blanks(std::size_t at) const;
  std::size_t skip_quoted(std::size_t at);
  bool ends_field(std::size_t at) const;

  char delimiter_;
  std::string_view line_;
  /// One more than there are fields: each field ends one byte before the next start.
  std::vector<std::uint32_t> starts_;
  std::size_t size_ = 0;
  bool noisy_ = false;
  Quotes quotes_ = Quotes::kClosed;
};

}  // namespace millwatch::files
