// Long dense messages take a shorter way, on several threads. It must lead to the same place.
#include <gmock/gmock.h>

#include <random>

#include "daemon/runtime/thread_crew.hpp"
#include "millwatch/v1/views.pb.h"
#include "pipeline/core/state.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/rig.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;

TEST(Thinned, ManyRowsAtOnceLeaveWhatOneByOneDo) {
  std::mt19937 random(1);
  const auto crew = thread_crew(2);
  Thinned at_once;
  Thinned one_by_one;
  TimePoint time;
  for (int round = 0; round < 150; ++round) {
    const std::size_t count = 1 + random() % (round % 3 == 0 ? 700 : 6);
    const std::size_t width = std::array{1, 256, 257, 600}[random() % 4];
    const std::size_t most = 4 + random() % 9;
    time += random() % 5 == 0 ? 1s * (static_cast<int>(random() % 2000) - 20) : 0s;
    std::vector<double> values(count * width);
    std::ranges::generate(values,
                          [&] { return random() % 9 == 0 ? NAN : 1e6 + static_cast<double>(random() % 999) / 7; });
    const auto read = [&](std::size_t row, std::size_t first, std::span<double> out) {
      std::copy_n(&values[row * width + first], out.size(), out.begin());
    };
    at_once.add({time, 1s, count, width, read}, most, *crew);
    for (std::size_t i = 0; i < count; ++i, time += 1s)
      one_by_one.add(time, std::span(values).subspan(i * width, width), most);
    ASSERT_TRUE(pack({}, at_once) == pack({}, one_by_one)) << round;
  }
}

/// With all that real rows have, and with columns in another order than their names.
DenseMessage rough_rows(int tags, int count) {
  DenseMessage rows = noise(tags, count);
  std::mt19937 random(2);
  const auto minute = [](TimePoint time) { return time.time_since_epoch() / 1min; };
  alter(rows, "T1", [&](TimePoint, double value) { return random() % 300 == 0 ? NAN : value; });
  alter(rows, "T2", [&](TimePoint time, double value) { return minute(time) / 400 == 5 ? 0.5 : value; });
  alter(rows, "T3", [&](TimePoint time, double) { return minute(time) < 2000 ? 7 : 8; });
  alter(rows, "T4", [&](TimePoint, double value) { return random() % 200 == 0 ? -9999 : value; });
  alter(rows, "T5", [&](TimePoint time, double value) { return minute(time) / 300 == 8 ? INFINITY : value; });
  alter(rows, "T299", [&](TimePoint time, double value) { return minute(time) / 30 == 60 ? value + 80 : value; });
  for (std::int64_t& time : *rows.header.mutable_dense()->mutable_times_ns()) {
    if (random() % 250 == 0) time += Duration{std::array{-9min, -1min, 1min, 3000min}[random() % 4]}.count();
  }
  return rows;
}

DenseMessage narrowed(DenseMessage rows, std::vector<float>& values) {
  values.assign(rows.values.begin(), rows.values.end());
  rows.header.mutable_dense()->set_type(v1::FLOAT32);
  return rows;
}

class LongRuns : public DeviceTest {};
ON_EACH_DEVICE(LongRuns);

TEST_P(LongRuns, GiveTheEventsCountsAndPlotsOfSingleRows) {
  constexpr std::size_t kRows = 3600;
  const DenseMessage rows = rough_rows(600, kRows);
  const StreamConfig config =
      sensor_config({"hop=5h", "window=5h", "baseline=20h", "exclude=[T7]", "stale_alarm_after=20m"});
  const auto crew = thread_crew(3);
  const auto outcome = [&](std::size_t per_message, const Crew& with) {
    Rig rig(config, kernels(), with);
    std::vector<float> values;
    for (std::size_t row = 0; row < kRows; row += per_message) {
      if (row == 3000) rig.operate(command(v1::Action::REZERO, "T9"));
      const DenseMessage part = narrowed(slice(rows, row, row + per_message), values);
      rig.push(Message{part.header, std::as_bytes(std::span(values))});
    }
    rig.flush();
    std::vector<std::string> all = as_json(rig.events());
    all.push_back(pack({}, rig.stream().rows(), rig.stream().pipeline().progress().steps));
    for (const char* tag : {"T1", "T4", "T299", "T599"}) {
      v1::ViewRequest request;
      request.set_tag(tag);
      all.push_back(rig.stream().view(request).tags().at(0).SerializeAsString());
    }
    return std::pair(all, alarm_outline(rig.events()));
  };
  const auto [expected, alarms] = outcome(1, kAlone);
  for (const char* kind : {"FAULT", "STALE_TAG", "FLAT_TAG_MOVED"})
    EXPECT_THAT(alarms, testing::Contains(testing::HasSubstr(kind)));
  for (const std::size_t per_message : {5, 1000}) {
    const auto [found, found_alarms] = outcome(per_message, *crew);
    EXPECT_EQ(found_alarms, alarms) << per_message;
    EXPECT_TRUE(found == expected) << per_message;
  }
}

TEST_P(LongRuns, AStreamSaysWhenItsNextHopEnds) {
  const DenseMessage rows = noise(4, 1500);
  Rig rig(kernels(), {"hop=1h", "window=2h", "baseline=20h"});
  const auto due_after = [&](std::size_t first, std::size_t end) {
    rig.push(slice(rows, first, end));
    return rig.stream().pipeline().progress().due;
  };
  EXPECT_EQ(due_after(0, 600), std::nullopt);
  EXPECT_EQ(due_after(600, 1230), TimePoint{21h});
  EXPECT_EQ(due_after(1230, 1260), TimePoint{21h});
  EXPECT_EQ(due_after(1260, 1270), TimePoint{22h});
}

}  // namespace
}  // namespace millwatch::test
