#include <fmt/core.h>
#include <gmock/gmock.h>

#include <csignal>
#include <future>
#include <random>
#include <semaphore>
#include <thread>

#include "tests/support/feeding.hpp"
#include "tests/support/program.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

int number_in(const char* variable, int fallback) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoi(text) : fallback;
}

/// A console gets each topic in order, but may get one topic before another.
std::vector<std::string> by_topic(std::vector<v1::Event> events) {
  std::ranges::stable_sort(events, {}, topic_of);
  return as_json(events);
}

/// Every kind of alarm that the data alone decides, with delays and limits, so that the desk has state to lose.
History troubled_plant(int seed) {
  History history({.tags = 24, .seed = static_cast<std::uint64_t>(seed), .fault = demo::Fault::kStep}, 32);
  const auto& names = history.plant.names();
  history.alter(names[3], [](double day, double value) { return day > 16 && day < 17.5 ? NAN : value; });
  history.alter(names[5], [](double day, double value) { return day > 21 && day < 24 ? 0 : value; });
  return history;
}

// MILLWATCH_KILLS=200 is the long version.
TEST(Crash, KillsAtRandomMomentsLoseAndRepeatNothing) {
  const int kills = number_in("MILLWATCH_KILLS", 20);
  constexpr int kPerFeed = 20;
  int while_learning = 0;
  for (int seed = 1; seed <= kills / kPerFeed; ++seed) {
    SCOPED_TRACE(seed);
    const History history = troubled_plant(seed);
    const std::size_t rows = history.rows.header.dense().rows();
    // With the first, about half of the stream's time goes to checkpoints. With the second, replays are long.
    const char* checkpoints = seed % 2 == 1 ? "journal_limit: 100KiB" : "checkpoint_every: 1d";
    LiveDaemon daemon(
        mill(fmt::format("{}, silent_after: 0s, off_delay: 7h, limits: {{drift_score: above 3}}", checkpoints)),
        LiveDaemon::kFiles);
    Process console({"millwatch", "watch", "--from", daemon.control(), "--since", "0", "--json"});
    ASSERT_TRUE(eventually([&] { return !console.err().empty(); }));

    // The sender is let go one stretch at a time, so that the kills are spread over the whole feed.
    std::counting_semaphore<> stretches(0);
    std::atomic<int> begun = 0;
    auto feeding = std::async(std::launch::async, [&, endpoint = daemon.ingest()] {
      Sender sender(endpoint, "mill", {.patience = 60s});
      for (int i = 0; i < kPerFeed; ++i) {
        stretches.acquire();
        ++begun;
        send_rows(sender, slice(history.rows, rows * i / kPerFeed, rows * (i + 1) / kPerFeed), 97);
        if (i + 1 < kPerFeed) sender.drain();
      }
      sender.finish();
    });
    std::mt19937 random(seed);
    for (int kill = 0; kill < kPerFeed; ++kill) {
      stretches.release();
      while (begun <= kill && feeding.wait_for(200us) != std::future_status::ready) {
      }
      std::this_thread::sleep_for(1us * (random() % 25'000));
      ASSERT_EQ(daemon.stop(SIGKILL), -SIGKILL) << daemon.process().err();
      if (random() % 4 == 0) {
        daemon.launch();
        std::this_thread::sleep_for(1us * (random() % 80'000));
        ASSERT_EQ(daemon.stop(SIGKILL), -SIGKILL) << "in its recovery: " << daemon.process().err();
      }
      daemon.start();
      while_learning += daemon.metric("baseline_progress_ratio") < 1 ? 1 : 0;
    }
    feeding.get();

    const auto expected = unbroken_run(history.rows, {"off_delay=7h", "limits.drift_score=above 3"});
    EXPECT_EQ(daemon.metric("rows_received_total"), rows);
    EXPECT_EQ(daemon.metric("rows_dropped_total"), 0);
    EXPECT_GE(alarms_in(daemon.events()).size(), 4);
    EXPECT_EQ(as_json(daemon.events()), expected);
    EXPECT_TRUE(eventually([&] { return parse_events(console.out()).size() >= expected.size(); })) << console.err();
    EXPECT_TRUE(by_topic(parse_events(console.out())) == by_topic(daemon.events())) << console.err();
  }
  EXPECT_GT(while_learning, kills / 4);
}

TEST(Crash, WhatWasAcknowledgedIsKnownAfterIt) {
  LiveDaemon daemon(mill(), LiveDaemon::kFiles);
  EXPECT_EQ(RawSender(daemon.ingest()).ask(frames_of(row(0), 1)).acknowledged(), 1);
  for (const int signal : {SIGKILL, SIGTERM}) {
    daemon.stop(signal);
    daemon.start();
    const v1::Reply again = RawSender(daemon.ingest()).ask(frames_of(row(0), 1));
    EXPECT_EQ(again.refusal().reason(), "duplicate");
    EXPECT_EQ(again.acknowledged(), 1);
    EXPECT_EQ(daemon.metric("rows_received_total"), 1);
  }
}

TEST(Crash, OperatorsWorkAndTheModelOutlastIt) {
  const History history({.tags = 12, .fault = demo::Fault::kStep}, 30);
  const std::string id = "mill/drift/" + history.plant.guilty_tag();
  LiveDaemon daemon(mill(), LiveDaemon::kFiles);
  const auto crash = [&] {
    daemon.stop(SIGKILL);
    daemon.start();
  };
  feed(daemon.ingest(), days(history, 0, 21));
  ASSERT_EQ(daemon.ask({"alarms", "ack", id, "--as", "anna"}).status, 0);
  crash();
  EXPECT_EQ(daemon.alarms().at(id).state(), v1::Alarm::ACKNOWLEDGED);
  EXPECT_GT(daemon.metric("trend{stream=\"mill\",name=\"drift_score\""), 1);
  ASSERT_EQ(daemon.ask({"baseline", "rezero", history.plant.guilty_tag()}).status, 0);
  crash();
  feed(daemon.ingest(), days(history, 21, 30));
  EXPECT_THAT(daemon.alarms(), testing::IsEmpty());
  EXPECT_EQ(alarms_in(daemon.events()).size(), 1);
  crash();
  EXPECT_THAT(daemon.ask({"baseline", "rollback"}).out, HasSubstr("Undid the rezero"));
}

TEST(Crash, WithoutAJournalTheGapIsCountedAndNoAlarmRepeats) {
  const History history({.tags = 12, .fault = demo::Fault::kStep}, 26);
  LiveDaemon daemon(mill("journal: false"), LiveDaemon::kFiles);
  feed(daemon.ingest(), days(history, 0, 21));
  Sender sender(daemon.ingest(), "mill");
  send_rows(sender, slice(days(history, 21, 22), 0, 1000), 100);
  sender.drain();
  EXPECT_LT(daemon.metric("journal_bytes"), 10'000);
  const double rows = daemon.metric("rows_received_total");
  daemon.stop(SIGKILL);
  daemon.start();
  EXPECT_GE(daemon.metric("messages_missed_total"), 10);
  EXPECT_LE(daemon.metric("rows_received_total"), rows - 1000);

  send_rows(sender, days(history, 22, 26));
  sender.finish();
  const std::vector<v1::Event> events = daemon.events();
  EXPECT_EQ(alarms_in(events).size(), 1);
  EXPECT_THAT(alarms_in(events, v1::Alarm::CLEARED), testing::IsEmpty());
  Cursor numbers;
  for (const v1::Event& event : events) EXPECT_EQ(event.sequence(), ++numbers[topic_of(event)]);
}

TEST(Crash, WithoutAJournalKillsLoseNoAlarmThatOneMessageDecides) {
  constexpr std::size_t kKills = 12;
  constexpr std::size_t kBaseline = 3000;
  constexpr std::size_t kBetween = 500;
  const DenseMessage rows = noise(kKills, kBaseline + kKills * kBetween);
  LiveDaemon daemon(mill("journal: false, stages: [faults], hop: 6h, window: 12h, baseline: 2d"), LiveDaemon::kFiles);
  Sender sender(daemon.ingest(), "mill");
  send_rows(sender, slice(rows, 0, kBaseline));
  for (std::size_t kill = 0, first = kBaseline; kill < kKills; ++kill, first += kBetween) {
    sender.drain();
    DenseMessage faulty = slice(rows, first, first + 20);
    alter(faulty, fmt::format("T{}", kill), [](TimePoint, double value) { return value + 50; });
    send_rows(sender, faulty);
    std::this_thread::sleep_for(kill * 250us);
    daemon.stop(SIGKILL);
    daemon.start();
    send_rows(sender, slice(rows, first + 20, first + kBetween));
  }
  sender.finish();
  const auto is_fault = [](const v1::Event& event) { return event.alarm().kind() == v1::Alarm::FAULT; };
  EXPECT_EQ(std::ranges::count_if(alarms_in(daemon.events()), is_fault), kKills);
}

TEST(Crash, ASenderSaysSoIfTheDaemonComesBackWithoutItsState) {
  LiveDaemon daemon(mill(), LiveDaemon::kFiles);
  Sender sender(daemon.ingest(), "mill");
  send_rows(sender, row(0));
  sender.drain();
  daemon.stop(SIGKILL);
  std::filesystem::remove_all(daemon.state_dir());
  daemon.start();
  EXPECT_THAT([&] { sender.finish(); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("without what it had acknowledged")));
}

TEST(Consoles, OneThatIsStalledStallsNothingAndThenGetsEveryEventOnce) {
  // Far more events than the sockets can hold.
  const std::vector<std::string> settings{"window=10m", "hop=1m", "baseline=6h"};
  const DenseMessage rows = noise(2, 14000);
  const LiveDaemon daemon(mill("window: 10m, hop: 1m, baseline: 6h, silent_after: 0s"));
  Process console({"millwatch", "watch", "--from", daemon.control(), "--json"});
  ASSERT_TRUE(eventually([&] { return !console.err().empty(); }));
  console.signal(SIGSTOP);
  feed(daemon.ingest(), rows);
  console.signal(SIGCONT);

  const auto expected = unbroken_run(rows, settings);
  ASSERT_GT(expected.size(), 80'000);
  EXPECT_TRUE(eventually([&] { return std::ranges::count(console.out(), '\n') >= std::ssize(expected); }));
  console.signal(SIGINT);
  console.wait();
  EXPECT_TRUE(by_topic(parse_events(console.out())) == by_topic(daemon.events()));

  const std::string log = console.err();
  const std::string cursor = log.substr(log.rfind(' ') + 1, log.size() - log.rfind(' ') - 2);
  EXPECT_THAT(cursor, HasSubstr("trend/mill="));
  EXPECT_EQ(daemon.ask({"watch", "--once", "--json", "--since", cursor}).out, "");
}

TEST(Consoles, ACursorOfAnotherStoreSkipsNothing) {
  const LiveDaemon daemon(mill());
  feed(daemon.ingest(), History({.tags = 12, .fault = demo::Fault::kStep}, 20).rows);
  const Finished watched = daemon.ask({"watch", "--once", "--since", "alarm/mill=1,store/mill=5"});
  EXPECT_THAT(watched.err, HasSubstr("new store"));
  EXPECT_THAT(watched.out, HasSubstr("ABRUPT_CHANGE raised"));
}

TEST(Consoles, AreToldOfEventsThatTheHistoryNoLongerHas) {
  LiveDaemon daemon(mill("history_limit: 2KiB"), LiveDaemon::kFiles);
  feed(daemon.ingest(), History({.tags = 12, .fault = demo::Fault::kStep}, 20).rows);
  daemon.stop(SIGTERM);
  daemon.start();
  const Finished watched = daemon.ask({"watch", "--once", "--since", "0"});
  EXPECT_THAT(watched.err, HasSubstr("events of trend/mill are no longer stored"));
  EXPECT_THAT(watched.out, HasSubstr("ABRUPT_CHANGE raised"));
}

TEST(Crash, StreamsThatTakeTurnsAtTheDiskAcknowledgeOnlyWhatItHas) {
  constexpr int kStreams = 24;
  constexpr int kRows = 150;
  std::string settings = "device: cpu\nstreams:\n";
  for (int i = 0; i < kStreams; ++i) settings += fmt::format("  mill-{}: {{kind: sensors}}\n", i);
  LiveDaemon daemon(settings);
  std::deque<Sender> senders;
  for (int i = 0; i < kStreams; ++i) senders.emplace_back(daemon.ingest(), fmt::format("mill-{}", i));
  for (int minute = 0; minute < kRows; ++minute) {
    for (Sender& sender : senders) send_rows(sender, row(minute));
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  for (Sender& sender : senders) sender.drain();
  daemon.stop(SIGKILL);
  daemon.start();
  EXPECT_EQ(daemon.metric("rows_processed_total"), kStreams * kRows);
}

}  // namespace
}  // namespace millwatch::test
