#pragma once

#include "pipeline/core/pipeline.hpp"
#include "pipeline/sensors/intake/grid.hpp"

namespace millwatch::sensors {

/// The baseline's rows as they left the grid, kept in a spool so that fitting can read them more than once.
class BaselineRows {
 public:
  explicit BaselineRows(Spools& spools) : spools_(spools) {}

  void append(std::int64_t slot, std::span<const double> values);
  /// A row that is not learned from. It still counts toward the baseline's length in time.
  void leave_out(std::int64_t slot);
  void replay(const RowSink& sink) const;
  void clear();

  std::int64_t rows() const { return rows_; }
  std::int64_t left_out() const { return left_out_; }
  std::uint64_t bytes() const { return (spooled_ + tail_.size()) * sizeof(double); }
  /// Slots.
  std::int64_t first() const { return first_; }
  std::int64_t last() const { return last_; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(spool_, spooled_, tail_, rows_, left_out_, first_, last_);
  }

 private:
  Spools& spools_;
  /// 0 until the first block is full.
  SpoolId spool_ = 0;
  /// A row is its slot, its width and its values, all as doubles. Lengths count doubles.
  std::uint64_t spooled_ = 0;
  std::vector<double> tail_;
  std::int64_t rows_ = 0;
  std::int64_t left_out_ = 0;
  std::int64_t first_ = 0;
  std::int64_t last_ = 0;
};

}  // namespace millwatch::sensors
