// Any bytes, as messages to a camera, to acoustic streams, to meters, and to sensors that are far from having a model,
// so that the time goes to decoding.
#include "tests/fuzz/subject.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace millwatch::fuzz;
  static const auto config = small_stream("3660d");
  static const auto camera = small_camera();
  static const auto records = small_vessel(true);
  static const auto recording = small_vessel(false);
  for (const auto* each : {&config, &camera, &records, &recording}) feed(Subject(*each).engine.stream(), {data, size});

  static const auto fleet = small_fleet();
  Subject meters(fleet);
  feed(meters.engine.stream(), {data, size});
  Subject restored(fleet);
  const std::string state = meters.engine.stream().save();
  restored.spools = meters.spools;
  restored.engine.stream().restore(state);
  millwatch::v1::MeterRequest request;
  request.set_count(8);
  request.set_analytics(true);
  request.set_hours(true);
  const auto answer = [&](Subject& subject) {
    return subject.engine.stream().pipeline().meters(request).SerializeAsString();
  };
  if (answer(meters) != answer(restored)) std::abort();
  return 0;
}
