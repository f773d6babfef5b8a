#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "daemon/files/text_file.hpp"
#include "daemon/files/wording.hpp"

namespace millwatch::files {

/// The lines of a file, ended by LF, CRLF or CR, without a byte-order mark.
class LineReader {
 public:
  /// This many bytes past the end of a line can be read, so that it can be scanned in whole blocks.
  static constexpr std::size_t kPadding = 64;

  explicit LineReader(TextFile& file);

  /// False at the end.
  bool next();
  /// Without its line end. Valid until the next call that is not const.
  std::string_view line() const { return {buffer_.data() + begin_, end_ - begin_}; }
  /// Where the line begins.
  Place place() const { return {name_, number_}; }

  /// Makes the following line part of this one, line end included. False if there is none, or it would be too long.
  bool join_next();
  /// Undoes every join_next() on this line.
  void unjoin();

 private:
  bool read_to_line_end();
  std::size_t find(char wanted, std::size_t& found) const;
  void refill();

  std::string_view name_;
  TextStream stream_;
  bool exhausted_ = false;
  std::uint64_t number_ = 0;
  std::uint64_t joined_ = 0;

  std::vector<char> buffer_;
  // Offsets into the buffer: of this line, its end, the line after it, and the end of the text.
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::size_t rest_ = 0;
  std::size_t filled_ = 0;
  // Where the latest searches stopped, so that a file without one of the two is not searched anew for every line.
  std::size_t line_feed_ = 0;
  std::size_t carriage_return_ = 0;
};

}  // namespace millwatch::files
