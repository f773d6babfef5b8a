// Any bytes, as a recording and as a sensor table. Each must be read, or refused with an InputError.
#include "daemon/feeds/recording_files.hpp"
#include "tests/fuzz/input_file.hpp"
#include "tests/fuzz/subject.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace millwatch;
  const std::filesystem::path file = fuzz::input_file(data, size);
  for (const char* setting : {"records=true", "records=false", "sensors="}) {
    try {
      StreamConfig config("vessel", find_kind("acoustic", ""));
      config.assign("speed=5000");
      config.assign(setting + (std::string_view(setting).ends_with('=') ? file.string() : ""));
      config.check();
      fuzz::Subject subject(config);
      RecordingFiles files({file}, config.settings);
      // FLAC packs hours of silence into little.
      while (files.rows_read() < 100'000 && files.next()) subject.engine.stream().push({files.header(), files.frame()});
      subject.engine.stream().pipeline().flush();
    } catch (const InputError&) {
      continue;
    }
  }
  return 0;
}
