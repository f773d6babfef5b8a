#include "pipeline/sensors/intake/intake.hpp"

#include <algorithm>

namespace millwatch::sensors {

Intake::Intake(const SensorConfig& config, TagIndex& tags, RowCounts& counts, Sink sink)
    : tags_(tags),
      counts_(counts),
      screen_(config, tags),
      grid_(config, counts,
            [this, sink = std::move(sink)](std::int64_t slot, auto row) { sink(slot, screen_.pass(slot, row)); }) {}

void Intake::push(const Message& message) {
  const Readings readings(message);
  // A copy, since a row may end the baseline, and the index then forgets these.
  const std::vector<int> columns = tags_.columns(readings);
  const auto unknown = readings.dense() ? std::ranges::count(columns, TagIndex::kUnknown) : 0;
  const TimePoint latest = message.latest_credible();
  std::vector<double> values(readings.width());
  for (const std::uint32_t i : readings.order()) {
    const std::span to = std::span(columns).subspan(readings.first_column(i), values.size());
    const TimePoint time = readings.time(i);
    ++counts_.received;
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

}  // namespace millwatch::sensors
