#pragma once

#include <functional>
#include <optional>

#include "pipeline/core/algebra.hpp"

namespace millwatch::sensors::faults {

/// Of ascending lists.
Indices union_of(const Indices& some, const Indices& others);

/// The tags of FAULT alarms that have cleared only for their age. Each is left out of the blame for other faults while
/// it is about as far off as it was.
class LastingTags {
 public:
  void add(Index tag);
  void forget(Index tag);

  /// Both are ascending.
  Indices all() const;
  Indices excused() const;
  bool any_in_doubt() const;

  /// `weigh` gives what a tag adds to the row's score, or nothing if it is missing. One row in every few is a
  /// `look`. It takes several of those to forget a tag.
  void review(const std::function<std::optional<double>(Index tag)>& weigh, bool look);

  template <class Archive>
  void serialize(Archive& archive) {
    archive(tags_);
  }

 private:
  struct Lasting {
    Index tag = 0;
    /// Those of its first looks.
    std::vector<double> weights;
    bool excused = true;
    /// In a row.
    int unlike_looks = 0;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(tag, weights, excused, unlike_looks);
    }
  };

  /// The oldest first.
  std::vector<Lasting> tags_;
};

}  // namespace millwatch::sensors::faults
