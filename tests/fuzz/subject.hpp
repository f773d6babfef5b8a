#pragma once

#include "daemon/publish/event_text.hpp"
#include "daemon/runtime/engine.hpp"
#include "pipeline/acoustic/acoustic_settings.hpp"
#include "tests/support/memory_spools.hpp"

namespace millwatch::fuzz {

inline StreamConfig small_stream(const std::string& baseline) {
  google::protobuf::SetLogHandler(nullptr);
  StreamConfig config("mill", find_kind("sensors", ""));
  for (const char* setting : {"interval=1s", "window=12s", "hop=6s", "on_delay=3s"}) config.assign(setting);
  config.assign("baseline=" + baseline);
  return config;
}

inline StreamConfig small_camera() {
  StreamConfig config("probe", find_kind("images", ""));
  for (const char* setting : {"hop=1s", "baseline=2s", "min_area=9", "min_particles=1", "fouling_frames=3",
                              "camera_frames=2", "particles=outlines"}) {
    config.assign(setting);
  }
  return config;
}

inline StreamConfig small_vessel(bool records) {
  StreamConfig config("rod", find_kind("acoustic", ""));
  for (const char* setting :
       {"sensors=given", "geometry=line", "speed=5000", "offset_samples=16", "noise_samples=16", "record_samples=256",
        "filter_block=8", "hit_definition=20us", "lockout=0s", "high_pass=400Hz", "neighbours=1", "min_growth=2",
        "max_events=10", "hop=10ms", "window=1s", "list_hits=true", "list_members=true"}) {
    config.assign(setting);
  }
  config.assign(records ? "records=true" : "records=false");
  config.settings.set_measured(acoustic::kSensors, {1, 0, 0, 0, 2, 1, 0, 0});
  return config;
}

inline StreamConfig small_fleet() {
  StreamConfig config("campus", find_kind("meters", ""));
  for (const char* setting : {"temperature=c", "lateness=2h", "stuck_after=4h", "meter_silent_after=2h", "max_meters=8",
                              "modulus=100", "max_power=50", "zone=Asia/Kathmandu"}) {
    config.assign(setting);
  }
  config.check();
  return config;
}

struct Subject {
  explicit Subject(const StreamConfig& config) : engine(config, *cpu_backend(), &spools) {}

  test::MemorySpools spools;
  Engine engine;
};

inline std::size_t frame_size(const v1::Header& header) {
  if (const v1::Images& images = header.images(); header.has_images()) {
    return std::size_t{images.width()} * images.height() * images.channels() * std::max(images.count(), 1U) *
           (images.type() == v1::UINT8 ? 1 : 2);
  }
  if (const v1::Waveforms& waves = header.waveforms(); header.has_waveforms())
    return std::size_t{waves.channels()} * waves.samples() * std::max(waves.count(), 1U) *
           (waves.type() == v1::INT16 ? 2 : 4);
  if (header.has_sparse()) return header.sparse().tag().size() * (header.sparse().type() == v1::FLOAT32 ? 4 : 8);
  return std::size_t{header.dense().rows()} * header.dense().columns() * (header.dense().type() == v1::FLOAT32 ? 4 : 8);
}

/// Each part of the input is two bytes of length and type, a Header or a Command, and as many more bytes as the
/// header's frame takes. A message must be taken or Refused, and each event must be fit to print.
inline void feed(Stream& stream, std::span<const std::uint8_t> input) {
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

}  // namespace millwatch::fuzz
