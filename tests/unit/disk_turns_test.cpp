// How stores keep the disk free for alarms.
#include "daemon/store/disk_turns.hpp"

#include "tests/unit/store_fixture.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;

TEST(DiskTurns, ALoneStreamNeverWaitsAndACrowdWaitsAFifthOfASecondAtMost) {
  using namespace std::chrono_literals;
  store::DiskTurns turns;
  for (Duration now = 1s; now < 2s; now += 3ms) EXPECT_EQ(turns.for_commit(now), now);
  for (int stream = 0; stream < 300; ++stream) EXPECT_EQ(turns.for_commit(5s), 5s + 2ms * std::min(stream, 100));
  EXPECT_EQ(turns.for_commit(5400ms), 5400ms);
}

TEST(Shredder, DeletesAFileButSparesAnotherLinkToIt) {
  const TempDir folder;
  const std::string bytes = random_bytes(9 << 20, 1);
  create_hard_link(folder.write("shared", bytes), folder.path() / "backup");
  {
    store::Shredder shredder;
    for (const auto& file : {folder.write("own", bytes), folder.path() / "shared", folder.path() / "none"}) {
      EXPECT_TRUE(shredder.remove(file));
      EXPECT_FALSE(exists(file));
    }
    EXPECT_FALSE(shredder.remove(folder.path()));
  }
  EXPECT_TRUE(read_file(folder.path() / "backup") == bytes);
}

TEST_F(Store, ASpoolThatNoCheckpointHasNeededNeverGoesToTheDisk) {
  const std::string block = random_bytes(1 << 20, 1);
  const auto spared_by = [](const auto& work) {
    const auto spared = [] {
      const std::string counts = read_file("/proc/thread-self/io");
      return std::strtoll(counts.c_str() + counts.rfind(' ') + 1, nullptr, 10);  // cancelled_write_bytes
    };
    const auto before = spared();
    work();
    return spared() - before;
  };
  if (spared_by([&] { remove(folder.write("plain", block)); }) == 0) GTEST_SKIP() << "this file system cannot tell";
  EXPECT_GE(spared_by([&] {
              store->spools().drop(store->spools().put(block));
              commit(0, "a state");
            }),
            std::ssize(block));
}

TEST_F(Store, InputsOfManyStepsComeBackWholeEvenWhileAnAlarmKeepsItsTurn) {
  const auto turn = store::DiskTurns::shared().for_alarm();
  std::vector<std::string> sent;
  for (const std::size_t size : {700'000, 700'001, 1 << 20, 5'000'003, 1}) {
    append(sent.emplace_back(random_bytes(size, static_cast<int>(size))));
    if (size == 1 << 20) commit();
  }
  commit();
  append(random_bytes(3 << 20, 2));
  store->rewind();
  append(sent.emplace_back(random_bytes(2 << 20, 3)));
  commit();
  reopen();
  EXPECT_TRUE(frames() == sent);
}

TEST_F(Store, EachStepOfAFastJournalGivesWayToAnAlarm) {
  const std::string frame = random_bytes(8 << 20, 1);
  const auto turn = store::DiskTurns::shared().for_alarm();
  const Duration start = uptime();
  append(frame);
  EXPECT_GE(uptime() - start, 8 * 10ms);
}

TEST(DiskTurns, ACheckpointSharesTheDiskWithNoMoreOthersThanItPutsUpWith) {
  store::DiskTurns turns;
  auto first = turns.for_checkpoint(0);
  EXPECT_TRUE(first);
  EXPECT_FALSE(turns.for_checkpoint(0.9));
  auto second = turns.for_checkpoint(1);
  EXPECT_TRUE(second);
  EXPECT_FALSE(turns.for_checkpoint(1));
  EXPECT_TRUE(turns.for_checkpoint(INFINITY));
  first = second = nullptr;
  EXPECT_TRUE(turns.for_checkpoint(0));
}

}  // namespace
}  // namespace millwatch::test
