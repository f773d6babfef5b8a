// Any bytes, as a settings file. They must be taken, or refused with an InputError.
#include "daemon/config/config.hpp"
#include "daemon/runtime/engine.hpp"
#include "tests/fuzz/input_file.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace millwatch;
  static const auto backend = cpu_backend();
  Config config;
  try {
    config = load_config(fuzz::input_file(data, size));
  } catch (const InputError&) {
    return 0;
  }
  // What has passed the check must not fail later.
  for (const StreamConfig& stream : config.streams) {
    Engine(stream, *backend).stream().start({});
    StreamConfig::from_info(stream.name, stream.info(), "");
    stream.kind->shape(stream.settings);
  }
  return 0;
}
