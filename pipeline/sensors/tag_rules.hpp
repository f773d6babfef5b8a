#pragma once

#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "millwatch/v1/events.pb.h"
#include "pipeline/core/settings.hpp"

namespace millwatch::sensors {

using Role = v1::LearnedTag::Role;

/// So usual a placeholder that it counts as missing, whatever the baseline showed.
inline constexpr double kUsualSentinel = -9999;

/// A baseline from a file is in float64, while the same plant may send float32.
inline bool same_reading(double a, double b) {
  return a == b || a == static_cast<float>(b) || static_cast<float>(a) == b;
}

struct Range {
  double low = -HUGE_VAL;
  double high = HUGE_VAL;

  bool contains(double value) const {
    return (value >= low && value <= high) || same_reading(value, low) || same_reading(value, high);
  }
};

/// What the engineer has said of one tag.
struct TagRule {
  std::optional<Role> role;
  std::optional<Range> valid;
  std::vector<double> bad_values;
};

/// One of `suppress_when`.
struct Condition {
  bool holds(double value) const { return same_reading(value, bound) ? if_equal : value < bound ? if_below : if_above; }

  std::string tag;
  double bound = 0;
  bool if_below = false;
  bool if_equal = false;
  bool if_above = false;
};

/// The settings `roles`, `bad_values`, `valid_range` and `suppress_when`. In the first three, a `*` in a name stands
/// for any text. Bad values add up; otherwise a tag's own name comes first, and then the last pattern that fits.
class TagRules {
 public:
  /// Throws InputError.
  explicit TagRules(const Settings& settings);

  TagRule of(const std::string& tag) const;
  const std::vector<Condition>& conditions() const { return conditions_; }
  /// For each name that fits none of these tags, a sentence that starts with the place of its setting.
  std::vector<std::string> unmatched(std::span<const std::string> tags) const;

 private:
  struct Line {
    std::string pattern;
    TagRule rule;
  };
  struct Mention {
    std::string pattern;
    /// "plant.yaml:12: roles".
    std::string setting;
  };

  std::vector<Line> lines_;
  std::vector<Condition> conditions_;
  std::vector<Mention> mentions_;
};

}  // namespace millwatch::sensors
