#pragma once

#include "daemon/feeds/mqtt/harvest.hpp"
#include "daemon/files/local_clock.hpp"

namespace millwatch::mqtt {

/// Reads plain values and JSON (docs/feeds.md).
class TextPayloads {
 public:
  /// Both must outlive it.
  TextPayloads(const Settings& settings, Harvest& harvest);

  /// With `on_change`, its values stand until the next. Throws BadData.
  void read(const Publication& publication, bool on_change);

 private:
  class Reading;

  const Settings& settings_;
  Harvest& harvest_;
  files::LocalClock clock_;
};

}  // namespace millwatch::mqtt
