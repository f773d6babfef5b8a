#include "daemon/files/fields.hpp"

namespace millwatch::files {
namespace {

/// A quote that stays open for longer is taken for damage to its own line.
constexpr int kMostLinesInQuotes = 20;

bool is_blank(char c) { return c == ' ' || c == '\t'; }

}  // namespace

bool has_noise(std::string_view text) {
  std::uint8_t found = 0;  // no early exit, so that the loop is vectorised
  for (const unsigned char c : text) found |= (c < ' ') & (c != '\t') & (c != '\n') & (c != '\r');
  return found != 0;
}

void Fields::split(std::string_view line) {
  line_ = line;
  quotes_ = Quotes::kClosed;
  if (starts_.size() < line.size() + 2) starts_.resize(line.size() + 2);
  if (delimiter_ != kBlank && line.find('"') == std::string_view::npos) {
    split_plain();
  } else {
    split_with_care();
  }
  starts_[size_] = line.size() + 1;
}

void Fields::split(LineReader& lines) {
  split(lines.line());
  if (quotes_ != Quotes::kOpen) return;
  for (int lines_in_field = 1; quotes_ == Quotes::kOpen && lines_in_field < kMostLinesInQuotes && lines.join_next();) {
    const std::size_t open_field = size_;
    split(lines.line());
    lines_in_field = size_ == open_field ? lines_in_field + 1 : 1;
  }
  if (quotes_ == Quotes::kClosed) return;
  lines.unjoin();
  split(lines.line());
}

bool Fields::empty_from(std::size_t index) const {
  while (index < size_ && (*this)[index].empty()) ++index;
  return index >= size_;
}

std::string_view Fields::unwrap(std::string_view field) {
  const auto strip = [&] {
    while (!field.empty() && is_blank(field.front())) field.remove_prefix(1);
    while (!field.empty() && is_blank(field.back())) field.remove_suffix(1);
  };
  strip();
  if (field.size() < 2 || field.front() != '"' || field.back() != '"') return field;
  field = field.substr(1, field.size() - 2);
  strip();
  return field;
}

void Fields::split_plain() {
  // Without a branch on the delimiter: fields vary in length, so it would often be mispredicted.
  const std::string_view line = line_;
  const char delimiter = delimiter_;
  std::uint32_t* start = starts_.data();
  *start++ = 0;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < line.size(); ++i) {
    *start = i + 1;
    start += line[i] == delimiter ? 1 : 0;
  }
  size_ = start - starts_.data();
}

void Fields::split_with_care() {
  size_ = 0;
  for (std::size_t at = 0; at <= line_.size(); ++at) {
    const std::size_t first = skip_blanks(at);
    if (delimiter_ == kBlank && first == line_.size()) break;
    starts_[size_++] = at;
    at = first < line_.size() && line_[first] == '"' ? skip_quoted(first) : first;
    while (!ends_field(at)) ++at;
  }
}

std::size_t Fields::skip_blanks(std::size_t at) const {
  while (at < line_.size() && is_blank(line_[at]) && (delimiter_ != '\t' || line_[at] != '\t')) ++at;
  return at;
}

std::size_t Fields::skip_quoted(std::size_t at) {
  for (++at; at < line_.size(); ++at) {
    if (line_[at] != '"') continue;
    if (++at < line_.size() && line_[at] == '"') continue;
    if (!ends_field(at) && !ends_field(skip_blanks(at))) quotes_ = Quotes::kStray;
    return at;
  }
  if (quotes_ == Quotes::kClosed) quotes_ = Quotes::kOpen;
  return at;
}

bool Fields::ends_field(std::size_t at) const {
  return at == line_.size() || line_[at] == delimiter_ || (delimiter_ == kBlank && line_[at] == '\t');
}

}  // namespace millwatch::files
