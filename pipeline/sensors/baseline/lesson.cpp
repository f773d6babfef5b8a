#include "pipeline/sensors/baseline/lesson.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pipeline/core/text.hpp"

namespace millwatch::sensors {

void Lesson::add(std::int64_t slot, const RowScreen::Screened& row) {
  const auto holds_it = [&](const Period& period) { return period.contains(config_.time_of(slot)); };
  if (row.suppressed || std::ranges::any_of(unhealthy_, holds_it)) return rows_.leave_out(slot);
  rows_.append(slot, row.values);
}

std::string Lesson::over_limit_text() const {
  return fmt::format("the baseline outgrew baseline_limit ({}) after {} rows; raise it",
                     format_bytes(static_cast<std::int64_t>(config_.baseline_bytes)), rows_.rows());
}

std::optional<std::int64_t> Lesson::end_before(std::int64_t next_slot) const {
  if (!enough_rows()) return std::nullopt;
  const std::int64_t length = (next_slot - rows_.first()) / config_.hop * config_.hop;
  const std::int64_t end = rows_.first() + length;
  if (end <= rows_.last() || (length < config_.baseline && !over_limit())) return std::nullopt;
  return end;
}

double Lesson::progress() const {
  const auto share = [](std::int64_t part, std::int64_t whole) { return static_cast<double>(part) / whole; };
  return std::min({share(span(), config_.baseline), share(rows_.rows(), least_rows()), 0.99});
}

std::string Lesson::shortfall() const {
  if (!enough_rows()) {
    return fmt::format(
        "the baseline is too short: it has {}, and needs {} windows, which is {} rows ({}); "
        "give it more data or shorten window{}",
        count_of(rows_.rows(), "row"), kLeastBaselineWindows, least_rows(), config_.span_of(least_rows()),
        rows_.left_out() == 0 ? ""
                              : fmt::format(". suppress_when or baseline_exclude left out {} more", rows_.left_out()));
  }
  return fmt::format(
      "the data ends after {}, within the baseline of {}; it takes {} with one window to judge; "
      "give it more data or shorten baseline",
      config_.span_of(span()), config_.span_of(config_.baseline), config_.span_of(config_.baseline + config_.window()));
}

std::string Lesson::outlook() const {
  if (span() == 0) return fmt::format("It takes {} of data, and none has come yet", config_.span_of(config_.baseline));
  return fmt::format("It has {} from {} on{}, and takes the data until {} at least", count_of(rows_.rows(), "row"),
                     format_time(config_.time_of(rows_.first())),
                     rows_.left_out() > 0 ? fmt::format(" ({} more left out)", rows_.left_out()) : "",
                     format_time(config_.time_of(
                         std::max(rows_.first() + config_.baseline, rows_.last() + 1 + least_rows() - rows_.rows()))));
}

void Lesson::add_warnings(v1::Baseline& report, std::int64_t end, const TagIndex& tags, const RowScreen& screen) const {
  if (over_limit()) report.add_warnings("The baseline ended early, at baseline_limit.");
  if (const auto unused = tags.unused_exclusions(); !unused.empty()) {
    report.add_warnings(fmt::format("exclude lists {}, which the stream has not sent.", list_some(unused)));
  }
  for (const std::string& problem : config_.rules.unmatched(tags.names())) report.add_warnings(problem + ".");
  if (const auto losses = screen.heavy_losses(); !losses.empty()) {
    report.add_warnings(fmt::format("bad_values or valid_range took many values from {}.", list_some(losses)));
  }
  for (const Period& period : unhealthy_) {
    if (period.start < config_.time_of(end) && period.end > config_.time_of(rows_.first())) continue;
    report.add_warnings(fmt::format("baseline_exclude has the period from {}, which lies outside the baseline.",
                                    format_time(period.start)));
  }
}

}  // namespace millwatch::sensors
