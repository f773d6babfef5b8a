// Any bytes, as an export of sensors, of meters or of holidays. They must be read, or refused with an InputError.
#include "daemon/files/meters/holidays.hpp"
#include "daemon/files/meters/meter_table.hpp"
#include "daemon/files/sensor_table.hpp"
#include "pipeline/core/errors.hpp"
#include "tests/fuzz/input_file.hpp"

namespace {

using namespace millwatch;

void read_sensors(const std::filesystem::path& file, const files::TableOptions& options) {
  files::SensorTable table({file}, options);
  for (files::TableBatch batch; table.next(batch, 256);) {
    const std::size_t width = batch.tag.empty() ? table.survey().tags.size() : 1;
    if (batch.values.size() != batch.times.size() * width) std::abort();
  }
  (void)table.notes();
}

void read_meters(const std::filesystem::path& file, const files::TableOptions& options) {
  files::MeterTable table({file}, {.table = options, .pick_temperature = true});
  TimePoint latest = kEarliestTime;
  const auto check = [&](TimePoint start, Duration length) {
    if (start < latest || length < files::kShortestInterval || length > files::kLongestInterval) std::abort();
    latest = start;
  };
  if (table.columns().empty()) {
    while (const auto reading = table.next()) check(reading->time, reading->length);
  } else {
    for (std::vector<double> row; const auto start = table.next_row(row); row.clear())
      check(*start, table.row_interval());
  }
  (void)table.notes();
}

void read_holidays(const std::filesystem::path& file, const files::TableOptions& options) {
  (void)files::read_holidays(file, options);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::filesystem::path file = fuzz::input_file(data, size);
  for (const auto read : {read_sensors, read_meters, read_holidays}) {
    try {
      read(file, {.zone = size % 2 == 0 ? "UTC" : "Europe/Berlin"});
    } catch (const InputError&) {
      continue;
    }
  }
  return 0;
}
