#pragma once

#include <algorithm>
#include <deque>
#include <tuple>

#include "pipeline/core/event_log.hpp"

namespace millwatch {

/// The tags' plots of the last alarms, taken before their rows are thinned or the model changes. A fault of five rows
/// would else be averaged away within days.
class Excerpts {
 public:
  /// The plots of this event are to be taken once the data has reached that time.
  void await(const v1::Event& alarm, TimePoint due) {
    if (awaited_.size() < kMostAwaited) awaited_.emplace_back(due, alarm);
  }

  std::optional<v1::Event> take_due(TimePoint newest) {
    const auto due = std::ranges::find_if(awaited_, [&](const auto& entry) { return std::get<0>(entry) <= newest; });
    if (due == awaited_.end()) return std::nullopt;
    v1::Event alarm = std::move(std::get<1>(*due));
    awaited_.erase(due);
    return alarm;
  }

  void keep(const v1::Event& alarm, std::string view) {
    bytes_ += view.size();
    kept_.emplace_back(alarm.alarm().id(), time_of(alarm.time()), std::move(view));
    for (; bytes_ > kMostBytes; kept_.pop_front()) bytes_ -= std::get<2>(kept_.front()).size();
  }

  /// Null if there is none.
  const std::string* find(const v1::Event& alarm) const {
    for (auto entry = kept_.rbegin(); entry != kept_.rend(); ++entry) {
      const auto& [id, time, view] = *entry;
      if (id == alarm.alarm().id() && time == time_of(alarm.time())) return &view;
    }
    return nullptr;
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(awaited_, kept_, bytes_);
  }

 private:
  static constexpr std::size_t kMostAwaited = 32;
  static constexpr std::uint64_t kMostBytes = 4 << 20;

  std::deque<std::tuple<TimePoint, v1::Event>> awaited_;
  /// By the alarm's id and the event's time, each a serialised View.
  std::deque<std::tuple<std::string, TimePoint, std::string>> kept_;
  std::uint64_t bytes_ = 0;
};

}  // namespace millwatch
