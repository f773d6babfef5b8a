#include "daemon/cli/summary.hpp"

#include <fmt/core.h>

#include <set>

#include "daemon/publish/event_text.hpp"
#include "pipeline/core/event_log.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::cli {
namespace {

constexpr std::size_t kMostListed = 25;

}  // namespace

void Summary::add(const v1::Event& event) {
  if (event.has_baseline()) baseline_ = event.baseline();
  if (event.has_alarm()) add_alarm(event);
  if (event.trend().name() == "drift_score") window_scored_ = true;
  if (event.trend().name() == "outside_share") {  // the last trend of each window
    ++windows_;
    const TimePoint end = time_of(event.time());
    longest_pause_ = std::max(longest_pause_, {end - last_window_.value_or(end), end});
    last_window_ = end;
    scored_windows_ += std::exchange(window_scored_, false) ? 1 : 0;
  }
}

void Summary::add_alarm(const v1::Event& event) {
  const v1::Alarm& alarm = event.alarm();
  if (alarm.transition() == v1::Alarm::RAISED && ++alarms_ <= kMostListed) {
    open_[alarm.id()] = episodes_.size();
    episodes_.push_back({event});
  } else if (alarm.transition() == v1::Alarm::CHANGED && open_.contains(alarm.id())) {
    episodes_[open_[alarm.id()]].change = event;
  } else if (!alarm.active() && open_.contains(alarm.id())) {
    episodes_[open_.extract(alarm.id()).mapped()].cleared = time_of(event.time());
  }
}

std::vector<std::string> Summary::unjudged(const files::TableSurvey& table, const sensors::SensorConfig& config) const {
  std::set<std::string> ignored(table.tags.begin(), table.tags.end());
  for (const auto* known : {&baseline_.watched_tags(), &baseline_.flat_tags(), &baseline_.empty_tags()}) {
    for (const std::string& tag : *known) ignored.erase(tag);
  }
  for (const std::string& tag : config.exclude) ignored.erase(tag);

  std::vector<std::string> notes;
  if (!ignored.empty() && config.tags.empty()) {
    notes.push_back(fmt::format("Not in the baseline, so not watched: {}.",
                                list_some(std::vector(ignored.begin(), ignored.end()))));
  }
  if (const auto [pause, end] = longest_pause_; pause > config.hop * config.interval) {
    notes.push_back(fmt::format("The data has gaps; the longest leaves no window between {} and {}.",
                                format_time(end - pause), format_time(end)));
  }
  if (last_window_ && table.last > *last_window_) {
    notes.push_back(fmt::format("The data after {} does not fill a hop of {}, and was not judged.",
                                format_time(*last_window_), config.span_of(config.hop)));
  }
  return notes;
}

std::vector<std::string> Summary::lines() const {
  std::vector<std::string> lines = describe(baseline_);
  if (scored_windows_ < windows_) {
    lines.push_back(fmt::format("In {} of {}, no known state had enough rows to be checked for drift.",
                                windows_ - scored_windows_, count_of(windows_, "window")));
  }
  lines.emplace_back();
  lines.push_back(fmt::format("{} in {}{}", alarms_ == 0 ? "No alarms" : count_of(alarms_, "alarm"),
                              count_of(windows_, "window"), alarms_ == 0 ? "." : ":"));
  for (const auto& [raised, change, cleared] : episodes_) {
    const v1::Alarm& alarm = raised.alarm();
    const bool name_state = baseline_.states_size() > 1 && !alarm.subject().empty();
    lines.push_back(fmt::format("  {}  {}{}, {}", format_time(time_of(raised.time())),
                                v1::Alarm::Kind_Name(alarm.kind()), name_state ? " in " + alarm.subject() : "",
                                cleared ? "cleared " + format_time(*cleared) : "still active at the end"));
    lines.push_back("    " + alarm.message());
    if (change)
      lines.push_back(fmt::format("    {}  {}", format_time(time_of(change->time())), change->alarm().message()));
  }
  if (alarms_ > kMostListed)
    lines.push_back(fmt::format("  and {} more; --json gives them all.", alarms_ - kMostListed));
  return lines;
}

}  // namespace millwatch::cli
