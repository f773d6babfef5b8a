#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "pipeline/core/drops.hpp"
#include "pipeline/sensors/sensor_settings.hpp"

namespace millwatch::sensors {

/// Gets rows in time order. Slot k is the time k x interval. NaN, or a row that ends early, means no value.
using RowSink = std::function<void(std::int64_t slot, std::span<const double> values)>;

/// Puts ragged readings on one grid of rows.
///
/// A value goes to the nearest slot, where each tag's latest good one wins. A slot is passed on once the data has
/// moved more than `lateness` beyond it. Slots without any data are passed on for `stale_after`, and then skipped.
///
/// One wrong clock must not make all other data late. So data beyond a jump waits: it is accepted once several
/// slots agree on the jump, and dropped if the stream carries on from where it was. A feed that is slower than
/// the grid shows that in its first rows, and its usual step is then no jump.
class Grid {
 public:
  Grid(const SensorConfig& config, RowCounts& counts, RowSink sink);

  /// Values whose column is negative are skipped.
  void add(TimePoint time, std::span<const int> columns, std::span<const double> values);
  void flush();

  std::int64_t slot_of(TimePoint time) const {
    return floor_div(to_ns(time + config_.interval / 2), config_.interval.count());
  }
  bool is_next(std::int64_t slot) const { return newest_ == slot - 1 && waiting_.empty(); }
  /// So many slots stay open behind the data.
  std::size_t open_slots() const { return config_.lateness + 1; }
  /// Passes on the open slots, and takes the next `count` for passed on, a row each. That is what add() would do with
  /// those rows if open_slots() more followed them, which the caller must then add.
  void skip(std::size_t count);

  std::optional<std::int64_t> newest() const { return newest_; }
  /// The last slot that was passed on with data in it.
  std::optional<std::int64_t> last_filled() const { return last_filled_; }
  /// Those that were ahead of all data, or beyond a jump, when their first value came.
  std::uint64_t slots_opened() const { return slots_opened_; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(open_, waiting_, newest_, first_open_, last_filled_, usual_step_, slots_opened_);
    if (std::ssize(open_) <= config_.lateness) widen();
  }

 private:
  struct Slot {
    std::vector<double> values;
    /// Most slots get one row, so the values' own times are kept only from the second on.
    TimePoint first_time;
    std::vector<TimePoint> times;
    std::uint64_t rows = 0;

    void write(TimePoint time, std::span<const int> columns, std::span<const double> readings);
    template <class Archive>
    void serialize(Archive& archive) {
      archive(values, first_time, times, rows);
    }
  };

  /// For a `lateness` that has grown since the state was saved.
  void widen();
  Slot& open_slot(std::int64_t slot);
  bool in_reach(std::int64_t slot) const { return newest_ && slot <= *newest_ + config_.lateness + usual_step_; }
  void note_step(std::int64_t slots);
  void advance(std::int64_t slot);
  void close_before(std::int64_t slot);
  void drop_early_strays();
  void learn_step();
  void accept_jump();
  void drop_waiting();

  const SensorConfig& config_;
  RowCounts& counts_;
  RowSink sink_;
  /// A lone value further than this from all others has a wrong time.
  std::int64_t horizon_;
  /// A ring of the slots from first_open_ to newest_.
  std::vector<Slot> open_;
  std::map<std::int64_t, Slot> waiting_;
  std::optional<std::int64_t> newest_;
  std::int64_t first_open_ = 0;
  std::optional<std::int64_t> last_filled_;
  std::int64_t usual_step_ = 1;
  std::uint64_t slots_opened_ = 0;
};

}  // namespace millwatch::sensors
