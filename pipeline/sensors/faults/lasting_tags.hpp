#pragma once

#include <cstdint>
#include <map>

#include "pipeline/sensors/faults/tag_errors.hpp"

namespace millwatch::sensors::faults {

/// The tags of FAULT alarms that have cleared only for their age. Each is left out of the blame for other faults while
/// it is off, and not far worse than it was. That goes by its error, as its share of the score changes with the tags
/// beside it.
class LastingTags {
 public:
  /// With the error that it had while it was named, unless it has had none.
  void add(Index tag);
  void forget(Index tag);

  /// Ascending.
  Indices excused() const;
  bool all_excused() const;
  bool empty() const { return tags_.empty(); }

  /// Finds which are excused in this row. One row in every few is a `look`, and only those change what is usual for a
  /// tag. The `named` are those of the alarms that stand, ascending.
  void review(const Sight& sight, const Indices& named, bool look);

  template <class Archive>
  void serialize(Archive& archive) {
    archive(tags_, named_);
  }

 private:
  static constexpr int kLooks = 3;

  /// How a tag's error has gone, from look to look.
  struct Course {
    void see(const TagError& error);
    /// Takes a lull that has outlasted its patience for a repair.
    void settle();

    /// The most that it has surely been.
    double usual = 0;
    /// The looks since it was last half of that, and the most in those.
    std::int64_t lull = 0;
    double lull_peak = 0;
    /// Longer for a fault that comes and goes.
    std::int64_t patience = kLooks;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(usual, lull, lull_peak, patience);
    }
  };

  struct Lasting {
    bool is_worse(const TagErrors& errors) const;

    Index tag = 0;
    Course course;
    bool excused = true;
    /// Without a break.
    int worse_looks = 0;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(tag, course, excused, worse_looks);
    }
  };

  void look_at(const TagErrors& errors, const Indices& named);

  /// The oldest first.
  std::vector<Lasting> tags_;
  std::map<Index, Course> named_;
};

}  // namespace millwatch::sensors::faults
