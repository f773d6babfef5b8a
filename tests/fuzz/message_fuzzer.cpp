// Any bytes, as messages to a stream that is far from having a model, so that the time goes to decoding them.
#include "tests/fuzz/subject.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace millwatch::fuzz;
  static const auto config = small_stream("3660d");
  feed(Subject(config).engine.stream(), {data, size});
  return 0;
}
