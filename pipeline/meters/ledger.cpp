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
  account.reached = std::max(account.reached, reading.end());
  account.heard = std::max(account.heard, account.reached);
  if (std::isnan(reading.value)) return;

  Second from = reading.start;
  Second to = reading.start + std::min<Second>(reading.length, kLongestForHours);
  if (reading.length == 0) {
    // A read ends one step and begins another, and has a say in the one after that.
    const Second last = account.reads.last();
    from = std::max(reading.start - kLongestForHours, last < reading.start ? last : kNever);
    if (last >= reading.start) to = std::min(last, account.reads.next_from(reading.start + 1)) + kLongestForHours;
  }
  if (!(reading.length == 0 ? account.reads.put(reading) : account.intervals.put(reading))) return;

  Changes& changes = changes_[place];
  changes.unsaved.add(floor_div(reading.start, kDay));
  changes.unscored = std::min(changes.unscored, from);
  if (reading.start < reach.judged * kHour) ++reach.late;
  if (from >= sent_until_) return;
  // A correction may be shorter than what it replaces.
  to = std::max(to, reading.start + kLongestForHours);
  for (Day day = floor_div(from, kDay); day * kDay < std::min(to, sent_until_); ++day) changes.unsent.add(day);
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

void Ledger::forget_old() {
  const Second from = floor_div((reach.judged - kWindowHours) * kHour - 2 * kDay, kWeek) * kWeek;
  if (from <= reach.kept_from) return;
  reach.kept_from = from;
  outdoor_.forget_before(from);
  for (int place = 0; place < places(); ++place) {
    Account& account = accounts_[place];
    account.intervals.forget_before(from);
    account.reads.forget_before(from);
    if (account.name.empty() || account.heard >= from) continue;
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
