// Any bytes, as messages to a camera, to acoustic streams, and to sensors that are far from having a model, so that the
// time goes to decoding.
#include "tests/fuzz/subject.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace millwatch::fuzz;
  static const auto config = small_stream("3660d");
  static const auto camera = small_camera();
  static const auto records = small_vessel(true);
  static const auto recording = small_vessel(false);
  for (const auto* each : {&config, &camera, &records, &recording}) feed(Subject(*each).engine.stream(), {data, size});
  return 0;
}
