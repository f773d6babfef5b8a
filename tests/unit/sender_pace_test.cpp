#include "daemon/runtime/sender_pace.hpp"

#include <gtest/gtest.h>

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;

/// The patience once a group has these messages.
std::optional<Duration> after(SenderPace& pace, std::initializer_list<Duration> arrivals) {
  pace.end_group();
  for (const Duration time : arrivals) pace.note_arrival(time);
  return pace.patience();
}

TEST(SenderPace, ASenderThatWaitsForEachAnswerIsNeverKeptWaiting) {
  SenderPace pace;
  for (Duration time = 0s; time < 1s; time += 3ms) EXPECT_FALSE(after(pace, {time}));
}

TEST(SenderPace, ASteadySenderIsWaitedForWhileItsMessagesComeTogether) {
  SenderPace pace;
  EXPECT_EQ(after(pace, {0ms, 30ms, 60ms}), 60ms);
  EXPECT_EQ(after(pace, {90ms}), 60ms);
  EXPECT_FALSE(after(pace, {120ms}));
}

TEST(SenderPace, OneWaitInVainEndsTheWaiting) {
  SenderPace pace;
  EXPECT_EQ(after(pace, {0s, 5s}), 70ms);
  pace.note_silence();
  EXPECT_FALSE(after(pace, {6s}));
}

}  // namespace
}  // namespace millwatch::test
