#include "tests/support/waves.hpp"

#include <fmt/core.h>

#include <cstring>
#include <fstream>
#include <ranges>

#include "daemon/files/acoustic/audio_file.hpp"
#include "pipeline/acoustic/acoustic_settings.hpp"

namespace millwatch::test {
namespace {

std::int16_t to_counts(double value) {
  return static_cast<std::int16_t>(std::clamp(std::round(value), -32768.0, 32767.0));
}

Sound hiss(int channels, int length, std::mt19937& random) {
  std::normal_distribution<double> normal(40, 5);
  Sound sound{channels, length};
  sound.samples.resize(static_cast<std::size_t>(channels) * length);
  std::ranges::generate(sound.samples, [&] { return to_counts(normal(random)); });
  return sound;
}

void ring(std::span<std::int16_t> trace, double onset, double size, double decay) {
  for (auto i = static_cast<int>(std::ceil(onset)); i < std::min<double>(std::ssize(trace), onset + 12 * decay); ++i) {
    const double age = i - onset;
    trace[i] = to_counts(trace[i] + size * std::sin(0.7 * age) * (std::exp(-age / decay) - std::exp(-age / 15)));
  }
}

}  // namespace

acoustic::Traces Sound::traces() const {
  return {frame().data(), acoustic::SampleType::kInt16, static_cast<int>(samples.size() / length), length};
}

Sound Sound::part(int from, int to) const {
  to = std::min(to, length);
  Sound part{channels, to - from, rate};
  for (int channel = 0; channel < channels; ++channel)
    part.samples.insert(part.samples.end(), samples.begin() + channel * length + from,
                        samples.begin() + channel * length + to);
  return part;
}

void Sound::append(const Sound& later) {
  for (int channel = channels; channel > 0; --channel) {
    const auto end = later.samples.begin() + channel * later.length;
    samples.insert(samples.begin() + channel * length, end - later.length, end);
  }
  length += later.length;
}

v1::Header Sound::header(std::optional<TimePoint> time) const {
  v1::Header header;
  v1::Waveforms& out = *header.mutable_waveforms();
  out.set_type(v1::INT16);
  out.set_channels(channels);
  out.set_samples(length);
  out.set_sample_rate(rate);
  out.set_count(samples.size() / channels / length);
  if (time) out.add_times_ns(to_ns(*time));
  return header;
}

Sound read_sound(const std::filesystem::path& file) {
  files::AudioFile audio(file);
  const std::vector<std::byte> bytes = audio.read(audio.length());
  Sound sound{static_cast<int>(audio.format().channels()), static_cast<int>(audio.length()),
              audio.format().sample_rate()};
  sound.samples.resize(bytes.size() / 2);
  for (int i = 0; i < std::ssize(sound.samples); ++i)
    std::memcpy(&sound.trace(i % sound.channels)[i / sound.channels], &bytes[2 * i], 2);
  return sound;
}

Sound crackle(int channels, int length, int bursts, unsigned seed) {
  std::mt19937 random(seed);
  Sound sound = hiss(channels, length, random);
  std::uniform_real_distribution<double> share;
  for (int i = 0; i < channels * bursts; ++i) {
    const double onset = share(random) * length;
    const double size = 30 * std::pow(300, share(random));
    ring(sound.trace(i % channels), onset, size, 20 + 200 * share(random));
  }
  return sound;
}

Sound knock(const std::vector<acoustic::Point>& sensors, acoustic::Point source, double size, unsigned seed) {
  std::mt19937 random(seed);
  Sound sound = hiss(static_cast<int>(sensors.size()), 4096, random);
  for (int i = 0; i < sound.channels; ++i)
    ring(sound.trace(i), 1000 + acoustic::Surface{}.distance(source, sensors[i]) / 5000 * sound.rate, size, 150);
  return sound;
}

Sound record_of(demo::Vessel& vessel, const demo::Vessel::Source& source) {
  Sound sound{demo::Vessel::kChannels};
  vessel.record(source, sound.samples);
  sound.length = static_cast<int>(sound.samples.size()) / sound.channels;
  return sound;
}

std::vector<std::int16_t> busy_records(demo::Vessel& vessel, int count, double from_crack) {
  using demo::Vessel;
  std::vector<std::int16_t> samples;
  std::mt19937 random(1);
  std::normal_distribution<double> scatter(0, 0.002);
  for (int i = 0; i < count; ++i) {
    Vessel::Source source{i % 2 == 0 ? Vessel::Kind::kRubbing : Vessel::Kind::kScattered, vessel.anywhere()};
    if (const auto [x, y] = vessel.crack(); i % 2 == 1 && std::fmod(from_crack * (i - 1) / 2, 1) < from_crack)
      source = {Vessel::Kind::kCrack, {Vessel::kShell.wrap(x + scatter(random)), y + scatter(random)}};
    source.size = 2000;
    vessel.record(source, samples);
  }
  return samples;
}

StreamConfig acoustic_config(const std::vector<acoustic::Point>& sensors, const std::vector<std::string>& assignments) {
  StreamConfig config("vessel", find_kind("acoustic", ""));
  const TempDir folder;
  std::string table = "channel,x_m,y_m\n";
  for (std::size_t i = 0; i < sensors.size(); ++i)
    table += fmt::format("{},{},{}\n", i + 1, sensors[i].x, sensors[i].y);
  if (!sensors.empty()) config.assign("sensors=" + folder.write("sensors.csv", table).string());
  config.assign("speed=5000");
  for (const std::string& assignment : assignments) config.assign(assignment);
  config.check();
  return config;
}

StreamConfig vessel_config(const std::vector<std::string>& assignments) {
  StreamConfig config = demo::Vessel::stream();
  for (const std::string& assignment : assignments) config.assign(assignment);
  return config;
}

void play(Rig& rig, const Sound& sound, std::optional<TimePoint> time) {
  rig.push(Message{sound.header(time), sound.frame()});
}

std::vector<v1::Burst> bursts_in(const std::vector<v1::Event>& events) {
  std::vector<v1::Burst> bursts;
  for (const v1::Event& event : events) {
    if (event.has_burst()) bursts.push_back(event.burst());
  }
  return bursts;
}

std::vector<v1::Event> raised(const std::vector<v1::Event>& events, v1::Alarm::Kind kind) {
  std::vector<v1::Event> alarms = alarms_in(events);
  std::erase_if(alarms, [&](const v1::Event& event) { return event.alarm().kind() != kind; });
  return alarms;
}

std::vector<CsvRow> read_csv(const std::filesystem::path& file) {
  std::ifstream in(file);
  std::vector<std::string> headings;
  std::vector<CsvRow> rows;
  for (std::string line; std::getline(in, line);) {
    std::erase_if(line, [](char c) { return c == '\r' || c == '"'; });
    std::vector<std::string> cells;
    for (const auto cell : std::views::split(line, ',')) cells.emplace_back(cell.begin(), cell.end());
    if (headings.empty()) {
      headings = cells;
      continue;
    }
    CsvRow& row = rows.emplace_back();
    for (std::size_t i = 0; i < headings.size(); ++i) row[headings[i]] = cells.at(i);
  }
  return rows;
}

}  // namespace millwatch::test
