#include "pipeline/alarms/alarm_desk.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "pipeline/alarms/alarm_board.hpp"
#include "pipeline/alarms/alarm_verbs.hpp"
#include "pipeline/alarms/incidents.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

using v1::Alarm;

constexpr int kWorseReturn = 2;

std::set<std::string> tags_of(const Alarm& alarm) {
  std::set<std::string> tags;
  for (const v1::Cause& cause : alarm.causes()) tags.insert(cause.name());
  return tags;
}

bool is_news(const Alarm& finding, const Alarm& shown) {
  return finding.kind() != shown.kind() || finding.priority() != shown.priority() ||
         finding.guidance() != shown.guidance() || tags_of(finding) != tags_of(shown);
}

/// Whether its first cause is far further off than operators were told, or past a limit's other bound. A stage
/// counts on from the size at which a finding has returned, so what is passed over here widens its next step.
bool is_far_worse(const Alarm& finding, const Alarm& shown) {
  if (finding.causes().empty()) return false;
  const double now = finding.causes(0).change();
  const auto told = std::ranges::find(shown.causes(), finding.causes(0).name(), &v1::Cause::name);
  if (told == shown.causes().end()) return false;
  if (finding.kind() != Alarm::LIMIT) return std::abs(now) > kWorseReturn * std::abs(told->change());
  // Noise about a bound would soon be twice as far past it.
  return std::abs(now) > kWorse * std::abs(told->change()) || now * told->change() < 0;
}

/// An id names only the first tag. Keeping that one quiet must not hide others that fail with it later.
bool stays_quiet(const Alarm& finding, const v1::stored::Desk::Entry& entry) {
  const bool of_whole_plant = finding.kind() == Alarm::NEW_STATE || finding.kind() == Alarm::BASELINE_OUTGROWN;
  const std::set<std::string> quiet(entry.quiet_tags().begin(), entry.quiet_tags().end());
  return is_kept_quiet(entry.shown().alarm()) && (of_whole_plant || std::ranges::includes(quiet, tags_of(finding)));
}

/// What the desk has added to an alarm goes on to its next event.
void carry_over(Alarm& finding, const Alarm& shown) {
  finding.set_state(shown.state());
  finding.set_number(shown.number());
  finding.set_incident(shown.incident());
  *finding.mutable_raised() = shown.raised();
  if (shown.has_shelved_until()) *finding.mutable_shelved_until() = shown.shelved_until();
}

}  // namespace

bool is_kept_quiet(const Alarm& alarm) {
  return alarm.state() == Alarm::SHELVED || alarm.state() == Alarm::OUT_OF_SERVICE;
}

bool is_current(const Alarm& alarm) {
  return alarm.active() || alarm.state() == Alarm::RETURNED_UNACKNOWLEDGED || is_kept_quiet(alarm);
}

bool is_lit(Alarm::State state) { return state == Alarm::UNACKNOWLEDGED || state == Alarm::ACKNOWLEDGED; }

const std::string& id_of(const v1::stored::Desk::Entry& entry) {
  return entry.has_waiting() ? entry.waiting().id() : entry.shown().alarm().id();
}

void AlarmDesk::hear(v1::Event event) {
  const TimePoint time = time_of(event.time());
  if (!event.has_action() && !event.has_selection() && !runs_by_clock(event.alarm().kind()))
    release_due(time - Duration{1}, false);
  if (!event.has_alarm()) return emit(std::move(event));
  follow(event.alarm(), time, false);
  tidy();
}

void AlarmDesk::follow(Alarm finding, TimePoint time, bool at_once) {
  ++revision_;
  touched_.insert(finding.id());
  Entry& entry = entries_[finding.id()];
  const Alarm& shown = entry.shown().alarm();
  if (finding.active() == shown.active()) {
    // A finding that ends within its on-delay, or returns much the same within its off-delay, is never heard of.
    const bool returned = entry.has_waiting();
    entry.clear_waiting();
    if (!finding.active()) return;
    rules_.dress(finding);
    if (returned) finding.set_worse(is_far_worse(finding, shown));
    if (!returned || finding.worse() || is_news(finding, shown)) change(entry, std::move(finding), time);
    return;
  }
  if (!entry.has_waiting()) entry.set_waiting_since_ns(to_ns(time));
  *entry.mutable_waiting() = std::move(finding);
  if (at_once || due(entry) <= time) release(entry, time);
}

/// By today's settings, so that a delay that was set wrong can be put right.
TimePoint AlarmDesk::due(const Entry& entry) const {
  return from_ns(entry.waiting_since_ns()) + rules_.delay(entry.waiting());
}

void AlarmDesk::release_due(TimePoint until, bool by_clock) {
  for (const auto& [time, id] : waiting_[by_clock ? 1 : 0]) {
    if (time > until) break;
    release(entries_.at(id), time);
  }
  tidy();
}

void AlarmDesk::release(Entry& entry, TimePoint time) {
  Alarm alarm = entry.waiting();
  entry.clear_waiting();
  rules_.dress(alarm);  // only now, as the settings may have changed while it waited
  if (alarm.active()) return raise(entry, std::move(alarm), time);
  carry_over(alarm, entry.shown().alarm());
  if (alarm.state() == Alarm::UNACKNOWLEDGED) alarm.set_state(Alarm::RETURNED_UNACKNOWLEDGED);
  if (alarm.state() == Alarm::ACKNOWLEDGED) alarm.set_state(Alarm::NORMAL);
  show(entry, std::move(alarm), Alarm::CLEARED, time);
}

void AlarmDesk::raise(Entry& entry, Alarm alarm, TimePoint time) {
  const Alarm& earlier = entry.shown().alarm();
  if (stays_quiet(alarm, entry)) {
    alarm.set_state(earlier.state());
    if (earlier.has_shelved_until()) *alarm.mutable_shelved_until() = earlier.shelved_until();
  } else {
    const bool shadow = rules_.shadow && !is_own_trouble(alarm.kind()) && !is_current(earlier);
    alarm.set_state(shadow ? Alarm::SHADOW : Alarm::UNACKNOWLEDGED);
  }
  alarm.set_worse(false);
  alarm.set_number(++raised_);
  set_time(*alarm.mutable_raised(), time);
  if (const auto feed = entries_.find(stream_ + "/silent");
      alarm.kind() == Alarm::SILENT && feed != entries_.end() && feed->second.shown().alarm().active()) {
    alarm.set_incident(feed->second.shown().alarm().incident());
  }
  if (alarm.incident().empty()) alarm.set_incident(incident_of(alarm));
  show(entry, std::move(alarm), Alarm::RAISED, time);
}

void AlarmDesk::change(Entry& entry, Alarm alarm, TimePoint time) {
  const Alarm& shown = entry.shown().alarm();
  carry_over(alarm, shown);
  alarm.set_worse(alarm.worse() || alarm.priority() > shown.priority() ||
                  !std::ranges::includes(tags_of(shown), tags_of(alarm)));
  if (is_kept_quiet(alarm) ? !stays_quiet(alarm, entry) : alarm.worse() && alarm.state() == Alarm::ACKNOWLEDGED) {
    alarm.set_state(Alarm::UNACKNOWLEDGED);
    alarm.clear_shelved_until();
  }
  show(entry, std::move(alarm), Alarm::CHANGED, time);
}

std::string AlarmDesk::incident_of(const Alarm& alarm) const {
  for (const auto& [id, entry] : entries_) {
    const Alarm& other = entry.shown().alarm();
    if (id != alarm.id() && other.active() && same_incident(other, alarm, rules_.incident_window))
      return other.incident();
  }
  for (const auto& [id, entry] : entries_) {
    if (is_echo(entry.shown(), alarm)) return entry.shown().alarm().incident();
  }
  return fmt::format("{}/incident-{}", stream_, alarm.number());
}

void AlarmDesk::advance_clock(TimePoint now) {
  release_due(now, true);
  for (const std::string& id : shelved_) {
    Entry& entry = entries_.at(id);
    const Alarm& shown = entry.shown().alarm();
    if (time_of(shown.shelved_until()) > now) continue;
    v1::Command command;
    command.mutable_action()->set_verb(v1::Action::UNSHELVE);
    command.mutable_action()->set_who("millwatch");
    command.mutable_action()->set_why("its time is up");
    handle(entry, after_verb(shown, command, rules_, now), command.action(), now);
  }
  tidy();
}

std::string AlarmDesk::operate(const v1::Command& command, TimePoint now) {
  const v1::Action& action = command.action();
  if (action.verb() == v1::Action::MARK_TRUE || action.verb() == v1::Action::MARK_NUISANCE) {
    if (action.number() > 0 && action.number() <= raised_) {
      return fmt::format("{} (number {}) is marked {}", action.target(), action.number(),
                         action.verb() == v1::Action::MARK_TRUE ? "true" : "a nuisance");
    }
    throw InputError(fmt::format("{} has raised {}; give the number of one", stream_, count_of(raised_, "alarm")));
  }
  std::vector<std::string> ids{action.target()};
  ids.insert(ids.end(), command.more_targets().begin(), command.more_targets().end());
  std::vector<std::string> lines;
  std::size_t refused = 0;
  for (const std::string& id : ids) {
    try {
      lines.push_back(operate_on(id, command, now));
    } catch (const InputError& error) {
      lines.emplace_back(error.what());  // one that has just cleared must not hold up the rest
      ++refused;
    }
  }
  if (refused == ids.size()) throw InputError(lines[0]);
  return fmt::to_string(fmt::join(lines, ".\n"));
}

std::string AlarmDesk::operate_on(const std::string& id, const v1::Command& command, TimePoint now) {
  const auto found = entries_.find(id);
  if (found == entries_.end() || !is_current(found->second.shown().alarm())) {
    throw InputError(fmt::format("there is no alarm '{}' now; `millwatch alarms list` shows them", printable(id, 512)));
  }
  const v1::Action& action = command.action();
  if (action.number() != 0 && action.number() < found->second.shown().alarm().number())
    throw InputError(fmt::format("{} has been raised anew, and is left as it is; look at it again", id));
  handle(found->second, after_verb(found->second.shown().alarm(), command, rules_, now), command.action(), now);
  std::string outcome = id + " is " + state_text(found->second.shown().alarm());
  tidy();
  return outcome;
}

void AlarmDesk::handle(Entry& entry, Alarm alarm, const v1::Action& action, TimePoint time) {
  alarm.set_worse(false);
  if (!is_kept_quiet(entry.shown().alarm())) {
    const std::set<std::string> tags = tags_of(alarm);
    entry.mutable_quiet_tags()->Assign(tags.begin(), tags.end());
  }
  *alarm.mutable_action() = action;
  alarm.mutable_action()->set_target(alarm.id());
  alarm.mutable_action()->set_number(alarm.number());
  show(entry, std::move(alarm), Alarm::HANDLED, time);
}

void AlarmDesk::reconcile(const std::vector<Alarm>& findings, TimePoint now, TimePoint judged) {
  std::set<std::string> ids;
  for (const Alarm& finding : findings) ids.insert(finding.id());
  const auto stands = [](const Entry& entry) { return entry.has_waiting() != entry.shown().alarm().active(); };
  const auto end = [&](Entry& entry, const char* message) {
    Alarm alarm = entry.has_waiting() ? entry.waiting() : entry.shown().alarm();
    alarm.clear_action();
    alarm.set_active(false);
    alarm.set_message(message);
    follow(std::move(alarm), now, true);
  };
  std::set<std::string> shown;
  for (auto& [id, entry] : entries_) {
    if (entry.shown().alarm().active()) shown.insert(id);
    if (stands(entry) && !ids.contains(id)) end(entry, "The stream has started anew, and does not find this now");
    if (entry.shown().alarm().state() == Alarm::SHADOW && !rules_.shadow) end(entry, "The stream has left shadow mode");
    // Nothing is known of a feed while the daemon is down.
    if (entry.waiting().active() && runs_by_clock(entry.waiting().kind())) {
      entry.set_waiting_since_ns(to_ns(now));
      touched_.insert(id);
      ++revision_;
    }
  }
  for (const Alarm& finding : findings) {
    const Entry& entry = entries_[finding.id()];
    Alarm dressed = finding;
    rules_.dress(dressed);
    if (stands(entry) && (entry.has_waiting() || !is_news(dressed, entry.shown().alarm()))) continue;
    const bool at_once = shown.contains(finding.id()) || rules_.delay(finding) == Duration{};
    follow(finding, at_once || runs_by_clock(finding.kind()) ? now : judged, at_once);
  }
  tidy();
}

void AlarmDesk::close(TimePoint now, const std::string& message) {
  for (auto& [id, entry] : entries_) {
    if (is_current(entry.shown().alarm())) strike(entry, now, message);
    changed_.insert(id);
  }
  forget_all();
  ++revision_;
}

void AlarmDesk::forget_places(TimePoint now) {
  for (auto& [id, entry] : entries_) {
    if (entry.shown().alarm().has_x() && is_kept_quiet(entry.shown().alarm()))
      strike(entry, now, "The stream has started anew, and may give this name to another place");
  }
  tidy();
}

void AlarmDesk::strike(Entry& entry, TimePoint now, const std::string& message) {
  Alarm alarm = entry.shown().alarm();
  entry.clear_waiting();
  alarm.clear_action();
  alarm.clear_shelved_until();
  alarm.set_active(false);
  alarm.set_message(message);
  if (alarm.state() != Alarm::SHADOW) alarm.set_state(Alarm::NORMAL);
  show(entry, std::move(alarm), Alarm::CLEARED, now);
}

void AlarmDesk::show(Entry& entry, Alarm alarm, Alarm::Transition transition, TimePoint time) {
  ++revision_;
  v1::Event event;
  event.set_stream(stream_);
  set_time(*event.mutable_time(), time);
  touched_.insert(alarm.id());
  alarm.set_transition(transition);
  *event.mutable_alarm() = std::move(alarm);
  emit(std::move(event));
  *entry.mutable_shown() = out_.back();
}

void AlarmDesk::emit(v1::Event event) {
  event.set_sequence(++latest_[topic_of(event)]);
  out_.push_back(std::move(event));
}

void AlarmDesk::tidy() {
  for (const std::string& id : std::exchange(touched_, {})) {
    changed_.insert(id);
    const Entry& entry = entries_.at(id);
    if (const auto was_due = due_.extract(id)) {
      for (auto& queue : waiting_) queue.erase({was_due.mapped(), id});
    }
    if (entry.has_waiting()) waiting_[runs_by_clock(entry.waiting().kind()) ? 1 : 0].emplace(due_[id] = due(entry), id);
    shelved_.erase(id);
    if (entry.shown().alarm().state() == Alarm::SHELVED) shelved_.insert(id);
    if (!entry.has_waiting() && !is_current(entry.shown().alarm())) entries_.erase(id);
  }
}

void AlarmDesk::forget_all() {
  entries_.clear();
  touched_.clear();
  shelved_.clear();
  waiting_ = {};
  due_.clear();
}

v1::stored::Desk AlarmDesk::state() const {
  v1::stored::Desk state;
  state.set_raised(raised_);
  for (const auto& [id, entry] : entries_) *state.add_entries() = entry;
  return state;
}

v1::stored::Desk AlarmDesk::take_changes() {
  v1::stored::Desk changes;
  changes.set_raised(raised_);
  for (const std::string& id : std::exchange(changed_, {})) {
    if (const auto entry = entries_.find(id); entry != entries_.end()) {
      *changes.add_entries() = entry->second;
    } else {
      changes.add_gone(id);
    }
  }
  return changes;
}

void AlarmDesk::restore(const v1::stored::Desk& state, Cursor latest) {
  raised_ = state.raised();
  latest_ = std::move(latest);
  forget_all();
  for (const Entry& entry : state.entries()) {
    entries_[id_of(entry)] = entry;
    touched_.insert(id_of(entry));
  }
  tidy();
  changed_.clear();
}

}  // namespace millwatch
