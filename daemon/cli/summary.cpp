#include "daemon/cli/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "daemon/publish/baseline_text.hpp"
#include "pipeline/core/event_log.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::cli {

void Summary::add(const v1::Event& event) {
  if (event.has_baseline()) baseline_ = event.baseline();
  if (event.has_alarm()) alarms_.add(event);
  const v1::Trend& trend = event.trend();
  if (trend.name() == "coverage") add_window(event);
  if (trend.name() == "fault_score") scored_rows_ += trend.rows();
  if (trend.name() == "quantisation_error") {
    placed_rows_ += trend.rows();
    map_error_ += trend.value() * static_cast<double>(trend.rows());
  }
  if (trend.name() == "suppressed_share") suppressed_rows_ += trend.value() * static_cast<double>(trend.rows());
}

void Summary::add_window(const v1::Event& coverage) {
  ++windows_;
  blind_windows_ += coverage.trend().value() < coverage.trend().limit() ? 1 : 0;
  const TimePoint end = time_of(coverage.time());
  longest_pause_ = std::max(longest_pause_, {end - last_window_.value_or(end), end});
  last_window_ = end;
}

std::vector<std::string> Summary::unjudged(const files::TableSurvey& table, const sensors::SensorConfig& config) const {
  std::set<std::string> ignored(table.tags.begin(), table.tags.end());
  for (const v1::LearnedTag& tag : baseline_.tags()) ignored.erase(tag.name());
  for (const std::string& tag : config.exclude) ignored.erase(tag);

  std::vector<std::string> notes;
  if (!ignored.empty() && config.tags.empty()) {
    notes.push_back(fmt::format("Not in the baseline, so not watched: {}.",
                                list_some(std::vector(ignored.begin(), ignored.end()))));
  }
  if (suppressed_rows_ > 0) {
    notes.push_back(fmt::format("After the baseline, suppress_when kept {} from being judged.",
                                count_of(std::llround(suppressed_rows_), "row")));
  }
  if (const auto [pause, end] = longest_pause_; pause > config.hop * config.interval) {
    notes.push_back(fmt::format("The data has gaps{}; the longest leaves no window between {} and {}.",
                                suppressed_rows_ > 0 ? " or suppressed times" : "", format_time(end - pause),
                                format_time(end)));
  }
  if (last_window_ && table.last > *last_window_) {
    notes.push_back(fmt::format(
        "The data after {} {} a hop of {}, and was not judged for drift.", format_time(*last_window_),
        suppressed_rows_ > 0 ? "was suppressed or does not fill" : "does not fill", config.span_of(config.hop)));
  }
  return notes;
}

std::string Summary::headline() const {
  const std::string alarms = alarms_.count() == 0 ? "No alarms" : count_of(alarms_.count(), "alarm");
  const char* end = alarms_.count() == 0 ? "." : ":";
  if (windows_ == 0 && scored_rows_ > 0) return fmt::format("{} in {}{}", alarms, count_of(scored_rows_, "row"), end);
  if (windows_ == 0 && placed_rows_ > 0) return fmt::format("{}; the map raises none of its own{}", alarms, end);
  if (windows_ == 0) return "No window was judged: every row after the baseline was suppressed.";
  const std::string blind = blind_windows_ == 0
                                ? "all of which were checked for drift"
                                : fmt::format("of which {} could not be checked for drift", blind_windows_);
  return fmt::format("{} in {}, {}{}", alarms, count_of(windows_, "window"), blind, end);
}

std::vector<std::string> Summary::lines() const {
  std::vector<std::string> lines;
  for (const auto& part : {describe_baseline(baseline_), describe_tags(baseline_, all_)}) {
    lines.emplace_back();
    lines.insert(lines.end(), part.begin(), part.end());
  }
  lines.emplace_back();
  if (placed_rows_ > 0) {
    lines.push_back(fmt::format("Placed {} on the map, with a quantisation error of {}. --json has their path.",
                                count_of(placed_rows_, "row"),
                                rough_amount(map_error_ / static_cast<double>(placed_rows_))));
  }
  lines.push_back(headline());
  std::ranges::move(alarms_.lines(baseline_.states_size() > 1), std::back_inserter(lines));
  return lines;
}

}  // namespace millwatch::cli
