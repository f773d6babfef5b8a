#include "pipeline/alarms/limit_watch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

bool has_state(const v1::Baseline& baseline, const std::string& name) {
  return std::ranges::any_of(baseline.states(), [&](const auto& state) { return state.name() == name; });
}

}  // namespace

LimitWatch::LimitWatch(const Settings& settings, const std::vector<std::string>& trends, AlarmBoard& board)
    : board_(board), deadband_(settings.number(kDeadband)) {
  for (const auto& [name, words, where] : settings.named(kLimits)) {
    const auto refuse = [&](const std::string& problem) {
      return InputError(fmt::format("{}: limits {}; use {}", where, problem, kLimits.expectation()));
    };
    if (const std::string trend = name.substr(0, name.find('/')); std::ranges::count(trends, trend) == 0) {
      throw refuse(fmt::format("names '{}', and the trends are {}", printable(trend), fmt::join(trends, ", ")));
    }
    if (words.empty()) throw refuse(fmt::format("has no bound for {}", printable(name)));
    std::vector<Bound>& bounds = bounds_[name];
    for (const std::string& word : words) {
      const std::string text = lower_case(trim(word));
      const std::size_t before = bounds.size();
      for (const auto& [start, side] :
           std::map<std::string, double>{{"above", 1}, {">", 1}, {"below", -1}, {"<", -1}}) {
        const auto value = text.starts_with(start) ? parse_number(trim(text.substr(start.size()))) : std::nullopt;
        if (value && std::isfinite(*value)) bounds.push_back({*value, side});
      }
      if (bounds.size() == before) throw refuse(fmt::format("has '{}' for {}", printable(word), printable(name)));
    }
    for (const Bound& upper : bounds) {
      for (const Bound& lower : bounds) {
        if (upper.side <= lower.side || upper.value >= lower.value) continue;
        throw InputError(fmt::format(
            "{0}: limits would raise an alarm at any value of {1}; name what is wrong, as in [below {2}, above {3}]",
            where, printable(name), exact_amount(upper.value), exact_amount(lower.value)));
      }
    }
  }
}

std::span<const LimitWatch::Bound> LimitWatch::bounds_of(const std::string& trend, const std::string& subject) const {
  auto found = bounds_.find(trend + "/" + subject);
  if (found == bounds_.end()) found = bounds_.find(trend);
  return found == bounds_.end() ? std::span<const Bound>() : found->second;
}

template <class Predicate>
void LimitWatch::clear_if(TimePoint time, const std::string& message, Predicate predicate) {
  std::erase_if(standing_, [&](const auto& entry) {
    if (predicate(entry.second)) board_.clear(time, entry.first, message);
    return !board_.active(entry.first);
  });
}

void LimitWatch::hear(const v1::Event& event) {
  if (bounds_.empty()) return;
  if (event.has_trend()) judge(time_of(event.time()), event.trend());
  if (!event.has_baseline()) return;
  clear_if(time_of(event.time()), "The model no longer has this state", [&](const Standing& alarm) {
    return !alarm.subject.empty() && !has_state(event.baseline(), alarm.subject);
  });
}

void LimitWatch::follow_settings(TimePoint time) {
  clear_if(time, "The limit has been removed",
           [&](const Standing& alarm) { return bounds_of(alarm.trend, alarm.subject).empty(); });
}

void LimitWatch::follow_subjects(TimePoint time, const std::function<bool(const std::string&)>& is_watched) {
  clear_if(time, "It is no longer watched",
           [&](const Standing& alarm) { return !alarm.subject.empty() && !is_watched(alarm.subject); });
}

std::vector<std::string> LimitWatch::unmatched(const v1::Baseline& baseline) const {
  std::vector<std::string> problems;
  for (const auto& [name, bounds] : bounds_) {
    const std::size_t slash = name.find('/');
    if (slash == std::string::npos || has_state(baseline, name.substr(slash + 1))) continue;
    problems.push_back(fmt::format("limits names '{}', and the model has no such state.", printable(name)));
  }
  return problems;
}

std::vector<double> LimitWatch::bounds_on(const std::string& trend, const std::string& subject) const {
  std::vector<double> values;
  for (const Bound& bound : bounds_of(trend, subject)) values.push_back(bound.value);
  return values;
}

void LimitWatch::judge(TimePoint time, const v1::Trend& trend) {
  const std::span bounds = bounds_of(trend.name(), trend.subject());
  if (bounds.empty() || !std::isfinite(trend.value())) return;
  const auto excess_over = [&](const Bound& bound) { return bound.side * (trend.value() - bound.value); };
  const Bound& bound = *std::ranges::max_element(bounds, {}, excess_over);
  const double excess = excess_over(bound);
  const double way_back = excess + deadband_ * std::abs(bound.value);
  const std::string key = "limit/" + trend.name() + (trend.subject().empty() ? "" : "/" + trend.subject());
  const std::string reading =
      fmt::format("{}{} is {}", trend.name(), trend.subject().empty() ? "" : " of " + trend.subject(),
                  rough_amount(trend.value(), trend.unit()));
  Finding finding{.kind = v1::Alarm::LIMIT,
                  .subject = trend.subject(),
                  .message = fmt::format("{}, {} its limit of {}", reading, bound.side > 0 ? "above" : "below",
                                         exact_amount(bound.value, trend.unit())),
                  .causes = {{.name = trend.name(), .change = bound.side * way_back, .unit = trend.unit()}}};

  const auto standing = standing_.find(key);
  if (standing == standing_.end()) {
    if (excess <= 0) return;
    standing_[board_.raise(time, key, std::move(finding))] = {trend.name(), trend.subject(), excess, bound.side};
  } else if (way_back <= 0) {
    board_.clear(time, key, reading + ", and within its limits again");
    standing_.erase(standing);
  } else if (excess > 0 && bound.side != standing->second.side) {
    standing->second = {trend.name(), trend.subject(), excess, bound.side};
    board_.replace(time, key, std::move(finding), true);
  } else if (excess > std::max(kWorse * standing->second.told, std::abs(bound.value) / 2)) {
    standing->second.told = excess;
    finding.message = "Worse: " + finding.message;
    board_.worsen(time, key, std::move(finding));
  }
}

}  // namespace millwatch
