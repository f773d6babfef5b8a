#include <fmt/core.h>
#include <gmock/gmock.h>

#include <csignal>
#include <future>
#include <random>

#include "tests/support/feeding.hpp"
#include "tests/support/program.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

std::size_t occurrences(const std::string& text, const std::string& word) {
  std::size_t count = 0;
  for (auto at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) ++count;
  return count;
}

TEST(Ingest, BadMessagesAreRefusedCountedAndLoggedSparingly) {
  LiveDaemon daemon(mill() + "max_message: 1MiB");
  RawSender sender(daemon.ingest());
  ASSERT_FALSE(sender.ask(frames_of(row(0), 0)).has_refusal());
  DenseMessage unnamed = rows_from(1, {"a", "b", "c"}, {1, 2, 3});
  unnamed.header.mutable_dense()->clear_tags();
  const std::map<std::string, std::vector<std::string>> bad{
      {"malformed", {"\xff\xff not a header"}},
      {"oversized", frames_of(rows_from(0, {"a", "b"}, std::vector(200'000, 1.0)), 0)},
      {"wrong_width", frames_of(unnamed, 0)},
      {"unknown_stream", frames_of(row(1), 0, "mil")}};

  for (const auto& [reason, frames] : bad) {
    for (int i = 0; i < 20; ++i) {
      const v1::Refusal refusal = sender.ask(frames).refusal();
      EXPECT_EQ(refusal.reason(), reason);
      EXPECT_FALSE(refusal.retry());
    }
    const char* stream = reason == "malformed" || reason == "unknown_stream" ? "" : "mill";
    EXPECT_EQ(daemon.metric(fmt::format("messages_dropped_total{{stream=\"{}\",reason=\"{}\"", stream, reason)), 20);
    EXPECT_THAT(occurrences(daemon.process().err(), reason), testing::AllOf(testing::Ge(1), testing::Le(3)));
  }
  EXPECT_THAT(sender.ask(bad.at("unknown_stream")).refusal().message(), HasSubstr("the nearest is 'mill'"));
  EXPECT_FALSE(sender.ask(frames_of(row(1), 0)).has_refusal());
  EXPECT_EQ(daemon.metric("messages_received_total"),
            daemon.metric("messages_processed_total") + daemon.metric("messages_dropped_total"));
}

TEST(Ingest, CorruptedHeadersHarmNoOtherSender) {
  const History history({.tags = 12, .fault = demo::Fault::kStep}, 20);
  const LiveDaemon daemon(mill("silent_after: 0s") + "  other: {kind: sensors, window: 12m}\n");
  auto vandal = std::async([&] {
    RawSender sender(daemon.ingest());
    std::mt19937 random(4);
    for (int i = 0; i < 3000; ++i) {
      const DenseMessage rows = slice(history.rows, i, i + 3);
      auto frames = frames_of(i % 2 == 0 ? rows : as_sparse(rows), 0, "other");
      frames[0][random() % frames[0].size()] = static_cast<char>(random());
      sender.ask(frames);
    }
  });
  feed(daemon.ingest(), history.rows);
  vandal.get();

  auto events = daemon.events();
  std::erase_if(events, [](const v1::Event& event) { return event.stream() != "mill"; });
  EXPECT_EQ(as_json(events), unbroken_run(history.rows));
  EXPECT_EQ(daemon.get("/healthz").first, 200);
}

TEST(Ingest, ResentMessagesAreRecognisedAndGapsCounted) {
  const LiveDaemon daemon(mill());
  RawSender sender(daemon.ingest());
  EXPECT_EQ(sender.ask(frames_of(row(0), 1)).acknowledged(), 1);
  const v1::Reply again = sender.ask(frames_of(row(0), 1));
  EXPECT_EQ(again.refusal().reason(), "duplicate");
  EXPECT_EQ(again.acknowledged(), 1);
  EXPECT_EQ(sender.ask(frames_of(row(4), 5)).acknowledged(), 5);
  EXPECT_EQ(daemon.metric("rows_received_total"), 2);
  EXPECT_EQ(daemon.metric("messages_missed_total"), 3);
}

TEST(Ingest, NoAcknowledgementCoversAMessageThatCanBeSentAgain) {
  const LiveDaemon daemon(mill());
  RawSender sender(daemon.ingest());
  const auto ask = [&](int sequence, int resends_from) {
    DenseMessage message = row(sequence);
    message.header.set_resends_from(resends_from);
    return sender.ask(frames_of(message, sequence));
  };
  EXPECT_EQ(ask(1, 1).acknowledged(), 1);
  const v1::Reply early = ask(3, 2);
  EXPECT_EQ(early.acknowledged(), 1);
  EXPECT_EQ(early.refusal().reason(), "out_of_order");
  EXPECT_TRUE(early.refusal().retry());
  EXPECT_EQ(ask(2, 2).acknowledged(), 2);
  EXPECT_EQ(ask(6, 6).acknowledged(), 6) << "the sender has given up 3 to 5";
  EXPECT_EQ(daemon.metric("messages_missed_total"), 3);
}

TEST(Ingest, AProbeIsAnsweredWhateverIsSet) {
  const LiveDaemon daemon(mill("roles: {a: measurement}, exclude: [], baseline_exclude: [], zone: Europe/Berlin"));
  EXPECT_THAT(Sender(daemon.ingest(), "mill").info().settings(),
              testing::UnorderedElementsAre(testing::Pair("kind", "sensors"), testing::Pair("zone", "Europe/Berlin")));
}

TEST(Ingest, AFloodIsHeldToTheQueueAndDelaysNoOtherStream) {
  const LiveDaemon daemon(mill("queue: 2MiB, micro_clusters: 1000") + "  other: {kind: sensors}\n");
  const History history({.tags = 100}, 1);
  std::atomic<bool> done = false;
  auto flood = std::async(std::launch::async, [&] {
    RawSender sender(daemon.ingest());
    DenseMessage rows = slice(history.rows, 0, 400);
    rows.header.mutable_dense()->clear_times_ns();
    rows.header.mutable_dense()->set_step_ns(Duration{1min}.count());
    std::uint64_t sent = 0;
    for (std::uint64_t answered = 0; !done || answered < sent;) {
      rows.header.mutable_dense()->set_start_ns(Duration{400min * sent}.count());
      if (!done && sent < answered + 200) {
        sender.post(frames_of(rows, 0));
        ++sent;
      }
      for (; sender.has_reply(0ms); ++answered) sender.reply();
    }
    return sent;
  });
  const auto refused = [&] { return daemon.metric("messages_dropped_total{stream=\"mill\",reason=\"queue_full\""); };
  EXPECT_TRUE(eventually([&] {
    EXPECT_LT(daemon.metric("queue_bytes{stream=\"mill\""), (2 << 20) + 400'000) << "the bound and one message";
    return refused() > 500;
  }));
  feed(daemon.ingest(), history.rows, "other");
  done = true;
  const std::uint64_t sent = flood.get();
  EXPECT_EQ(daemon.metric("messages_received_total{stream=\"mill\""), sent);
  EXPECT_EQ(daemon.metric("rows_processed_total{stream=\"other\""), history.rows.header.dense().rows());
  EXPECT_EQ(daemon.metric("messages_received_total"),
            daemon.metric("messages_processed_total") + daemon.metric("messages_dropped_total"));
}

TEST(Ingest, AFullQueueSaysRetryAndLetsNothingOvertake) {
  LiveDaemon daemon(mill("queue: 1KiB"));
  RawSender sender(daemon.ingest());
  const History history({.tags = 40}, 20);
  // The daemon reads these far faster than it can process them.
  constexpr std::uint64_t kMessages = 28;
  const auto message = [&](std::uint64_t number) {
    return frames_of(slice(history.rows, (number - 1) * 1000, number * 1000), number);
  };
  std::uint64_t acknowledged = 0;
  int retries = 0;
  while (acknowledged < kMessages) {
    const std::uint64_t first = acknowledged + 1;
    for (auto number = first; number <= kMessages; ++number) sender.post(message(number));
    for (auto number = first; number <= kMessages; ++number) {
      const v1::Reply reply = sender.reply();
      acknowledged = reply.acknowledged();
      retries += reply.refusal().retry() ? 1 : 0;
    }
  }
  EXPECT_GT(retries, 0);
  EXPECT_EQ(daemon.metric("messages_missed_total"), 0);
  EXPECT_EQ(daemon.metric("rows_processed_total"), kMessages * 1000);
}

TEST(Ingest, SendersThatShareASmallQueueLoseNothing) {
  const LiveDaemon daemon(mill("queue: 1KiB, lateness: 3000m"));
  const auto feed = [&](const std::string& tag) {
    Sender sender(daemon.ingest(), "mill");
    for (int minute = 0; minute < 2000; minute += 50) {
      const DenseMessage rows = rows_from(minute, {tag}, std::vector(50, 1.0));
      sender.send(rows.header, rows.frame());
    }
    sender.finish();
  };
  auto first = std::async(feed, "a");
  feed("b");
  first.get();
  EXPECT_EQ(daemon.metric("rows_received_total"), 4000);
  EXPECT_EQ(daemon.metric("messages_missed_total"), 0);
}

TEST(Ingest, ReadsAPlantsOwnSockets) {
  for (const std::string key : {"pull", "subscribe"}) {
    zmq::context_t context;
    zmq::socket_t plant = open_socket(context, key == "pull" ? zmq::socket_type::push : zmq::socket_type::xpub);
    plant.bind("tcp://127.0.0.1:*");
    const LiveDaemon daemon(mill(fmt::format("{}: '{}'", key, plant.get(zmq::sockopt::last_endpoint))));
    ASSERT_TRUE(key == "pull" || wait_readable(plant, 60s)) << "no subscription came";
    for (const int number : {1, 2, 5}) {
      const auto frames = frames_of(row(number), number, "");
      plant.send(zmq::buffer(frames[0]), zmq::send_flags::sndmore);
      plant.send(zmq::buffer(frames[1]));
    }
    EXPECT_TRUE(eventually([&] { return daemon.metric("rows_received_total") == 3; })) << key;
    EXPECT_EQ(daemon.metric("messages_missed_total"), 2);
  }
}

TEST(Ingest, AStopWorksOffTheQueueAndAcknowledgesIt) {
  LiveDaemon daemon(mill());
  RawSender sender(daemon.ingest());
  const History history({}, 20);
  for (std::uint64_t i = 0; i < 28; ++i) sender.post(frames_of(slice(history.rows, i * 1000, (i + 1) * 1000), i + 1));
  ASSERT_TRUE(eventually([&] { return daemon.metric("messages_received_total") == 28; }));
  daemon.process().signal(SIGTERM);
  EXPECT_EQ(daemon.process().wait(), 0);
  for (std::uint64_t i = 1; i <= 28; ++i) EXPECT_EQ(sender.reply().acknowledged(), i);
}

TEST(Ingest, ASenderWithoutADaemonSaysSo) {
  const TempDir folder;
  EXPECT_THAT([&] { Sender("ipc://" + (folder.path() / "nobody").string(), "mill", {.patience = 1s}); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("no answer")));
}

}  // namespace
}  // namespace millwatch::test
