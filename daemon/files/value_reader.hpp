#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/files/numbers.hpp"

namespace millwatch::files {

inline constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

/// Turns cells into values, and keeps account of each one that is neither empty nor a plain number.
class ValueReader {
 public:
  /// `name` and `place` are for the notes. Callers in a hurry try parse_short_number() first.
  double read(std::string_view cell, char mark, const std::string& name, Place place);
  /// For a value that its quality rules out.
  double discard(std::string_view quality);

  std::vector<std::string> notes() const;

 private:
  /// How often each word came, for the first few words.
  class WordCounts {
   public:
    void add(std::string_view word);
    std::uint64_t total() const { return total_; }
    std::string text() const;

   private:
    std::uint64_t total_ = 0;
    std::map<std::string, std::uint64_t, std::less<>> counts_;
  };

  WordCounts words_;
  WordCounts qualities_;
  Tally unreadable_;
  std::string first_grouped_;
};

}  // namespace millwatch::files
