#include "pipeline/meters/ledger.hpp"

namespace millwatch::meters {

int Ledger::find(const std::string& name) const {
  const auto found = place_of_.find(name);
  return found == place_of_.end() ? -1 : found->second;
}

int Ledger::open(const std::string& name) {
  const int place = free_.empty() ? places() : free_.extract(free_.begin()).value();
  accounts_.resize(std::max(places(), place + 1));
  changes_.resize(accounts_.size());
  accounts_[place].name = name;
  enter(place);
  return place;
}

void Ledger::enter(int place) {
  Account& account = accounts_[place];
  account.wanted = config_.wants(account.name) && account.name != config_.temperature;
  account.limits = config_.limits_of(account.name);
  place_of_[account.name] = place;
}

void Ledger::index() {
  changes_.resize(accounts_.size());
  for (int place = 0; place < places(); ++place)
    accounts_[place].name.empty() ? void(free_.insert(place)) : enter(place);
}

void Ledger::put(int place, const Reading& reading) {
  Account& account = accounts_[place];
  account.heard = std::max(account.heard, reading.end());
  if (std::isnan(reading.value)) return;
  if (reading.length <= kLongestForHours) account.reached = std::max(account.reached, reading.end());

  Second from = reading.start;
  Second to = reading.start;
  if (reading.length == 0) {
    // A read ends one step and begins another, and has a say in the next few.
    const Second last = account.reads.last();
    from = std::max(reading.start - kLongestForHours, last < reading.start ? last : kNever);
    for (int i = 0; i < kReadsRecalled && to < last; ++i) to = account.reads.next_from(to + 1);
  }
  if (reading.length == 0 ? account.reads.put(reading) : account.intervals.put(reading))
    note_change(place, {.start = reading.start, .step = 1, .count = 1}, from, to);
}

void Ledger::put(int place, const Run& run, const float* values) {
  Account& account = accounts_[place];
  if (run.step > kLongestForHours || !account.intervals.fill_gap(run, values)) {
    for (std::int32_t i = 0; i < run.count; ++i) put(place, Intervals::reading_of(run, values, i));
    return;
  }
  account.reached = std::max(account.reached, run.last() + run.step);
  account.heard = std::max(account.heard, account.reached);
  note_change(place, run, run.start, run.last());
}

void Ledger::note_change(int place, const Run& run, Second from, Second to) {
  Changes& changes = changes_[place];
  for (Day day = floor_div(run.start, kDay); day * kDay <= run.last(); ++day) changes.unsaved.add(day);
  changes.unscored = std::min(changes.unscored, from);
  if (from < reach.judged * kHour) {
    reach.late += run.count_before(reach.judged * kHour);
    if (changes.late == INT64_MAX) late_.push_back(place);
    changes.late = std::min(changes.late, from);
  }
  if (from >= sent_until_) return;
  // A correction may be shorter than what it replaces.
  to = std::max(to, run.last() + kLongestForHours);
  for (Day day = floor_div(from, kDay); day * kDay < std::min(to, sent_until_); ++day) changes.unsent.add(day);
}

void Ledger::put_temperature(const Reading& reading) {
  if (!outdoor_.put(reading)) return;
  outdoor_changes_.unscored = std::min(outdoor_changes_.unscored, reading.start);
  if (reading.start < reach.judged * kHour) outdoor_changes_.late = std::min(outdoor_changes_.late, reading.start);
}

std::vector<double> Ledger::temperatures(Hour first, int hours) const {
  std::vector<double> means(hours);
  std::vector<int> counts(hours);
  outdoor_.each(first * kHour, (first + hours) * kHour, [&](const Reading& sample) {
    means[floor_div(sample.start, kHour) - first] += sample.value;
    ++counts[floor_div(sample.start, kHour) - first];
  });
  for (int i = 0; i < hours; ++i) means[i] = counts[i] > 0 ? means[i] / counts[i] : NAN;
  return means;
}

void Ledger::forget_old(const std::function<void(int place)>& last_word) {
  const Second from = floor_div((reach.judged - kWindowHours) * kHour - 2 * kDay, kWeek) * kWeek;
  if (from <= reach.kept_from) return;
  reach.kept_from = from;
  outdoor_.forget_before(from);
  reach.days.erase(reach.days.begin(), reach.days.lower_bound(from / kDay));
  for (int place = 0; place < places(); ++place) {
    Account& account = accounts_[place];
    account.intervals.forget_before(from);
    account.reads.forget_before(from);
    if (account.name.empty() || account.heard >= from) continue;
    last_word(place);
    place_of_.erase(account.name);
    free_.insert(place);
    account = {};
  }
}

Second Ledger::next_from(Second time) const {
  Second next = INT64_MAX;
  for (const Account& account : accounts_)
    next = std::min({next, account.intervals.next_from(time), account.reads.next_from(time)});
  return next;
}

}  // namespace millwatch::meters
