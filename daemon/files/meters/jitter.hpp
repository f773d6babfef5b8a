#pragma once

#include <optional>
#include <vector>

#include "daemon/files/meters/reading_store.hpp"
#include "daemon/files/meters/series_list.hpp"

namespace millwatch::files {

/// Makes the intervals of a logger meet, whose stamps come a little early or late. Those that stay near the grid are
/// moved onto it. Those that drift away are each run up to the next. It takes readings in time order, twice.
class JitterMender {
 public:
  explicit JitterMender(const SeriesList& list);

  static bool applies_to(const Series& series);

  void observe(const Reading& reading);
  /// The names of the series that are further off the grid than a stream forgives.
  std::vector<std::string> names() const;
  /// Adds it to `store`, now or later.
  void mend(Reading reading, ReadingStore& store);
  void finish(ReadingStore& store);

 private:
  struct Track {
    /// Further off the grid than a stream forgives.
    bool off_grid = false;
    bool drifts = false;
    /// The readings of the latest stamp, which wait for the next.
    std::vector<Reading> held;
    Duration interval{};
  };

  static void release(Track& track, ReadingStore& store);

  const SeriesList& list_;
  std::vector<Track> tracks_;
};

}  // namespace millwatch::files
