// Any bytes, as line protocol. What is read must make a message that no stream refuses as malformed.
#include "daemon/config/feeds.hpp"
#include "daemon/feeds/influx/line_protocol.hpp"
#include "pipeline/core/readings.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace millwatch;
  using namespace std::chrono_literals;
  const std::array<std::optional<Duration>, 3> precisions{std::nullopt, 1s, 1h};
  const TagPattern pattern(size % 2 == 0 ? "{field}" : "{measurement}/{id}.{field}");
  TagOwners owners(kInfluxTag, 10min);
  const influx::Lines lines = influx::read_lines({reinterpret_cast<const char*>(data), size}, precisions[size % 3],
                                                 TimePoint{1'740'830'400s}, pattern, owners);
  if (lines.problem.has_value() != (lines.bad_lines > 0)) std::abort();
  if (lines.samples.values.empty()) return 0;
  v1::Header stored;
  if (!stored.ParseFromString(lines.samples.header.SerializeAsString())) std::abort();
  const Readings readings(Message{stored, std::as_bytes(std::span(lines.samples.values))});
  return 0;
}
