#include "pipeline/meters/ledger_store.hpp"

#include "pipeline/core/state.hpp"

namespace millwatch::meters {
namespace {

constexpr StateFormat kFormat{"meter readings", 1};
constexpr std::size_t kBlockBytes = 4 << 20;
constexpr std::size_t kRunBytes = 25;

/// Runs of one kind. Their offsets are into `values`.
template <bool kInstants>
struct Runs {
  using Value = typename Series<kInstants>::Value;

  void add(int place, const Series<kInstants>& series, Second from, Second to) {
    series.each_run(from, to, [&](Run run, const Value* first) {
      run.offset = static_cast<std::int32_t>(values.size());
      places.push_back(place);
      runs.push_back(run);
      values.insert(values.end(), first, first + run.count);
    });
  }

  std::size_t bytes() const { return runs.size() * kRunBytes + values.size() * sizeof(Value); }

  void load_into(Ledger& ledger) const {
    for (std::size_t i = 0; i < runs.size(); ++i) ledger.load<kInstants>(places[i], runs[i], &values[runs[i].offset]);
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(places, runs, values);
  }

  std::vector<int> places;
  std::vector<Run> runs;
  std::vector<Value> values;
};

std::size_t bytes_between(const Account& account, Second from, Second to) {
  std::size_t bytes = 0;
  const auto count = [&](const Run& run, const auto* values) { bytes += kRunBytes + run.count * sizeof *values; };
  account.intervals.each_run(from, to, count);
  account.reads.each_run(from, to, count);
  return bytes;
}

}  // namespace

void LedgerStore::save_changes() {
  const Reach& reach = ledger_.reach;
  while (!weeks_.empty() && weeks_.begin()->first < reach.kept_from)
    spools_.drop(weeks_.extract(weeks_.begin()).mapped().spool);
  std::vector<int> changed;
  for (int place = 0; place < ledger_.places(); ++place) {
    if (!ledger_.changes(place).unsaved.empty()) changed.push_back(place);
  }
  if (changed.empty()) return;
  for (Second start = floor_div(std::max(reach.first, reach.kept_from), kWeek) * kWeek; start <= reach.newest;
       start += kWeek)
    save_week(start, changed);
  for (const int place : changed) ledger_.changes(place).unsaved = {};
}

void LedgerStore::save_week(Second start, const std::vector<int>& changed) {
  struct Stretch {
    int place;
    Second from;
    Second to;
  };
  std::vector<Stretch> stretches;
  std::size_t new_bytes = 0;
  for (const int place : changed) {
    const Days& days = ledger_.changes(place).unsaved;
    for (Second from = start, to = start; to < start + kWeek; from = to += kDay) {
      while (to < start + kWeek && days.has(to / kDay)) to += kDay;
      if (to == from) continue;
      stretches.push_back({place, from, to});
      new_bytes += bytes_between(ledger_[place], from, to);
    }
  }
  if (new_bytes == 0) return;

  Week& week = weeks_[start];
  std::size_t whole_bytes = 0;
  for (int place = 0; place < ledger_.places(); ++place)
    whole_bytes += bytes_between(ledger_[place], start, start + kWeek);
  if (week.spool != 0 && week.bytes + new_bytes > 2 * whole_bytes) {
    spools_.drop(std::exchange(week, {}).spool);
    stretches.clear();
    for (int place = 0; place < ledger_.places(); ++place) stretches.push_back({place, start, start + kWeek});
  }
  if (week.spool == 0) week.spool = spools_.open();

  for (auto stretch = stretches.begin(); stretch != stretches.end();) {
    Runs<false> intervals;
    Runs<true> reads;
    for (; stretch != stretches.end() && intervals.bytes() + reads.bytes() < kBlockBytes; ++stretch) {
      intervals.add(stretch->place, ledger_[stretch->place].intervals, stretch->from, stretch->to);
      reads.add(stretch->place, ledger_[stretch->place].reads, stretch->from, stretch->to);
    }
    spools_.append(week.spool, pack(kFormat, intervals, reads));
    week.bytes += intervals.bytes() + reads.bytes();
  }
}

void LedgerStore::load() {
  for (const auto& [start, week] : weeks_) {
    for (std::size_t block = 0; block < spools_.blocks(week.spool); ++block) {
      Runs<false> intervals;
      Runs<true> reads;
      unpack(kFormat, spools_.read(week.spool, block), intervals, reads);
      intervals.load_into(ledger_);
      reads.load_into(ledger_);
    }
  }
}

}  // namespace millwatch::meters
