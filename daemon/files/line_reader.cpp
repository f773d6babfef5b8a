#include "daemon/files/line_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace millwatch::files {
namespace {

constexpr std::size_t kChunk = std::size_t{128} << 10;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

}  // namespace

LineReader::LineReader(TextFile& file) : name_(file.name()), stream_(file) {}

bool LineReader::next() {
  number_ += 1 + std::exchange(joined_, 0);
  begin_ = rest_;
  if (!read_to_line_end()) return false;
  if (line().starts_with(kByteOrderMark)) begin_ += kByteOrderMark.size();  // on any line: files get concatenated
  return true;
}

bool LineReader::join_next() {
  if (line().size() > kLongestLine / 2 || !read_to_line_end()) return false;
  ++joined_;
  return true;
}

void LineReader::unjoin() {
  rest_ = begin_;
  joined_ = line_feed_ = carriage_return_ = 0;
  read_to_line_end();
}

bool LineReader::read_to_line_end() {
  std::size_t end = 0;
  // One byte past the end must be in sight, to tell CR from CRLF.
  while ((end = std::min(find('\n', line_feed_), find('\r', carriage_return_))) + 1 >= filled_ && !exhausted_) refill();
  if (rest_ == filled_) return false;
  end_ = end;
  const bool both = end == carriage_return_ && end + 1 == line_feed_;
  rest_ = std::min(end + (both ? 2 : 1), filled_);
  return true;
}

inline std::size_t LineReader::find(char wanted, std::size_t& found) const {
  if (found <= rest_) found = std::min(std::string_view(buffer_.data(), filled_).find(wanted, rest_), filled_);
  return found;
}

void LineReader::refill() {
  if (filled_ - begin_ > kLongestLine) {
    refuse(place(),
           fmt::format("the line is longer than {} MB; a table is text with one row to a line", kLongestLine >> 20));
  }
  if (begin_ > 0) std::memmove(buffer_.data(), buffer_.data() + begin_, filled_ - begin_);
  end_ -= std::min(end_, begin_);
  rest_ -= begin_;
  filled_ -= begin_;
  begin_ = line_feed_ = carriage_return_ = 0;

  buffer_.resize(std::max(buffer_.size(), filled_ + kChunk + kPadding));
  const std::size_t got = stream_.read(std::span(buffer_).subspan(filled_, kChunk));
  filled_ += got;
  exhausted_ = got == 0;
}

}  // namespace millwatch::files
