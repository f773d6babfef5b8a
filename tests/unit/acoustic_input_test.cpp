// The messages and settings that an acoustic stream refuses.
#include <gmock/gmock.h>

#include "tests/support/waves.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using acoustic::Point;
using testing::HasSubstr;
using testing::SizeIs;
using testing::ThrowsMessage;

const std::vector<Point> kSquare{{0.1, 0.1}, {0.7, 0.1}, {0.7, 0.7}, {0.1, 0.7}};
constexpr Point kSource{0.3, 0.45};
constexpr TimePoint kNoon{12h};

TEST(AcousticInput, ABadMessageIsRefusedAndChangesNothing) {
  const auto kernels = cpu_backend()->open();
  Rig rig(acoustic_config(kSquare, {"high_pass=20kHz"}), *kernels);
  const Sound sound = knock(kSquare, kSource);
  const std::string before = rig.stream().save();
  const auto expect = [&](const std::string& words, auto change, std::size_t bytes = 32768) {
    v1::Header header = sound.header();
    change(*header.mutable_waveforms());
    const std::vector<std::byte> frame(bytes, std::byte{0xFF});
    EXPECT_THAT([&] { rig.push(Message{header, frame}); }, ThrowsMessage<Refused>(HasSubstr(words)));
  };
  expect("32767 bytes", [](auto&) {}, 32767);
  expect("INT16 or FLOAT32", [](auto& w) { w.set_type(v1::FLOAT64); });
  expect("NaN", [](auto& w) { w.set_type(v1::FLOAT32); }, 65536);
  expect("send it in Hz", [](auto& w) { w.set_sample_rate(2); });
  expect("send it in Hz", [](auto& w) { w.set_sample_rate(NAN); });
  expect("below half", [](auto& w) { w.set_sample_rate(40e3); });
  expect("to tell places apart", [](auto& w) { w.set_sample_rate(48e3); });
  expect("send 1 to 128", [](auto& w) { w.set_channels(129); });
  expect("channel 5 is not in the sensor table", [](auto& w) { w.set_channels(5); }, 40960);
  expect("say which they are", [](auto& w) { w.set_channels(3); }, 24576);
  expect("use each once", [](auto& w) {
    for (const int c : {1, 2, 2, 3}) w.add_channel_numbers(c);
  });
  expect("set records: true", [](auto& w) { w.set_count(2); });
  expect("out of range", [](auto& w) { w.add_times_ns(INT64_MAX); });
  expect("no samples", [](auto& w) { w.set_samples(0); }, 0);
  EXPECT_THAT([&] { rig.push(noise(2, 2)); }, ThrowsMessage<Refused>(HasSubstr("send it Waveforms")));
  EXPECT_EQ(rig.stream().save(), before);
}

TEST(AcousticInput, OneWrongClockCostsOneRecord) {
  const auto kernels = cpu_backend()->open();
  Rig rig(acoustic_config(kSquare, {"records=true"}), *kernels);
  const Sound sound = knock(kSquare, kSource);
  for (const Duration time : std::vector<Duration>{0s, 1s, 9000h, 2s, -1h, 3s, 5h, 5h + 1s, 9h})
    play(rig, sound, kNoon + time);
  EXPECT_EQ(rig.stream().rows().waiting(), 1);
  rig.flush();
  EXPECT_THAT(bursts_in(rig.events()), SizeIs(7));
  EXPECT_EQ(rig.stream().rows().dropped_for(Reason::kFuture), 1);
  EXPECT_EQ(rig.stream().rows().dropped_for(Reason::kLate), 1);
}

TEST(AcousticInput, SettingsThatCannotWorkSayWhy) {
  const auto expect = [](const std::vector<Point>& sensors, const std::vector<std::string>& settings,
                         const std::string& words) {
    EXPECT_THAT([&] { acoustic_config(sensors, settings); }, ThrowsMessage<InputError>(HasSubstr(words)));
  };
  expect(kSquare, {"geometry=cylinder"}, "radius go together");
  expect(kSquare, {"geometry=cylinder", "radius=50mm"}, "m round");
  expect({{0, 1}, {1, 1}, {2, 1}}, {"geometry=cylinder", "radius=0.5"}, "in one row");
  expect(kSquare, {"geometry=line"}, "differ in y");
  expect({{0, 0}, {1, 0}}, {}, "takes 3 sensors");
  expect({{0, 0}, {1, 0}, {1, 1}, {1, 0}}, {}, "channels 2 and 4 are in the same place");
  expect({{0, 0}, {600, 0}, {600, 600}}, {}, "check the table's unit");
  expect(kSquare, {"box=[1, 0, 0, 1]"}, "x from, x to");
  expect(kSquare, {"grid_step=0.01mm"}, "nodes");
  expect(kSquare, {"threshold=loud"}, "40dB");
  expect(kSquare, {"high_pass=3 furlongs"}, "200kHz");
  expect(kSquare, {"exclude=[one]"}, "channel numbers");
  expect(kSquare, {"hop=2h"}, "half of window");
  expect(kSquare, {"baseline_file=a.wav"}, "no baseline");
}

}  // namespace
}  // namespace millwatch::test
