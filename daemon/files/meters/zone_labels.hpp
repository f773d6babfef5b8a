#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "daemon/files/time_format.hpp"

/// What headings and titles say of the zone of a table's times.
namespace millwatch::files {

/// "+10:00", "UTC-5", "BST". None for a name that several zones share, such as "CST".
std::optional<Duration> offset_named(std::string_view text);

bool is_zone_name(const std::string& text);

/// A heading of the times, or a statement among the titles.
struct ZoneLabel {
  std::string text;
  bool title = false;
  /// The times are headed as local ones.
  bool local = false;
};

struct ZoneVerdict {
  enum Kind { kSilent, kStated, kDoubtful } kind = kSilent;
  std::string zone = "UTC";
  std::optional<Duration> offset = std::nullopt;
  /// The label gives an offset that `zone` has for a part of the year.
  bool fits = false;
};

/// Each cell that may bear on the clock, with its label from the left or above, and what goes on after a comma.
std::vector<ZoneLabel> zone_labels_in(std::span<const SampleRow> titles, bool local);

/// Anything that looks like a zone is stated, doubtful, or makes no difference to times that are read in `zone`.
ZoneVerdict judge_zone(ZoneLabel label, const std::string& zone);

}  // namespace millwatch::files
