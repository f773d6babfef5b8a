// Any bytes, as messages and commands to a stream that has a model.
#include <random>

#include "tests/fuzz/subject.hpp"

namespace millwatch::fuzz {
namespace {

std::pair<std::string, test::MemorySpools> learned_state(const StreamConfig& config) {
  Subject subject(config);
  std::vector<double> values(3 * 130);
  std::ranges::generate(values, [random = std::mt19937()]() mutable { return std::normal_distribution()(random); });
  v1::Header header;
  v1::DenseRows& rows = *header.mutable_dense();
  rows.set_rows(130);
  rows.set_columns(3);
  rows.set_type(v1::FLOAT64);
  rows.set_step_ns(1'000'000'000);
  for (const char* tag : {"a", "b", "c"}) rows.add_tags(tag);
  subject.engine.stream().push({header, std::as_bytes(std::span(values))});
  subject.engine.stream().take_events();
  return {subject.engine.stream().save(), subject.spools};
}

}  // namespace
}  // namespace millwatch::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace millwatch::fuzz;
  static const auto config = small_stream("96s");
  static const auto learned = learned_state(config);
  Subject subject(config);
  subject.spools = learned.second;
  subject.engine.stream().restore(learned.first);
  feed(subject.engine.stream(), {data, size});
  return 0;
}
