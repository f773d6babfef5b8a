#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "pipeline/alarms/alarm_board.hpp"
#include "pipeline/core/algebra.hpp"

namespace millwatch::sensors::faults {

/// A score, and a tag's weight in it, go with the square of the error.
inline constexpr double kWorseScore = kWorse * kWorse;

/// The tags of FAULT alarms that have cleared only for their age. Each is left out of the blame for other faults while
/// it is not far worse than it was.
class LastingTags {
 public:
  void add(Index tag);
  void forget(Index tag);

  /// Both are ascending.
  Indices all() const;
  Indices excused() const;
  bool any_worse() const;

  /// One row in every few is a look, and it takes several of those to forget a tag.
  enum class Occasion : std::uint8_t { kRow, kLook, kAfterForgetting };

  /// `weigh` gives what a tag adds to the row's score, or nothing if it is missing. Returns whether it has forgotten
  /// one, as the others must then be weighed anew.
  bool review(const std::function<std::optional<double>(Index tag)>& weigh, Occasion occasion);

  template <class Archive>
  void serialize(Archive& archive) {
    archive(tags_);
  }

 private:
  enum class Likeness : std::uint8_t { kMended, kAlike, kFarWorse };

  struct Lasting {
    Likeness likeness_at(double weight) const;
    void miss();
    void see(double weight, bool look);
    /// The same row, which must not count twice.
    void see_again(double weight);

    Index tag = 0;
    /// Those of its first looks.
    std::vector<double> weights;
    bool worse = false;
    /// In a row, at which it was worse or mended.
    int unlike_looks = 0;
    /// Not saved, as only a second review of the same row reads it.
    double last_weight = 0;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(tag, weights, worse, unlike_looks);
    }
  };

  /// The oldest first.
  std::vector<Lasting> tags_;
};

}  // namespace millwatch::sensors::faults
