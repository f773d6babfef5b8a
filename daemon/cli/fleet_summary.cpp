#include "daemon/cli/fleet_summary.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/publish/meter_text.hpp"
#include "pipeline/core/event_log.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::cli {
namespace {

constexpr std::size_t kMostIncidents = 6;
constexpr std::size_t kMostMeters = 10;

double stake_of(const v1::Event& event) {
  return event.alarm().causes().empty() ? 0 : event.alarm().causes(0).change();
}

}  // namespace

void FleetSummary::add(const v1::Event& event) {
  const v1::Alarm& alarm = event.alarm();
  if (alarm.transition() == v1::Alarm::CLEARED) --incidents_[alarm.incident()].standing;
  if (alarm.transition() != v1::Alarm::RAISED) return;
  ++raised_[v1::Alarm::Kind_Name(alarm.kind())];
  Incident& incident = incidents_[alarm.incident()];
  ++incident.standing;
  // The alarms of one meter are about the same kWh.
  const bool another = incident.meters.empty() || incident.meters.back() != alarm.subject();
  if (incident.meters.empty() || stake_of(event) > stake_of(incident.worst)) incident.worst = event;
  incident.kwh = another ? incident.kwh + stake_of(event) : std::max(incident.kwh, stake_of(event));
  if (another) incident.meters.push_back(alarm.subject());
}

void FleetSummary::add(const v1::Fleet& part) {
  fleet_.set_size(part.size());
  fleet_.set_waiting_rows(part.waiting_rows());
  *fleet_.mutable_start() = part.start();
  *fleet_.mutable_end() = part.end();
  for (const v1::Meter& meter : part.meters()) {
    const bool may_wait = part.waiting_rows() > 0 && meter.readings() == 0;
    if (!meter.has_last_day() && !may_wait)
      (meter.valid_hours() == 0 ? without_hours_ : unscored_).push_back(meter.name());
    if (meter.has_odd_hour())
      odd_.push_back(fmt::format("{} at {}", meter.name(), format_time(time_of(meter.odd_hour()))));
    if (!all_ && worst_.size() == kMostMeters) continue;
    v1::Meter& kept = worst_.emplace_back(meter);
    kept.clear_hours_kwh();
  }
}

std::vector<std::string> FleetSummary::alarm_lines() const {
  std::size_t count = 0;
  std::vector<std::string> kinds;
  for (const auto& [kind, raised] : raised_) {
    count += raised;
    kinds.push_back(fmt::format("{} {}", raised, kind));
  }
  if (count == 0) return {"No alarms."};

  std::vector<const Incident*> listed;
  listed.reserve(incidents_.size());
  for (const auto& [name, incident] : incidents_) listed.push_back(&incident);
  std::ranges::stable_sort(listed, std::greater(), [](const Incident* incident) {
    return std::pair(incident->worst.alarm().kind() == v1::Alarm::NOT_MONITORING && incident->standing > 0,
                     incident->kwh);
  });
  if (!all_) listed.resize(std::min(listed.size(), kMostIncidents));
  std::ranges::sort(listed, {}, [](const Incident* incident) { return incident->worst.sequence(); });

  std::vector<std::string> lines{fmt::format(
      "{} in {}: {}.{}", count_of(count, "alarm"), count_of(incidents_.size(), "incident"), fmt::join(kinds, ", "),
      listed.size() < incidents_.size() ? " These had the most at stake when raised; --all shows each:" : "")};
  for (const Incident* incident : listed) {
    const v1::Alarm& alarm = incident->worst.alarm();
    lines.push_back(fmt::format(
        "  {}  {}{}{}", format_time(time_of(incident->worst.time())), v1::Alarm::Kind_Name(alarm.kind()),
        incident->meters.size() > 1
            ? fmt::format(" of {} together ({}), with {} at stake", count_of(incident->meters.size(), "meter"),
                          list_some(incident->meters, all_ ? SIZE_MAX : 4), rough_amount(incident->kwh, "kWh"))
            : "",
        incident->standing > 0 ? ", still active at the end" : ""));
    lines.push_back("    " + alarm.message());
  }
  return lines;
}

std::string FleetSummary::waiting_remark() const {
  if (fleet_.waiting_rows() == 0) return "";
  return fmt::format(
      "Not taken: {} from long after {}, where the others end. If those dates are right, add the readings that follow, "
      "or exclude the meters that have ended.",
      count_of(fleet_.waiting_rows(), "row"), format_time(time_of(fleet_.end())));
}

std::vector<std::string> FleetSummary::remarks() const {
  std::vector<std::string> lines;
  if (fleet_.waiting_rows() > 0) lines.push_back(waiting_remark());
  const std::size_t most = all_ ? SIZE_MAX : 5;
  if (!without_hours_.empty()) {
    lines.push_back(fmt::format("No valid hour, which takes readings of at most 90 minutes that cover it once: {}.",
                                list_some(without_hours_, most)));
  }
  if (!unscored_.empty()) {
    lines.push_back(
        fmt::format("Use was not judged, which takes 22 days or nights that lack no hour, nor one of the temperature "
                    "if that is set: {}.",
                    list_some(unscored_, most)));
  }
  if (!odd_.empty()) {
    lines.push_back(
        fmt::format("Far beyond their other hours, and perhaps placeholders: {}. They count in the totals and the "
                    "analytics, unless max_power rules them out.",
                    list_some(odd_, most)));
  }
  return lines;
}

std::vector<std::string> FleetSummary::ranking() const {
  std::vector<std::string> lines = ranking_lines(worst_);
  lines.insert(lines.begin(), fmt::format("{} by excess use, {} to {}{}:",
                                          worst_.size() < fleet_.size()
                                              ? fmt::format("The first {} of {} meters", worst_.size(), fleet_.size())
                                              : count_of(fleet_.size(), "meter"),
                                          format_time(time_of(fleet_.start())), format_time(time_of(fleet_.end())),
                                          worst_.size() < fleet_.size() ? " (--all lists each)" : ""));
  return lines;
}

}  // namespace millwatch::cli
