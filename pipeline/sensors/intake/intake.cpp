#include "pipeline/sensors/intake/intake.hpp"

#include <algorithm>

namespace millwatch::sensors {
namespace {

/// It bounds the memory that is taken for each row of a run.
constexpr std::size_t kLongestRun = 4096;

std::vector<int> places_of(const std::vector<int>& columns) {
  std::vector<int> places(std::max(std::ranges::max(columns) + 1, 0), -1);
  for (int i = 0; i < std::ssize(columns); ++i) {
    if (columns[i] >= 0) places[columns[i]] = i;
  }
  return places;
}

}  // namespace

Intake::Intake(const SensorConfig& config, TagIndex& tags, RowCounts& counts, Sink sink)
    : tags_(tags),
      counts_(counts),
      screen_(config, tags),
      grid_(config, counts,
            [this, sink = std::move(sink)](std::int64_t slot, auto row) { sink(slot, screen_.pass(slot, row)); }) {}

void Intake::push(const Message& message, const RunSink& runs) {
  const Readings readings(message);
  // A copy, since a row may end the baseline, and the index then forgets these.
  const std::vector<int> columns = tags_.columns(readings);
  const auto unknown = readings.dense() ? std::ranges::count(columns, TagIndex::kUnknown) : 0;
  const TimePoint latest = message.latest_credible();
  const bool has_runs = runs && readings.dense() && readings.rows() > grid_.open_slots() && screen_.is_idle();
  const std::vector<int> places = has_runs ? places_of(columns) : std::vector<int>();
  const std::vector<std::uint32_t> order = readings.order();
  std::vector<double> values(readings.width());
  for (std::size_t next = 0, run_end = 0; next < order.size();) {
    const std::size_t i = order[next];
    const TimePoint time = readings.time(i);
    if (has_runs && i >= run_end) run_end = end_of_run(readings, i, latest);
    if (i + grid_.open_slots() < run_end && grid_.is_next(grid_.slot_of(time))) {
      const std::size_t count = std::min(run_end - grid_.open_slots() - i, kLongestRun);
      counts_.received += count;
      counts_.unknown_values += count * unknown;
      grid_.skip(count);
      runs({grid_.slot_of(time), readings, i, count, places});
      next += count;
      continue;
    }
    const std::span to = std::span(columns).subspan(readings.first_column(i), values.size());
    ++counts_.received;
    ++next;
    if (time > latest) {
      counts_.drop(Reason::kFuture);
    } else if (!readings.dense() && to[0] < 0) {
      counts_.drop(Reason::kUnknownTag);
    } else {
      readings.copy_values(i, values);
      grid_.add(time, to, values);
      counts_.unknown_values += unknown;
    }
  }
}

std::size_t Intake::end_of_run(const Readings& readings, std::size_t first, TimePoint latest) const {
  std::size_t end = first;
  for (std::int64_t slot = grid_.slot_of(readings.time(first)); end < readings.rows(); ++end, ++slot) {
    if (const TimePoint time = readings.time(end); time > latest || grid_.slot_of(time) != slot) break;
  }
  return end;
}

}  // namespace millwatch::sensors
