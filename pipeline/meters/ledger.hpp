#pragma once

#include <bitset>
#include <functional>
#include <unordered_map>

#include "pipeline/meters/account.hpp"
#include "pipeline/meters/kernels/window.hpp"

namespace millwatch::meters {

/// A set of UTC days. The ledger spans fewer than it has room for.
class Days {
 public:
  void add(Day day) { bits_[ring_place(day, kRoom)] = true; }
  bool has(Day day) const { return bits_[ring_place(day, kRoom)]; }
  bool empty() const { return bits_.none(); }

 private:
  static constexpr int kRoom = 512;
  std::bitset<kRoom> bits_;
};

/// What has changed in an account, for each of those that keep something made from it. Each clears its own.
struct Changes {
  Days unsaved;
  Days unsent;
  Second unscored = INT64_MAX;
  /// Among the hours that have been judged.
  Second late = INT64_MAX;
};

/// How far the stream has got.
struct Reach {
  /// The start of the oldest reading that was ever taken, and the end of the newest, or as much of that as could make
  /// an hour.
  Second first = INT64_MAX;
  Second newest = kNever;
  /// About the end of the newest reading that the settings have left out.
  Second turned_away = kNever;
  /// Where the alarms begin: at `first`, unless that is a stray.
  Second begin = INT64_MAX;
  /// The UTC days on which a reading that is kept starts.
  std::set<Day> days;
  /// The alarms have seen the hours before this.
  Hour judged = kNever;
  /// Readings that start before this are gone. It is the start of a week.
  Second kept_from = kNever;
  /// How often `newest` has moved on.
  std::uint64_t steps = 0;
  /// Readings for hours that had been judged, since the last day's end.
  std::uint64_t late = 0;

  bool has_data() const { return newest != kNever; }
  Second offered() const { return std::max(newest, turned_away); }
  Hour window_end() const { return std::max(ceil_div(newest, kHour), judged); }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(first, newest, turned_away, begin, days, judged, kept_from, steps, late);
  }
};

/// The readings of all meters, and the outdoor temperature, for a little over a year. A meter keeps its place, which
/// is its row in the window, until nothing of it is left.
class Ledger {
 public:
  explicit Ledger(const MeterConfig& config) : config_(config) {}

  int places() const { return static_cast<int>(accounts_.size()); }
  std::size_t meters() const { return place_of_.size(); }
  const Account& operator[](int place) const { return accounts_[place]; }
  /// -1 if there is none.
  int find(const std::string& name) const;
  /// Of a meter that is new.
  int open(const std::string& name);

  /// A missing reading has NaN, and only shows that its meter is there.
  void put(int place, const Reading& reading);
  /// The same for valid intervals that follow on from each other.
  void put(int place, const Run& run, const float* values);
  /// Readings that cannot be late may be put by several threads at once, each for meters of its own.
  bool may_be_late(Second start) const { return start - kLongestForHours < reach.judged * kHour; }
  /// Keeps the meter's place for a reading that may come to be put.
  void expect(int place, Second end) { accounts_[place].heard = std::max(accounts_[place].heard, end); }
  void put_temperature(const Reading& reading);
  /// The mean of the samples in each hour, or NaN.
  std::vector<double> temperatures(Hour first, int hours) const;

  /// Drops what is too old for the next day's scores and for the window. It calls `last_word` before it frees a place.
  void forget_old(const std::function<void(int place)>& last_word);
  /// The start of the first reading from this time on, or INT64_MAX.
  Second next_from(Second time) const;

  Changes& changes(int place) { return changes_[place]; }
  Changes& outdoor_changes() { return outdoor_changes_; }
  /// The meters whose changes have become late since the last call.
  std::vector<int> take_late() { return std::exchange(late_, {}); }
  /// Later hours are not yet in the window, so their changes need no note.
  void set_sent_until(Hour hour) { sent_until_ = hour * kHour; }

  Reach reach;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(reach, accounts_, outdoor_);
    if constexpr (Archive::is_loading::value) index();
  }

  /// Puts back saved readings.
  template <bool kInstants>
  void load(int place, const Run& run, const typename Series<kInstants>::Value* values) {
    auto& series = std::get<Series<kInstants>&>(std::tie(accounts_.at(place).intervals, accounts_[place].reads));
    if (series.fill_gap(run, values)) return;
    for (std::int32_t i = 0; i < run.count; ++i) series.put(series.reading_of(run, values, i));
  }

 private:
  /// Of these readings, which bear on the hours from `from` up to `to`.
  void note_change(int place, const Run& run, Second from, Second to);
  void enter(int place);
  void index();

  const MeterConfig& config_;
  std::vector<Account> accounts_;
  std::vector<Changes> changes_;
  std::unordered_map<std::string, int> place_of_;
  std::set<int> free_;
  Instants outdoor_;
  Changes outdoor_changes_;
  std::vector<int> late_;
  Second sent_until_ = kNever;
};

}  // namespace millwatch::meters
