// Any bytes, as an export. They must be read, or refused with an InputError.
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "daemon/files/sensor_table.hpp"
#include "pipeline/core/errors.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace millwatch;
  static const int file = memfd_create("export", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) != static_cast<ssize_t>(size)) std::abort();
  try {
    files::SensorTable table({fmt::format("/proc/self/fd/{}", file)},
                             {.zone = size % 2 == 0 ? "UTC" : "Europe/Berlin"});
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
