#include "daemon/cli/alarm_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "pipeline/alarms/alarm_desk.hpp"
#include "pipeline/alarms/alarm_verbs.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::cli {
namespace {

using namespace std::chrono_literals;
using v1::Alarm;

constexpr Duration kFloodSpan = 10min;
constexpr std::ptrdiff_t kFlood = 10;
constexpr Duration kStale = 24h;
constexpr std::size_t kMostFrequent = 5;

struct Tally {
  int raised = 0;
  int found_true = 0;
  int nuisance = 0;
};

double days(Duration span) { return to_seconds(span) / to_seconds(24h); }

std::ptrdiff_t most_within(std::vector<TimePoint> times, Duration span) {
  std::ranges::sort(times);
  std::ptrdiff_t most = 0;
  for (auto first = times.begin(); first != times.end(); ++first) {
    most = std::max(most, std::lower_bound(first, times.end(), *first + span) - first);
  }
  return most;
}

std::string most_frequent(const std::vector<const Alarm*>& raised) {
  std::map<std::string, int> counts;
  for (const Alarm* alarm : raised) ++counts[alarm->id()];
  std::vector<std::pair<std::string, int>> ranked(counts.begin(), counts.end());
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<std::string, int>::second);
  std::vector<std::string> parts;
  for (const auto& [id, count] : std::span(ranked).first(std::min(ranked.size(), kMostFrequent))) {
    parts.push_back(fmt::format("{} ({})", id, count));
  }
  return list_some(parts);
}

void add_rates(std::vector<std::string>& lines, const std::vector<const Alarm*>& raised,
               const std::vector<v1::Event>& history, Duration period) {
  std::map<std::uint64_t, v1::Action::Verb> marks;
  for (const v1::Event& event : history) {
    if (event.action().number() > 0) marks[event.action().number()] = event.action().verb();
  }
  std::map<std::string, Tally> kinds;
  std::vector<TimePoint> times;
  for (const Alarm* alarm : raised) {
    Tally& tally = kinds[Alarm::Kind_Name(alarm->kind())];
    ++tally.raised;
    tally.found_true += marks[alarm->number()] == v1::Action::MARK_TRUE ? 1 : 0;
    tally.nuisance += marks[alarm->number()] == v1::Action::MARK_NUISANCE ? 1 : 0;
    times.push_back(time_of(alarm->raised()));
  }
  const auto shadows = std::ranges::count(raised, Alarm::SHADOW, &Alarm::state);
  const std::ptrdiff_t peak = most_within(times, kFloodSpan);
  lines.push_back(fmt::format("  {}{}; at most {} in 10 minutes{}.", count_of(raised.size(), "alarm"),
                              shadows > 0 ? fmt::format(", {} in shadow", shadows) : "", peak,
                              peak > kFlood ? ", which is a flood" : ""));
  constexpr auto kRow = "  {:<18}{:>7}{:>9}{:>6}{:>10}{:>10}";
  lines.push_back(fmt::format(kRow, "Kind", "Raised", "Per day", "True", "Nuisance", "Unmarked"));
  for (const auto& [kind, tally] : kinds) {
    lines.push_back(fmt::format(kRow, kind, tally.raised, period > 0s ? rough_amount(tally.raised / days(period)) : "-",
                                tally.found_true, tally.nuisance, tally.raised - tally.found_true - tally.nuisance));
  }
  lines.push_back("  Most frequent: " + most_frequent(raised) + ".");
}

}  // namespace

std::vector<std::string> alarm_report(const v1::Status& status, const std::string& stream,
                                      const std::vector<v1::Event>& history, std::optional<Duration> last) {
  // Silence and the daemon's own trouble have the clock's time, which replayed data may be far behind.
  const v1::Status::Stream& details = status.streams().at(stream);
  const TimePoint clock = time_of(status.heartbeat().time());
  const TimePoint end = details.has_last() ? time_of(details.last()) : clock;
  const auto age_of = [&](const Alarm& alarm) {
    return (runs_by_clock(alarm.kind()) ? clock : end) - time_of(alarm.raised());
  };

  Duration period = details.has_first() ? end - time_of(details.first()) : 0s;
  std::vector<const Alarm*> raised;
  for (const v1::Event& event : history) {
    const Alarm& alarm = event.alarm();
    if (alarm.transition() != Alarm::RAISED) continue;
    if (!runs_by_clock(alarm.kind())) period = std::max(period, age_of(alarm));
    if (!last || age_of(alarm) <= *last) raised.push_back(&alarm);
  }
  period = std::min(period, last.value_or(period));

  std::vector lines{period > 0s ? fmt::format("{}: {} days, from {} to {}", stream, rough_amount(days(period)),
                                              format_time(end - period), format_time(end))
                                : stream + ": no data has been judged yet"};
  if (raised.empty()) {
    lines.emplace_back("  No alarms.");
  } else {
    add_rates(lines, raised, history, period);
  }
  for (const v1::Event& event : status.alarms()) {
    const Alarm& alarm = event.alarm();
    if (event.stream() != stream) continue;
    if (alarm.active() && age_of(alarm) > kStale) {
      lines.push_back(fmt::format("  Standing for {} days: {}, {}.", rough_amount(days(age_of(alarm))), alarm.id(),
                                  state_text(alarm)));
    } else if (is_kept_quiet(alarm)) {
      lines.push_back(fmt::format("  Kept quiet: {}, {}.", alarm.id(), state_text(alarm)));
    }
  }
  return lines;
}

}  // namespace millwatch::cli
