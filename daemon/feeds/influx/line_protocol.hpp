#pragma once

#include "daemon/feeds/samples.hpp"
#include "daemon/feeds/tag_names.hpp"

namespace millwatch::influx {

struct Lines {
  Samples samples;
  std::uint64_t bad_lines = 0;
  /// Of the first of those.
  std::optional<BadData> problem;
};

/// Reads InfluxDB's line protocol. Each numeric or boolean field of a sound line becomes a sample, and text is left
/// out. A line without a time gets `now`. Without a precision, times are in nanoseconds.
Lines read_lines(std::string_view body, std::optional<Duration> precision, TimePoint now, const TagPattern& pattern,
                 TagOwners& owners);

}  // namespace millwatch::influx
