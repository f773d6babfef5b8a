#pragma once

#include <algorithm>
#include <type_traits>
#include <utility>
#include <vector>

#include "pipeline/meters/calendar.hpp"

namespace millwatch::meters {

struct Reading {
  Second start = 0;
  /// 0 for what is read at an instant: a register or a temperature.
  std::int32_t length = 0;
  bool estimated = false;
  double value = 0;

  Second end() const { return start + length; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(start, length, estimated, value);
  }
};

/// Evenly spaced readings. Intervals are `step` long, and so follow on from each other.
struct Run {
  Second start;
  std::int32_t step;
  std::int32_t count;
  /// Of the first among the values.
  std::int32_t offset;
  bool estimated;

  Second last() const { return start + Second{step} * (count - 1); }
  /// How many of them start before this.
  std::int32_t count_before(Second time) const {
    return static_cast<std::int32_t>(std::clamp<Second>(ceil_div(time - start, step), 0, count));
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(start, step, count, offset, estimated);
  }
};

/// Readings by their start. Regular ones take no more memory than their values.
template <bool kInstants>
class Series {
 public:
  /// A register's last digits count, however many come before them.
  using Value = std::conditional_t<kInstants, double, float>;

  /// The last one wins, but an estimate never replaces an actual reading. False if nothing has changed.
  bool put(const Reading& reading) {
    const Run run{reading.start, kInstants ? 1 : reading.length, 1, static_cast<std::int32_t>(values_.size()),
                  reading.estimated};
    make_room(1);
    if (!runs_.empty() && reading.start <= runs_.back().last()) return insert(run, static_cast<Value>(reading.value));
    values_.push_back(static_cast<Value>(reading.value));
    if (runs_.empty() || !absorb(runs_.back(), run)) runs_.push_back(run);
    return true;
  }

  /// The quick way for many. False, with nothing changed, if any that it has lie among them.
  bool fill_gap(Run run, const Value* values) {
    const std::ptrdiff_t at = run_reaching(run.start) - runs_.begin();
    if (at < std::ssize(runs_) && runs_[at].start <= run.last()) return false;
    run.offset = at < std::ssize(runs_) ? runs_[at].offset : static_cast<std::int32_t>(values_.size());
    make_room(run.count);
    runs_.insert(runs_.begin() + at, run);
    add_values(at, values);
    join_neighbours(at);
    return true;
  }

  bool empty() const { return runs_.empty(); }
  Second last() const { return runs_.empty() ? kNever : runs_.back().last(); }

  /// The start of the first from this time on, or INT64_MAX.
  Second next_from(Second time) const {
    const auto run = run_reaching(time);
    return run == runs_.end() ? INT64_MAX : run->start + Second{run->step} * run->count_before(time);
  }

  /// The start of the last before this time, or else the time.
  Second previous(Second time) const {
    const auto after = std::ranges::lower_bound(runs_, time, {}, &Run::start);
    return after == runs_.begin() ? time
                                  : after[-1].start + Second{after[-1].step} * (after[-1].count_before(time) - 1);
  }

  /// Calls visit(run, values) for those that start from `from` up to `to`.
  template <class Visit>
  void each_run(Second from, Second to, Visit visit) const {
    for (auto run = run_reaching(from); run != runs_.end() && run->start < to; ++run) {
      const Run part = slice(*run, run->count_before(from), run->count_before(to));
      if (part.count > 0) visit(part, &values_[part.offset]);
    }
  }

  template <class Visit>
  void each(Second from, Second to, Visit visit) const {
    each_run(from, to, [&](const Run& run, const Value* values) {
      for (std::int32_t i = 0; i < run.count; ++i) visit(reading_of(run, values, i));
    });
  }

  static Reading reading_of(const Run& run, const Value* values, std::int32_t i) {
    return {run.start + Second{run.step} * i, kInstants ? 0 : run.step, run.estimated, values[i]};
  }

  void forget_before(Second time) {
    runs_.erase(runs_.begin(), run_reaching(time));
    if (runs_.empty()) return void(*this = {});
    runs_[0] = slice(runs_[0], runs_[0].count_before(time), runs_[0].count);
    const std::int32_t gone = runs_[0].offset;
    values_.erase(values_.begin(), values_.begin() + gone);
    for (Run& run : runs_) run.offset -= gone;
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(runs_, values_);
  }

 private:
  auto run_reaching(Second time) const { return std::ranges::lower_bound(runs_, time, {}, &Run::last); }

  static Run slice(const Run& run, std::int32_t from, std::int32_t to) {
    return {run.start + Second{run.step} * from, run.step, to - from, run.offset + from, run.estimated};
  }

  /// Makes one run of two neighbours, if they keep one pace.
  static bool absorb(Run& first, const Run& second) {
    const Second step = second.start - first.last();
    const auto fits = [&](const Run& run) { return run.step == step || (kInstants && run.count == 1 && step < kWeek); };
    if (first.estimated != second.estimated || !fits(first) || !fits(second)) return false;
    first.step = static_cast<std::int32_t>(step);
    first.count += second.count;
    return true;
  }

  /// Of one that is not after all others.
  bool insert(Run run, Value value) {
    std::ptrdiff_t at = run_reaching(run.start) - runs_.begin();
    const Run around = runs_[at];
    const std::int32_t before = around.count_before(run.start);
    const bool known = around.count_before(run.start + 1) > before;
    run.offset = around.offset + before;
    if (known) {
      if (run.estimated && !around.estimated) return false;
      const bool changed = std::exchange(values_[run.offset], value) != value;
      if (run.estimated == around.estimated && (kInstants || run.step == around.step)) return changed;
    }
    const Run rest = slice(around, before + (known ? 1 : 0), around.count);
    runs_[at] = run;
    if (rest.count > 0) runs_.insert(runs_.begin() + at + 1, rest);
    if (before > 0) runs_.insert(runs_.begin() + at++, slice(around, 0, before));
    if (!known) add_values(at, &value);
    join_neighbours(at);
    return true;
  }

  /// In small steps, since a fleet's readings are most of the memory.
  void make_room(std::size_t more) {
    if (values_.size() + more > values_.capacity()) values_.reserve(values_.size() + values_.size() / 8 + more + 24);
  }

  /// Of a run that is new.
  void add_values(std::ptrdiff_t at, const Value* values) {
    values_.insert(values_.begin() + runs_[at].offset, values, values + runs_[at].count);
    for (auto later = runs_.begin() + at + 1; later != runs_.end(); ++later) later->offset += runs_[at].count;
  }

  void join_neighbours(std::ptrdiff_t at) {
    for (const std::ptrdiff_t second : {at + 1, at}) {
      if (second > 0 && second < std::ssize(runs_) && absorb(runs_[second - 1], runs_[second]))
        runs_.erase(runs_.begin() + second);
    }
  }

  std::vector<Run> runs_;
  std::vector<Value> values_;
};

using Intervals = Series<false>;
using Instants = Series<true>;

}  // namespace millwatch::meters
