#include "pipeline/core/time.hpp"

#include <gtest/gtest.h>

#include "pipeline/core/event_log.hpp"

namespace millwatch {
namespace {

using namespace std::chrono_literals;

TEST(Duration, ReadsWhatPeopleType) {
  EXPECT_EQ(parse_duration("250ms"), 250ms);
  EXPECT_EQ(parse_duration("1.5h"), 90min);
  EXPECT_EQ(parse_duration(" 1D 12 h"), 36h);
}

TEST(Duration, NeedsAKnownUnitAndAPlainNumber) {
  for (const char* text : {"", "10", "5 parsecs", "-1s", "h", "infs", "1,5h", "99999999d"}) {
    EXPECT_EQ(parse_duration(text), std::nullopt) << text;
  }
}

TEST(Duration, ReadsBackAsWritten) {
  for (const Duration duration : {Duration{0}, Duration{1500us}, Duration{90s}, Duration{14 * 24h}}) {
    EXPECT_EQ(parse_duration(format_duration(duration)), duration);
  }
}

TEST(Time, ShowsSecondsOnlyIfThereAreAny) {
  EXPECT_EQ(format_time(TimePoint{6h}), "1970-01-01 06:00 UTC");
  EXPECT_EQ(format_time(TimePoint{-1s}), "1969-12-31 23:59:59 UTC");
}

TEST(Timestamp, KeepsItsFractionPositiveBefore1970) {
  google::protobuf::Timestamp stamp;
  set_time(stamp, from_ns(-1'250'000'000));
  EXPECT_EQ(stamp.seconds(), -2);
  EXPECT_EQ(stamp.nanos(), 750'000'000);
  for (const TimePoint time : {kEarliestTime, from_ns(-1), from_ns(0), from_ns(1), kLatestTime}) {
    set_time(stamp, time);
    EXPECT_EQ(time_of(stamp), time);
  }
}

}  // namespace
}  // namespace millwatch
