#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "daemon/runtime/thread_crew.hpp"

namespace millwatch::test {
namespace {

TEST(Crew, DoesEachPartOnceForCallersThatShareIt) {
  const auto crew = thread_crew(3);
  const auto call = [&] {
    for (std::size_t parts = 0; parts < 200; ++parts) {
      std::vector<int> done(parts);
      crew->share(parts, SIZE_MAX, [&](std::size_t part) { ++done[part]; });
      EXPECT_THAT(done, testing::Each(1));
    }
  };
  const std::array callers{std::jthread(call), std::jthread(call)};
}

TEST(Crew, ACallerDoesNotWaitForHelpersThatAreBusy) {
  const auto crew = thread_crew(1);
  std::atomic<int> held = 0;
  std::atomic<bool> released = false;
  const std::jthread other([&] {
    crew->share(2, SIZE_MAX, [&](std::size_t) {
      ++held;
      released.wait(false);
    });
  });
  while (held < 2) std::this_thread::yield();
  int done = 0;
  crew->share(5, SIZE_MAX, [&](std::size_t) { ++done; });
  EXPECT_EQ(done, 5);
  released = true;
  released.notify_all();
}

TEST(Crew, TheCallerGetsTheErrorOfTheFirstPartThatFailsEvenIfThatIsTheLastToDoSo) {
  const auto crew = thread_crew(3);
  std::atomic<int> failed = 0;
  const auto fail = [&](std::size_t part) {
    while (part == 0 && failed < 63) std::this_thread::yield();
    ++failed;
    throw std::runtime_error(std::to_string(part));
  };
  EXPECT_THAT([&] { crew->share(64, SIZE_MAX, fail); }, testing::ThrowsMessage<std::runtime_error>("0"));
}

TEST(Crew, DoesEachItemOnce) {
  const auto crew = thread_crew(3);
  for (const std::size_t items : {0, 1, 255, 256, 257, 5000}) {
    std::vector<int> done(items);
    crew->share_items(items, 1 << 20, [&](std::size_t item) { ++done.at(item); });
    EXPECT_THAT(done, testing::Each(1));
  }
}

TEST(Crew, WorkThatIsHandedOffIsDoneUnaskedOrElseByWhoeverNeedsIt) {
  std::atomic<int> done = 0;
  const auto work = [&] { ++done; };
  const auto crew = thread_crew(1);
  const auto finish = crew->hand_off(work);
  while (done == 0) std::this_thread::yield();
  finish();
  EXPECT_EQ(done, 1);
  thread_crew(0)->hand_off(work)();
  kAlone.hand_off(work)();
  EXPECT_EQ(done, 3);
}

TEST(Crew, WhatRunsBesideHasEndedWhenTheCallersOwnWorkThrows) {
  for (const std::size_t helpers : {0, 2}) {
    const auto crew = thread_crew(helpers);
    int others = 0;
    for (int round = 1; round <= 100; ++round) {
      EXPECT_THROW(crew->side_by_side(
                       SIZE_MAX, [] { throw std::runtime_error("lost"); }, [&] { ++others; }),
                   std::runtime_error);
      EXPECT_EQ(others, round);
    }
  }
}

}  // namespace
}  // namespace millwatch::test
