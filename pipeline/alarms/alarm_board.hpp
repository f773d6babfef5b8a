#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/core/event_log.hpp"

namespace millwatch {

/// An alarm of any kind sounds again when its trouble is this many times as large as it last said.
inline constexpr int kWorse = 4;

struct Cause {
  std::string name;
  /// Relative to the alarm's other causes.
  double weight = 1;
  std::optional<double> change;
  std::string unit;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(name, weight, change, unit);
  }
};

/// What a stage has found. Everything about how operators handle it is the desk's business.
struct Finding {
  v1::Alarm::Kind kind = v1::Alarm::KIND_UNSPECIFIED;
  std::string subject;
  std::string message;
  /// Worst first.
  std::vector<Cause> causes;
  /// In place of the kind's own.
  std::optional<v1::Alarm::Priority> priority;
  /// Names a cause that other streams may share.
  std::string incident;
  /// x and y, in metres.
  std::optional<std::array<double, 2>> position;
  /// About when the change began. News on an alarm that stands does not move it.
  std::optional<TimePoint> began;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(kind, subject, message, causes, priority, incident, position, began);
  }
};

/// The findings that stand. An alarm's id is "STREAM/KEY"; each raise, change and clear is one event.
class AlarmBoard {
 public:
  explicit AlarmBoard(EventLog& events) : events_(events) {}

  bool active(const std::string& key) const { return active_.contains(key); }
  bool any_active(v1::Alarm::Kind kind) const;
  /// Returns the alarm's key: the one asked for or, while that is in use, one with a number added.
  std::string raise(TimePoint time, const std::string& key, Finding finding);
  /// The one cause of `news`, which the alarm already has, goes first. The priority never falls.
  void worsen(TimePoint time, const std::string& key, Finding news);
  /// Takes `news` in place of all that the alarm said.
  void replace(TimePoint time, const std::string& key, Finding news, bool worse);
  /// Adds the causes of `news` after the alarm's own, and takes its message.
  void extend(TimePoint time, const std::string& key, Finding news);
  /// Does nothing if the alarm is not active.
  void clear(TimePoint time, const std::string& key, std::string message);
  void clear_if(TimePoint time, const std::string& message,
                const std::function<bool(const std::string& key, const Finding&)>& is_over);
  void clear_all(TimePoint time, const std::string& message);
  /// Takes causes out of an alarm, and clears it with its last one. `recovery` ends "A and B are ...".
  void recover(TimePoint time, const std::string& key, const std::vector<std::string>& names,
               std::string_view recovery);
  std::vector<v1::Alarm> standing() const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(active_);
  }

 private:
  v1::Alarm describe(const std::string& key, v1::Alarm::Transition transition) const;
  v1::Alarm& publish(TimePoint time, const std::string& key, v1::Alarm::Transition transition);

  EventLog& events_;
  std::map<std::string, Finding> active_;
};

std::vector<std::string> names_of(const std::vector<Cause>& causes);
/// To end a message on the first cause: "; also B and C", or nothing.
std::string other_causes(const Finding& finding);

}  // namespace millwatch
