#include "daemon/files/fields.hpp"

#include <bit>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace millwatch::files {
namespace {

/// A quote that stays open for longer is taken for damage to its own line.
constexpr int kMostLinesInQuotes = 20;

bool is_blank(char c) { return c == ' ' || c == '\t'; }

/// Bit i stands for byte i of a block of 64.
struct Marks {
  std::uint64_t delimiters = 0;
  std::uint64_t quotes = 0;
  /// May include the delimiter.
  std::uint64_t controls = 0;
};

Marks mark_block(const char* block, char delimiter) {
  Marks marks;
#ifdef __SSE2__
  for (int i = 0; i < 64; i += 16) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(block + i));
    const auto equal = [&](__m128i other) {
      return static_cast<std::uint64_t>(_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, other)));
    };
    marks.delimiters |= equal(_mm_set1_epi8(delimiter)) << i;
    marks.quotes |= equal(_mm_set1_epi8('"')) << i;
    marks.controls |= equal(_mm_min_epu8(bytes, _mm_set1_epi8(' ' - 1))) << i;
  }
#else
  for (int i = 0; i < 64; ++i) {
    marks.delimiters |= std::uint64_t{block[i] == delimiter} << i;
    marks.quotes |= std::uint64_t{block[i] == '"'} << i;
    marks.controls |= std::uint64_t{static_cast<unsigned char>(block[i]) < ' '} << i;
  }
#endif
  return marks;
}

/// Sets the bits that have an odd number of set bits at or below them.
std::uint64_t running_parity(std::uint64_t bits) {
  for (int shift = 1; shift < 64 && bits != 0; shift *= 2) bits ^= bits << shift;
  return bits;
}

}  // namespace

bool has_noise(std::string_view text) {
  std::uint8_t found = 0;  // no early exit, so that the loop is vectorised
  for (const unsigned char c : text) found |= (c < ' ') & (c != '\t') & (c != '\n') & (c != '\r');
  return found != 0;
}

inline void Fields::begin(std::string_view line) {
  line_ = line;
  noisy_ = false;
  quotes_ = Quotes::kClosed;
  if (starts_.size() < line.size() + 2) starts_.resize(line.size() + 2);
}

void Fields::split(std::string_view line) {
  begin(line);
  noisy_ = has_noise(line);
  size_ = 0;
  for (std::size_t at = 0; at <= line.size(); ++at) {
    const std::size_t first = skip_blanks(at);
    if (delimiter_ == kBlank && first == line.size()) break;
    starts_[size_++] = at;
    at = first < line.size() && line[first] == '"' ? skip_quoted(first) : first;
    while (!ends_field(at)) ++at;
  }
  starts_[size_] = line.size() + 1;
}

void Fields::split(LineReader& lines) {
  if (split_plain(lines.line())) return;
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

/// The quick way, for a line in which every delimiter ends a field. False if quotes hide one, or there is noise.
bool Fields::split_plain(std::string_view padded_line) {
  static_assert(LineReader::kPadding >= 64);
  if (delimiter_ == kBlank) return false;
  begin(padded_line);
  std::uint32_t* start = starts_.data();
  *start++ = 0;
  bool open_quote = false;
  for (std::size_t block = 0; block < padded_line.size(); block += 64) {
    const std::size_t left = padded_line.size() - block;
    const std::uint64_t in_line = left < 64 ? (std::uint64_t{1} << left) - 1 : ~std::uint64_t{0};
    const Marks marks = mark_block(&padded_line[block], delimiter_);
    const std::uint64_t quoted = running_parity(marks.quotes & in_line) ^ (open_quote ? ~std::uint64_t{0} : 0);
    open_quote = quoted >> 63 != 0;
    if ((((marks.controls & ~marks.delimiters) | (quoted & marks.delimiters)) & in_line) != 0) return false;
    for (std::uint64_t bits = marks.delimiters & in_line; bits != 0; bits &= bits - 1) {
      *start++ = block + std::countr_zero(bits) + 1;
    }
  }
  *start = padded_line.size() + 1;
  size_ = start - starts_.data();
  return !open_quote;
}

std::size_t Fields::skip_blanks(std::size_t at) const {
  while (at < line_.size() && is_blank(line_[at]) && (delimiter_ != '\t' || line_[at] != '\t')) ++at;
  return at;
}

std::size_t Fields::skip_quoted(std::size_t at) {
  for (++at; at < line_.size(); ++at) {
    if (line_[at] != '"') continue;
    ++at;
    if (line_.substr(at).starts_with('"')) continue;  // doubled, so part of the text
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
