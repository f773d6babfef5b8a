#pragma once

#include <cstddef>
#include <deque>

namespace millwatch::sensors::faults {

/// What the scores of the last few rows have reached, which a spike does not raise.
class HeldScore {
 public:
  explicit HeldScore(std::size_t rows) : rows_(rows) {}

  /// Only a score over the `gate` can be one of a fault that comes now and then.
  double next(double score, double gate);
  void forget() { last_.clear(); }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(last_);
  }

 private:
  std::size_t rows_;
  std::deque<double> last_;
};

}  // namespace millwatch::sensors::faults
