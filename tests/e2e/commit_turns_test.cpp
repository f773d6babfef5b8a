// Which commits wait for a turn at the disk. No clock is read: one that waits has asked for its turn.
#include <gmock/gmock.h>

#include <future>

#include "daemon/runtime/stream_worker.hpp"
#include "daemon/store/disk_turns.hpp"
#include "tests/support/feeding.hpp"
#include "tests/support/free_ports.hpp"
#include "tests/support/pretend_gpu.hpp"
#include "tests/support/program.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kBaselineRows = 3000;
constexpr int kTags = 4;

/// A stream that has learned.
class Mill {
 public:
  explicit Mill(const std::string& settings)
      : config_(load_config(folder_.write(
            "plant.yaml", mill("stages: [faults], hop: 6h, window: 12h, baseline: 2d, " + settings) + kFreePorts))) {
    worker_.started().get();
    offer(next(kBaselineRows)).get();
  }

  /// They come together, as from a sender that does not wait. The last has so many rows, each off by `error`.
  bool asks_for_turn(std::size_t rows, double error = 0) {
    DenseMessage first = next(1);
    DenseMessage second = next(1);
    DenseMessage last = next(rows);
    for (std::size_t i = 0; i < rows; ++i) last.values[i * kTags] += error;

    std::promise<void> all_wait;
    std::promise<void> held;
    worker_.describe_model([&](const v1::ControlReply&) {
      held.set_value();
      all_wait.get_future().wait();
    });
    held.get_future().wait();
    store::DiskTurns::shared().for_commit({});  // forgets the earlier ones
    offer(first);
    offer(second);
    auto settled = offer(last);
    all_wait.set_value();
    settled.get();
    // Only one that was booked by the real uptime can put this turn off.
    return store::DiskTurns::shared().for_commit(1s) > 1s;
  }
  /// After a fault that comes again when the stream is opened.
  bool asks_for_turn_once_broken() {
    broken_ = true;
    offer(next(1)).get();
    store::DiskTurns::shared().for_commit({});
    const DenseMessage row = next(1);
    for (int burst = 0; burst < 20; ++burst) {
      for (int i = 0; i < 50; ++i) offer(row);
      offer(row).get();
    }
    return store::DiskTurns::shared().for_commit(1s) > 1s;
  }
  std::size_t alarms() const { return publisher_.alarms().size(); }
  std::uint64_t results() const { return publisher_.latest().at("trend/mill"); }

 private:
  DenseMessage next(std::size_t rows) {
    sent_ += rows;
    return slice(rows_, sent_ - rows, sent_);
  }

  std::future<void> offer(const DenseMessage& rows) {
    const auto settled = std::make_shared<std::promise<void>>();
    EXPECT_TRUE(worker_.offer({rows.header, zmq::message_t(rows.frame().data(), rows.frame().size()),
                               rows.frame().size(), [settled](const Outcome&) { settled->set_value(); }}));
    return settled->get_future();
  }

  const DenseMessage rows_ = noise(kTags, kBaselineRows + 200);
  std::size_t sent_ = 0;
  const TempDir folder_;
  const Config config_;
  zmq::context_t context_;
  const Gate gate_{context_, Access(config_)};
  Publisher publisher_{context_, config_.settings, gate_, 1};
  store::StreamStore store_{folder_.path() / "mill"};
  std::atomic<bool> broken_ = false;
  const PretendGpu device_{{.on_range = [this](const char* stage) {
    if (broken_ && stage != nullptr) throw std::logic_error("a bug");
  }}};
  StreamWorker worker_{config_.streams.at(0), {device_, *backend("cpu")}, store_, publisher_};
};

/// A group that a busy machine has made last long is committed at once.
bool ever_asks_for_turn(const std::string& settings, std::size_t rows) {
  for (int tries = 0; tries < 10; ++tries) {
    if (Mill(settings).asks_for_turn(rows)) return true;
  }
  return false;
}

TEST(CommitTurns, DataAndAFewResultsWait) {
  EXPECT_TRUE(ever_asks_for_turn("", 20));
  EXPECT_TRUE(ever_asks_for_turn("faults.trend: rows", 90));
  EXPECT_TRUE(ever_asks_for_turn("faults.trend: rows, journal: false", 20));
}

TEST(CommitTurns, AnAlarmDoesNotWaitAndTakesTheResultsBeforeItAlong) {
  Mill mill("faults.trend: rows");
  const std::uint64_t before = mill.results();
  EXPECT_FALSE(mill.asks_for_turn(20, 50));
  EXPECT_EQ(mill.results(), before + 22);
  EXPECT_EQ(mill.alarms(), 1);
}

TEST(CommitTurns, AHundredResultsDoNotWait) {
  Mill mill("faults.trend: rows");
  EXPECT_FALSE(mill.asks_for_turn(98));
  EXPECT_EQ(mill.alarms(), 0);
}

TEST(CommitTurns, ACommitThatSyncsNothingTakesNoTurnFromOthers) {
  EXPECT_FALSE(Mill("journal: false").asks_for_turn(20));
}

TEST(CommitTurns, NorDoesAStreamThatHasFailed) { EXPECT_FALSE(Mill("").asks_for_turn_once_broken()); }

}  // namespace
}  // namespace millwatch::test
