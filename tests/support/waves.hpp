#pragma once

#include <random>

#include "daemon/demo/vessel.hpp"
#include "pipeline/acoustic/kernels/traces.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/rig.hpp"

namespace millwatch::test {

/// Samples channel by channel, and record by record.
struct Sound {
  acoustic::Traces traces() const;
  std::span<std::int16_t> trace(int index) { return std::span(samples).subspan(index * length, length); }
  /// Of one record: these instants.
  Sound part(int from, int to) const;
  /// Of one record, with this one after it.
  void append(const Sound& later);
  v1::Header header(std::optional<TimePoint> time = std::nullopt) const;
  std::span<const std::byte> frame() const { return std::as_bytes(std::span(samples)); }

  int channels = 1;
  int length = 0;
  double rate = demo::Vessel::kRate;
  std::vector<std::int16_t> samples;
};

Sound read_sound(const std::filesystem::path& file);
/// Noise with bursts of random times, sizes and lengths.
Sound crackle(int channels, int length, int bursts, unsigned seed = 1);
/// What these sensors hear of one burst at 5000 m/s. It starts at sample 1000.
Sound knock(const std::vector<acoustic::Point>& sensors, acoustic::Point source, double size = 3000, unsigned seed = 1);
Sound record_of(demo::Vessel& vessel, const demo::Vessel::Source& source);
/// One after the other. Every second is of rubbing. Of the rest, that share is from the crack, and the others come from
/// all over the shell.
std::vector<std::int16_t> busy_records(demo::Vessel& vessel, int count, double from_crack);

/// An acoustic stream with these sensors as channels 1, 2 and so on, from "KEY=VALUE" texts.
StreamConfig acoustic_config(const std::vector<acoustic::Point>& sensors,
                             const std::vector<std::string>& assignments = {});
StreamConfig vessel_config(const std::vector<std::string>& assignments = {});

void play(Rig& rig, const Sound& sound, std::optional<TimePoint> time = std::nullopt);
std::vector<v1::Burst> bursts_in(const std::vector<v1::Event>& events);
std::vector<v1::Event> raised(const std::vector<v1::Event>& events, v1::Alarm::Kind kind);

/// The rows of a CSV file without quoted commas, by heading.
struct CsvRow : std::map<std::string, std::string> {
  double operator()(const std::string& column) const { return std::stod(at(column)); }
};
std::vector<CsvRow> read_csv(const std::filesystem::path& file);

}  // namespace millwatch::test
