#pragma once

#include <map>
#include <string>

#include "pipeline/core/time.hpp"

namespace millwatch {

/// Logs each kind of trouble at most once in ten seconds, so that a bad feed cannot flood the log. One thread each.
class DropLog {
 public:
  /// `stream` and `kind` must come from a bounded set.
  void warn(std::string_view stream, std::string_view kind, std::string_view message);

 private:
  struct Entry {
    Duration quiet_until{};
    std::uint64_t unlogged = 0;
  };
  std::map<std::pair<std::string, std::string>, Entry> entries_;
};

}  // namespace millwatch
