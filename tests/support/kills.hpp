#pragma once

#include <gtest/gtest.h>

#include <csignal>
#include <random>
#include <thread>

#include "tests/support/program.hpp"

namespace millwatch::test {

/// Kills and restarts the daemon a moment after it has processed each of these counts of rows, and lets the sender end.
inline void kill_during_feed(LiveDaemon& daemon, Process& sender, std::initializer_list<int> counts) {
  using namespace std::chrono_literals;
  std::mt19937 random(1);
  int kills = 0;
  for (const int rows : counts) {
    while (daemon.metric("rows_processed_total") < rows && sender.running()) std::this_thread::sleep_for(2ms);
    std::this_thread::sleep_for(1us * (random() % 30'000));
    kills += sender.running() ? 1 : 0;
    ASSERT_EQ(daemon.stop(SIGKILL), -SIGKILL) << daemon.process().err();
    daemon.start();
  }
  ASSERT_EQ(sender.wait(), 0) << sender.err();
  EXPECT_GE(kills, 4);
}

}  // namespace millwatch::test
