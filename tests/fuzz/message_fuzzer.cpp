// Any bytes, as messages and commands to a stream. The first byte says whether it has a model yet. Then each part is
// two bytes of length and type, a Header or a Command, and as many more bytes as the header's frame takes.
#include <random>

#include "daemon/publish/event_text.hpp"
#include "daemon/runtime/engine.hpp"
#include "tests/support/memory_spools.hpp"

namespace millwatch::fuzz {
namespace {

struct Subject {
  Subject() : engine(config(), *cpu_backend(), &spools) {}

  static const StreamConfig& config() {
    static const StreamConfig config = [] {
      StreamConfig small("mill", find_kind("sensors", ""));
      for (const char* setting : {"interval=1s", "window=12s", "hop=6s", "baseline=96s", "on_delay=3s"})
        small.assign(setting);
      return small;
    }();
    return config;
  }

  test::MemorySpools spools;
  Engine engine;
};

std::pair<std::string, test::MemorySpools> learned_state() {
  Subject subject;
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

std::size_t frame_size(const v1::Header& header) {
  if (header.has_sparse()) return header.sparse().tag().size() * (header.sparse().type() == v1::FLOAT32 ? 4 : 8);
  return std::size_t{header.dense().rows()} * header.dense().columns() * (header.dense().type() == v1::FLOAT32 ? 4 : 8);
}

void feed(Stream& stream, std::span<const std::uint8_t> input) {
  const auto take = [&](std::size_t size) {
    const auto part = input.first(std::min(size, input.size()));
    input = input.subspan(part.size());
    return part;
  };
  while (input.size() > 2) {
    const auto prefix = take(2);
    const auto bytes = take(prefix[0] + 256 * (prefix[1] % 2));
    try {
      if (prefix[1] >= 128) {
        v1::Command command;
        if (command.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) stream.operate(command, {});
      } else if (v1::Header header; header.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
        stream.push({header, std::as_bytes(take(frame_size(header)))});
      }
    } catch (const InputError& error) {
      if (prefix[1] < 128 && dynamic_cast<const Refused*>(&error) == nullptr) std::abort();
    }
    stream.tick({});
    for (const v1::Event& event : stream.take_events()) to_json(event);
    if (stream.rows().waiting() > stream.rows().received) std::abort();
  }
}

}  // namespace
}  // namespace millwatch::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace millwatch::fuzz;
  google::protobuf::SetLogHandler(nullptr);
  static const auto learned = learned_state();
  if (size == 0) return 0;
  Subject subject;
  if (data[0] % 2 == 1) {
    subject.spools = learned.second;
    subject.engine.stream().restore(learned.first);
  }
  feed(subject.engine.stream(), {data + 1, size - 1});
  return 0;
}
