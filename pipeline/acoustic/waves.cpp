#include "pipeline/acoustic/waves.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <ranges>
#include <set>

#include "pipeline/core/text.hpp"

namespace millwatch::acoustic {
namespace {

using enum Reason;

constexpr std::size_t kLongestName = 4096;
/// Of all channels together. A tenth of a second may have to be kept.
constexpr double kMostSamplesPerSecond = 2.56e9;

void check_shape(const v1::Waveforms& in, std::size_t bytes, const AcousticConfig& config) {
  require(in.type() == v1::INT16 || in.type() == v1::FLOAT32, kMalformed, "waveforms must be of type INT16 or FLOAT32");
  require(in.channels() >= 1 && in.channels() <= kMostChannels, kWrongWidth, "there are {} channels; send 1 to {}",
          in.channels(), kMostChannels);
  require(in.sample_rate() >= kLowestRate && in.sample_rate() <= kHighestRate, kMalformed,
          "the sample rate is {} Hz; send it in Hz, from 1 kHz to 100 MHz", in.sample_rate());
  require(config.high_pass.value_or(0) < in.sample_rate() / 2, kMalformed,
          "high_pass is {} Hz, but the sample rate only {} Hz; set it below half of that", config.high_pass.value_or(0),
          in.sample_rate());
  require(
      in.sample_rate() >= config.lowest_rate(), kMalformed,
      "the sample rate is {} Hz, and sensors this close take {:.0f} Hz to tell places apart; check the rate and the "
      "table's unit, or set neighbour_radius",
      in.sample_rate(), std::ceil(config.lowest_rate()));
  if (config.records) {
    require(in.samples() >= kShortestRecord && in.samples() <= kLongestRecord, kOversized,
            "a record has {} samples; use {} to {}, or turn records off for a continuous recording", in.samples(),
            kShortestRecord, kLongestRecord);
    require(in.count() <= kMostRecords, kOversized, "there are {} records; send up to {} at a time", in.count(),
            kMostRecords);
  } else {
    require(in.count() <= 1 && in.pretrigger() == 0, kMalformed,
            "these are records, but the stream is continuous; set records: true");
    require(in.channels() * in.sample_rate() <= kMostSamplesPerSecond, kOversized,
            "{} channels at {} Hz are too much for one stream; use up to 128 at 20 MHz", in.channels(),
            in.sample_rate());
  }
  const std::size_t expected =
      std::size_t{std::max(in.count(), 1U)} * in.channels() * in.samples() * (in.type() == v1::INT16 ? 2 : 4);
  require(bytes == expected, kMalformed, "the raw frame has {} bytes, but {} x {} x {} samples of {} take {}", bytes,
          std::max(in.count(), 1U), in.channels(), in.samples(), v1::ValueType_Name(in.type()), expected);
}

void check_labels(const v1::Waveforms& in) {
  const int count = static_cast<int>(std::max(in.count(), 1U));
  for (const int given : {in.times_ns_size(), in.names_size()})
    require(given == 0 || given == count, kMalformed, "there are {} times or names; send {}, or none", given, count);
  for (const std::int64_t time : in.times_ns()) check_time(static_cast<double>(time));
  for (const std::string& name : in.names())
    require(name.size() <= kLongestName, kMalformed, "a name has {} bytes; use up to {}", name.size(), kLongestName);
  for (const double figure : {in.volts_per_count(), in.threshold(), in.full_scale()}) {
    require(figure == 0 || (figure >= 1e-15 && figure <= kLargestSample), kMalformed,
            "volts_per_count, threshold or full_scale is {}; use 1e-15 to 1e10, or 0", figure);
  }
  require(!in.pretrigger() || in.pretrigger() < in.samples(), kMalformed,
          "pretrigger is {}, but a record has {} samples", in.pretrigger(), in.samples());
}

std::vector<int> numbers_of(const v1::Waveforms& in, const AcousticConfig& config) {
  const bool numbered = !in.channel_numbers().empty();
  require(!numbered || in.channel_numbers_size() == static_cast<int>(in.channels()), kWrongWidth, "there are {} and {}",
          count_of(in.channels(), "channel"), count_of(in.channel_numbers_size(), "channel number"));
  const auto& sensors = config.layout.sensors;
  const auto listed = [&] { return printable(fmt::to_string(fmt::join(sensors | std::views::keys, ", ")), 100); };
  std::vector<int> numbers;
  std::size_t used = 0;
  for (int i = 0; i < static_cast<int>(in.channels()); ++i) {
    const std::uint32_t given = numbered ? in.channel_numbers(i) : i + 1;
    const auto number = static_cast<int>(given);
    require(given >= 1 && given <= kLastChannel && std::ranges::count(numbers, number) == 0, kMalformed,
            "a channel has the number {}; use each once, from 1 to {}", given, kLastChannel);
    numbers.push_back(number);
    if (std::ranges::count(config.excluded, number) > 0) continue;
    if (!sensors.empty() && !sensors.contains(number)) {
      throw Refused(kWrongWidth,
                    fmt::format("channel {} is not in the sensor table, which has {}; add it there, or to exclude",
                                number, listed()));
    }
    ++used;
  }
  // Guessing which are missing would put bursts in wrong places.
  if (!numbered && used < sensors.size()) {
    throw Refused(kWrongWidth, fmt::format("there are {}, but the sensor table has {}; say which they are, with "
                                           "channel_numbers or, for a file, --set channels=[...]",
                                           count_of(in.channels(), "channel"), listed()));
  }
  return numbers;
}

void check_floats(std::span<const std::byte> frame) {
  const auto unusable = [&](std::size_t i) {
    float sample = 0;
    std::memcpy(&sample, &frame[4 * i], 4);
    return !(std::abs(sample) <= kLargestSample);
  };
  int found = 0;
  for (std::size_t i = 0; i < frame.size() / 4; ++i) found += unusable(i) ? 1 : 0;
  if (found == 0) return;
  std::size_t first = 0;
  while (!unusable(first)) ++first;
  throw Refused(kMalformed,
                fmt::format("value {} is NaN, infinite or beyond 1e10; leave out the channel, or the block", first));
}

template <std::size_t kBytes>
std::vector<std::byte> rearranged(const v1::Waveforms& in, const std::byte* frame, const std::vector<int>& kept) {
  const std::size_t records = std::max(in.count(), 1U);
  const std::size_t length = in.samples();
  const std::size_t step = in.interleaved() ? in.channels() : 1;
  std::vector<std::byte> out(records * kept.size() * length * kBytes);
  // In parts that stay in the cache while each channel is picked out.
  constexpr std::size_t kPart = 512;
  for (std::size_t record = 0; record < records; ++record) {
    for (std::size_t part = 0; part < length; part += kPart) {
      for (std::size_t trace = 0; trace < kept.size(); ++trace) {
        const std::byte* from =
            frame + (record * in.channels() * length + kept[trace] * (in.interleaved() ? 1 : length)) * kBytes;
        std::byte* to = &out[(record * kept.size() + trace) * length * kBytes];
        for (std::size_t i = part; i < std::min(part + kPart, length); ++i)
          std::memcpy(to + i * kBytes, from + i * step * kBytes, kBytes);
      }
    }
  }
  return out;
}

}  // namespace

Waves Waves::from(const Message& message, const AcousticConfig& config) {
  require(message.header.has_waveforms(), kMalformed, "this stream is acoustic; send it Waveforms");
  const v1::Waveforms& in = message.header.waveforms();
  Waves waves;
  if (in.samples() == 0) {
    require(config.records && in.times_ns_size() == 1 && in.count() <= 1 && message.frame.empty(), kMalformed,
            "there are no samples; only a stream of records takes that, with one time, as a sign of life");
  } else {
    check_shape(in, message.frame.size(), config);
  }
  check_labels(in);
  for (const std::int64_t time : in.times_ns()) waves.times.push_back(from_ns(time));
  if (in.samples() == 0) return waves;

  waves.format = {{},
                  in.type() == v1::INT16 ? SampleType::kInt16 : SampleType::kFloat32,
                  in.sample_rate(),
                  in.volts_per_count(),
                  in.threshold(),
                  in.full_scale(),
                  static_cast<int>(in.pretrigger())};
  waves.length = static_cast<int>(in.samples());
  waves.count = static_cast<int>(std::max(in.count(), 1U));
  waves.names.assign(in.names().begin(), in.names().end());
  waves.last = in.last();
  waves.borrowed = message.frame.data();

  const std::vector<int> numbers = numbers_of(in, config);
  std::vector<int> kept;
  for (int i = 0; i < std::ssize(numbers); ++i) {
    if (std::ranges::count(config.excluded, numbers[i]) > 0) continue;
    kept.push_back(i);
    waves.format.channels.push_back(numbers[i]);
  }
  if (kept.size() < numbers.size() || (in.interleaved() && kept.size() > 1)) {
    waves.own =
        in.type() == v1::INT16 ? rearranged<2>(in, waves.borrowed, kept) : rearranged<4>(in, waves.borrowed, kept);
  }
  if (in.type() == v1::FLOAT32) check_floats({waves.traces().samples, waves.traces().trace(waves.traces().count)});
  return waves;
}

Waves Waves::part(int first, int records) const {
  const auto some = [&](const auto& all) {
    return all.empty() ? all : std::vector(all.begin() + first, all.begin() + first + records);
  };
  return {format, length, records, some(times), some(names), last, traces().trace(first * format.width())};
}

void Waves::copy_samples() {
  if (own.empty()) own.assign(borrowed, traces().trace(traces().count));
  borrowed = nullptr;
}

}  // namespace millwatch::acoustic
