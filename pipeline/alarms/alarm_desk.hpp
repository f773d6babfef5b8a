#pragma once

#include <array>
#include <map>
#include <set>
#include <utility>

#include "millwatch/v1/stored.pb.h"
#include "pipeline/alarms/alarm_rules.hpp"
#include "pipeline/core/event_log.hpp"

namespace millwatch {

/// Shelved, or out of service.
bool is_kept_quiet(const v1::Alarm& alarm);
/// Whether an operator still has to know of it: it is neither back to normal nor a shadow that has cleared.
bool is_current(const v1::Alarm& alarm);
/// Active, and not kept quiet.
bool is_lit(v1::Alarm::State state);
inline bool is_lit(const v1::Alarm& alarm) { return is_lit(alarm.state()); }

const std::string& id_of(const v1::stored::Desk::Entry& entry);

/// A stream's alarms as operators know them, after ISA-18.2 (docs/alarms.md). Findings come in; they are delayed,
/// grouped and given a state; and they go out numbered, with all other events of the stream.
///
/// Its state is stored with each event, so it is the truth about what has been said. The stages' state
/// is rebuilt by replay and may differ, as after a move to another back end. reconcile() mends that.
class AlarmDesk {
 public:
  AlarmDesk(std::string stream, const Settings& settings) : stream_(std::move(stream)), rules_(settings) {}

  /// Takes the events of a stream in the order of their times.
  void hear(v1::Event event);
  /// Ends the delays and shelves that are due, by the data's time or by the clock.
  void advance_data(TimePoint judged) { release_due(judged, false); }
  void advance_clock(TimePoint now);
  /// Carries out an operator's verb on one alarm, or on as many of several as it can. Throws InputError, having changed
  /// nothing.
  std::string operate(const v1::Command& command, TimePoint now);
  /// Raises, changes and clears until the active alarms are these findings, under today's settings. One that is new
  /// to it waits out its delay from `judged`, and delays by the clock begin anew.
  void reconcile(const std::vector<v1::Alarm>& findings, TimePoint now, TimePoint judged);
  /// Ends every alarm, whatever its state.
  void close(TimePoint now, const std::string& message);
  /// Ends those on a place that are kept quiet. Call it when the places are numbered from 1 again.
  void forget_places(TimePoint now);

  /// Whether operators have been told of this alarm, or it waits out a delay.
  bool knows(const std::string& key) const { return entries_.contains(stream_ + "/" + key); }
  std::vector<v1::Event> take() { return std::exchange(out_, {}); }
  const AlarmRules& rules() const { return rules_; }
  /// Grows with each change of state().
  std::uint64_t revision() const { return revision_; }
  v1::stored::Desk state() const;
  /// The part of it that has changed since the last call.
  v1::stored::Desk take_changes();
  const Cursor& latest() const { return latest_; }
  void restore(const v1::stored::Desk& state, Cursor latest);

 private:
  using Entry = v1::stored::Desk::Entry;

  void follow(v1::Alarm finding, TimePoint time, bool at_once);
  TimePoint due(const Entry& entry) const;
  void release_due(TimePoint until, bool by_clock);
  void release(Entry& entry, TimePoint time);
  void raise(Entry& entry, v1::Alarm alarm, TimePoint time);
  void change(Entry& entry, v1::Alarm alarm, TimePoint time);
  std::string operate_on(const std::string& id, const v1::Command& command, TimePoint now);
  void handle(Entry& entry, v1::Alarm alarm, const v1::Action& action, TimePoint time);
  /// Takes it off the list, whatever its state.
  void strike(Entry& entry, TimePoint now, const std::string& message);
  std::string incident_of(const v1::Alarm& alarm) const;
  void show(Entry& entry, v1::Alarm alarm, v1::Alarm::Transition transition, TimePoint time);
  void emit(v1::Event event);
  void tidy();
  void forget_all();

  std::string stream_;
  AlarmRules rules_;
  /// By id.
  std::map<std::string, Entry> entries_;
  /// Ids, so that an event costs no more among a fleet's thousands of alarms. tidy() brings them up to date.
  std::set<std::string> touched_;
  std::set<std::string> changed_;
  std::set<std::string> shelved_;
  /// With the time that each is due: by the data's time, and by the clock.
  std::array<std::set<std::pair<TimePoint, std::string>>, 2> waiting_;
  std::map<std::string, TimePoint> due_;
  std::uint64_t raised_ = 0;
  Cursor latest_;
  std::uint64_t revision_ = 0;
  std::vector<v1::Event> out_;
};

}  // namespace millwatch
