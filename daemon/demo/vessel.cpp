#include "daemon/demo/vessel.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <complex>

#include "pipeline/acoustic/acoustic_settings.hpp"

namespace millwatch::demo {
namespace {

using acoustic::Point;

constexpr double kTurn = 2 * std::numbers::pi;
constexpr double kLength = 1.6;
constexpr double kSlowSpeed = 3100;
constexpr double kNoise = 8;
constexpr int kLead = 400;
constexpr double kCrackScatter = 0.002;
/// A minute.
constexpr double kFirstCrackRate = 1.0 / 3;
constexpr double kMostCrackRate = 6;

/// A ringing that starts at a time in samples, rises for about 20 us, and dies away.
void add_ringing(std::span<float> trace, double onset, double size, double hertz) {
  const std::complex<double> per_sample(0, kTurn * hertz / Vessel::kRate);
  const auto first = static_cast<std::size_t>(std::ceil(onset));
  for (const auto& [samples, sign] : {std::pair(160.0, 1), std::pair(12.0, -1)}) {
    const std::complex<double> exponent = per_sample - 1 / samples;
    const std::complex<double> step = std::exp(exponent);
    std::complex<double> wave = sign * size * std::exp(exponent * (std::ceil(onset) - onset));
    for (std::size_t i = first; i < trace.size() && std::norm(wave) > 0.1; ++i, wave *= step)
      trace[i] += static_cast<float>(wave.imag());
  }
}

}  // namespace

Vessel::Vessel(const VesselOptions& options) : options_(options), random_(options.seed), hiss_(1 << 17) {
  std::ranges::generate(hiss_, [this] { return static_cast<float>(normal()); });
  crack_ = {uniform(0, kShell.circumference), uniform(0.3, 1.3)};
}

// The standard's distributions differ from one library to the next.
double Vessel::uniform(double from, double to) {
  return from + (to - from) * std::ldexp(static_cast<double>(random_() >> 11) + 0.5, -53);
}
double Vessel::normal() {
  const double size = std::sqrt(-2 * std::log(uniform(0, 1)));
  return size * std::sin(uniform(0, kTurn));
}

Point Vessel::sensor(int index) {
  const bool upper = index >= 4;
  return {kShell.circumference * (index % 4 + (upper ? 0.5 : 0)) / 4, upper ? 1.3 : 0.3};
}

std::string Vessel::table() {
  std::string text = "channel,x_m,y_m\n";
  for (int i = 0; i < kChannels; ++i) text += fmt::format("{},{},{}\n", i + 1, sensor(i).x, sensor(i).y);
  return text;
}

StreamConfig Vessel::stream(const std::string& name) {
  StreamConfig stream(name, find_kind("acoustic", "demo"));
  for (const std::string& setting :
       {std::string("records=true"), std::string("geometry=cylinder"), std::string("sensors=simulated"),
        fmt::format("radius={}", kRadius), fmt::format("speed={}", kSpeed)}) {
    stream.assign(setting);
  }
  std::vector<double> figures;
  for (int i = 0; i < kChannels; ++i) figures.insert(figures.end(), {i + 1.0, sensor(i).x, sensor(i).y, 0});
  stream.settings.set_measured(acoustic::kSensors, std::move(figures));
  return stream;
}

Point Vessel::anywhere() { return {uniform(0, kShell.circumference), uniform(0, kLength)}; }

// Candidates come at the highest rate, and those that the crack is not yet up to are dropped.
Vessel::Source Vessel::next() {
  const double most = options_.rubbing + options_.scattered + kMostCrackRate;
  while (true) {
    time_ += std::chrono::round<Duration>(std::chrono::minutes{1} * -std::log(uniform(0, 1)) / most);
    // Gutenberg and Richter's law with b = 1.
    const double size = 300 / uniform(0.01, 1);
    const double lot = uniform(0, most) - options_.rubbing - options_.scattered;
    if (lot < 0) return {lot < -options_.scattered ? Kind::kRubbing : Kind::kScattered, anywhere(), time_, size};
    const double age = options_.crack_from ? to_seconds(time_ - kStart - *options_.crack_from) : -1;
    if (age < 0 || lot >= kFirstCrackRate * std::exp2(age / 900)) continue;
    return {Kind::kCrack,
            {kShell.wrap(crack_.x + kCrackScatter * normal()), crack_.y + kCrackScatter * normal()},
            time_,
            size};
  }
}

void Vessel::record(const Source& source, std::vector<std::int16_t>& samples) {
  const double hertz = source.kind == Kind::kCrack ? uniform(245e3, 255e3) : uniform(90e3, 400e3);
  const double level = kNoise * (source.kind == Kind::kRubbing ? uniform(3, 30) : 1);
  std::vector<float> trace(options_.samples);
  for (int channel = 0; channel < kChannels; ++channel) {
    const float* hiss = &hiss_[random_() % (hiss_.size() - trace.size())];
    for (std::size_t i = 0; i < trace.size(); ++i) trace[i] = static_cast<float>(level) * hiss[i];
    if (source.kind != Kind::kRubbing) {
      const double way = kShell.distance(source.place, sensor(channel));
      const double size = source.size / std::sqrt(std::max(way, 0.05)) * std::exp(0.4 * (1 - way));
      add_ringing(trace, kLead + way / kSpeed * kRate, 0.5 * size, hertz);
      add_ringing(trace, kLead + way / kSlowSpeed * kRate, size, 0.6 * hertz);
    }
    samples.resize(samples.size() + trace.size());
    std::ranges::transform(trace, samples.end() - options_.samples, [](float value) {
      return static_cast<std::int16_t>(std::clamp(value + std::copysign(0.5F, value), -32768.0F, 32767.0F));
    });
  }
}

v1::Header Vessel::header(std::span<const Source> sources) const {
  v1::Header header;
  v1::Waveforms& out = *header.mutable_waveforms();
  out.set_type(v1::INT16);
  out.set_channels(kChannels);
  out.set_samples(options_.samples);
  out.set_sample_rate(kRate);
  out.set_count(sources.size());
  for (const Source& source : sources) out.add_times_ns(to_ns(source.time));
  return header;
}

}  // namespace millwatch::demo
