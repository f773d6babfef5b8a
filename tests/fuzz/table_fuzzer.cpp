// Any bytes, as an export. They must be read, or refused with an InputError.
#include "daemon/files/sensor_table.hpp"
#include "pipeline/core/errors.hpp"
#include "tests/fuzz/input_file.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace millwatch;
  try {
    files::SensorTable table({fuzz::input_file(data, size)}, {.zone = size % 2 == 0 ? "UTC" : "Europe/Berlin"});
    for (files::TableBatch batch; table.next(batch, 256);) {
      const std::size_t width = batch.tag.empty() ? table.survey().tags.size() : 1;
      if (batch.values.size() != batch.times.size() * width) std::abort();
    }
    (void)table.notes();
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}
