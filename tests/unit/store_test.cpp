#include <gmock/gmock.h>

#include <random>

#include "daemon/store/disk_turns.hpp"
#include "daemon/store/errors.hpp"
#include "daemon/store/stream_store.hpp"
#include "tests/support/program.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using store::StreamStore;
using testing::ElementsAre;
using testing::HasSubstr;

std::string random_bytes(std::size_t size, int seed) {
  std::string bytes(size, '\0');
  std::ranges::generate(bytes, [random = std::mt19937(seed)]() mutable { return static_cast<char>(random()); });
  return bytes;
}

class Store : public testing::Test {
 protected:
  void append(const std::string& frame) {
    v1::stored::Input input;
    input.mutable_message()->set_run(7);
    input.mutable_message()->set_sequence(++sequence);
    store->append(input, std::as_bytes(std::span(frame)));
  }
  void commit(int trends = 0, std::optional<std::string> state = {}, store::HistoryLimits limits = {}) {
    std::vector<v1::Event> events(trends);
    for (v1::Event& event : events) {
      event.set_stream("mill");
      event.mutable_trend()->set_name("a trend");
      event.set_sequence(++latest["trend/mill"]);
    }
    store->commit({.events = events, .latest = latest, .state = std::move(state), .limits = limits});
  }
  /// It leaves the inputs with the kernel, and the database alone.
  void commit_lightly() { store->commit({.events = {}, .latest = latest, .durable = false}); }
  /// Closing writes nothing, so this is what a kill leaves.
  void reopen() {
    store.reset();
    store.emplace(folder.path());
  }
  std::vector<std::string> frames() const {
    std::vector<std::string> all;
    store->replay([&](auto, const auto&, auto frame) {
      all.emplace_back(reinterpret_cast<const char*>(frame.data()), frame.size());
    });
    return all;
  }
  std::vector<store::StoredEvent> history() const { return store->database().events_after("trend/mill", 0, 100'000); }

  TempDir folder;
  std::optional<StreamStore> store{folder.path()};
  std::uint64_t sequence = 0;
  Cursor latest;
};

TEST_F(Store, AWriteThatACrashCutShortIsDroppedButAnAcknowledgedOneIsMissed) {
  append("first");
  commit();
  const auto journal = folder.path() / "journal";
  const std::size_t committed = std::filesystem::file_size(journal);
  append("second");
  commit_lightly();
  const std::string whole = read_file(journal);
  for (std::size_t size = 0; size <= whole.size(); ++size) {
    folder.write("journal", whole.substr(0, size));
    if (size < committed) {
      EXPECT_THAT([&] { reopen(); }, testing::ThrowsMessage<store::Damaged>(HasSubstr(journal.string())));
      continue;
    }
    reopen();
    EXPECT_EQ(frames().size(), size == whole.size() ? 2 : 1);
    EXPECT_EQ(store->senders().at(0).sequence(), frames().size());
  }
}

TEST_F(Store, InputsOfAnySizeKeepTheirOrderThroughCommitsAndRewinds) {
  std::mt19937 random(1);
  std::vector<std::string> sent;
  std::size_t committed = 0;
  for (int i = 0; i < 400; ++i) {
    append(sent.emplace_back(random_bytes(random() % (random() % 8 == 0 ? 150'000 : 20'000), i)));
    if (random() % 6 != 0) continue;
    const auto choice = random() % 3;
    choice == 0 ? store->rewind() : choice == 1 ? commit() : commit_lightly();
    sent.resize(committed = choice == 0 ? committed : sent.size());
    ASSERT_TRUE(frames() == sent) << i;
  }
  commit_lightly();
  reopen();
  EXPECT_TRUE(frames() == sent);
}

TEST_F(Store, AnInputThatCannotBeWrittenTakesNoEarlierOneWithIt) {
  const auto journal = folder.path() / "journal";
  create_directory(journal);
  append("small");
  EXPECT_THROW(append(random_bytes(100'000, 1)), store::StorageError);
  EXPECT_THROW(commit(), store::StorageError);
  EXPECT_EQ(store->database().head().position(), 0);
  remove(journal);
  append("later");
  commit();
  reopen();
  EXPECT_THAT(frames(), ElementsAre("small", "later"));
}

TEST_F(Store, RewindingForgetsWhatWasNotCommitted) {
  const SpoolId spool = store->spools().put("kept");
  commit(0, "state");
  append("first");
  commit();
  append("lost");
  store->spools().append(spool, "lost");
  store->spools().drop(spool);
  store->spools().put("lost too");
  store->rewind();
  append("second");
  commit();
  for (int i = 0; i < 2; ++i, reopen()) {
    EXPECT_THAT(frames(), ElementsAre("first", "second"));
    EXPECT_EQ(store->spools().get(spool), "kept");
    EXPECT_FALSE(std::filesystem::exists(folder.path() / "spool-2"));
  }
}

TEST_F(Store, NoFlippedBitOrCutIsEverMisread) {
  const std::string state = random_bytes(100'000, 1);
  const SpoolId spool = store->spools().put(random_bytes(3000, 2));
  append("before");
  commit(300, state);
  std::vector<std::string> sent;
  for (int i = 0; i < 4; ++i) {
    append(sent.emplace_back(random_bytes(200, i)));
    commit(5);
  }
  store.reset();
  std::map<std::string, std::string> files;
  for (const auto& file : std::filesystem::directory_iterator(folder.path()))
    files[file.path().filename()] = read_file(file);
  ASSERT_EQ(files.size(), 4);

  std::mt19937 random(1);
  std::map<std::string, int> reported;
  for (int round = 0; round < 600; ++round) {
    store.reset();
    for (const auto& [name, bytes] : files) folder.write(name, bytes);
    auto [name, bytes] = *std::next(files.begin(), round % 4);
    // Headers, and the tops of pages, are where a flip does most.
    const std::size_t at = (random() % 3 == 0 ? random() % 40 * 4096 + random() % 100 : random()) % bytes.size();
    if (random() % 5 == 0) {
      bytes.resize(at);
    } else {
      bytes[at] = static_cast<char>(bytes[at] ^ (1 << random() % 8));
    }
    folder.write(name, bytes);
    try {
      reopen();
    } catch (const std::runtime_error& error) {
      EXPECT_THAT(error.what(),
                  HasSubstr((folder.path() / name).string().substr(0, folder.path().string().size() + 8)));
      EXPECT_TRUE(read_file(folder.path() / name) == bytes) << name << " at " << at;
      ++reported[name];
      continue;
    }
    // A damaged log loses its last commits, whose inputs the journal still has.
    const std::uint64_t position = store->database().head().position();
    EXPECT_TRUE(position == 5 || name == "state.db-wal") << name << " at " << at;
    EXPECT_EQ(history().size(), 300 + 5 * (position - 1)) << name << " at " << at;
    EXPECT_TRUE(store->database().state() == state && frames() == sent &&
                store->spools().get(spool) == random_bytes(3000, 2));
  }
  EXPECT_EQ(reported["journal"], 150);
  EXPECT_EQ(reported["spool-1"], 150);
  EXPECT_GT(reported["state.db"], 100);
}

TEST_F(Store, ADatabaseThatIsMissingOrOlderThanItsJournalIsReported) {
  append("first");
  commit(0, "one");
  const std::string old = read_file(folder.path() / "state.db");
  append("second");
  commit(0, "two");
  append("third");
  commit_lightly();
  store.reset();
  folder.write("state.db", old);
  EXPECT_THAT([&] { reopen(); }, testing::ThrowsMessage<store::Damaged>(HasSubstr("older than the journal")));
  std::filesystem::remove(folder.path() / "state.db");
  EXPECT_THAT([&] { reopen(); },
              testing::ThrowsMessage<store::Damaged>(HasSubstr("state.db is damaged: it is missing")));
}

TEST_F(Store, ACheckpointEmptiesTheJournalAndWritesLittleMoreThanWhatChanged) {
  std::string state = random_bytes(8 << 20, 1);
  commit(0, state);
  const auto before = store->database().checkpoint().chunks();
  state.insert(1000, "moves all the rest");
  state.replace(5 << 20, 100'000, random_bytes(100'000, 2));
  append("input");
  commit(0, state);
  const auto is_new = [&](const std::string& key) { return std::ranges::count(before, key) == 0; };
  EXPECT_GT(before.size(), 80);
  EXPECT_LE(std::ranges::count_if(store->database().checkpoint().chunks(), is_new), 6);
  EXPECT_EQ(std::filesystem::file_size(folder.path() / "journal"), 0);
  reopen();
  EXPECT_TRUE(store->database().state() == state);
  EXPECT_EQ(store->senders().at(0).sequence(), 1);

  commit(0, std::string(1 << 20, '\0'));
  EXPECT_LT(std::filesystem::file_size(folder.path() / "state.db"), 1 << 20);
  EXPECT_TRUE(store->database().state() == std::string(1 << 20, '\0')) << "one chunk many times";
}

TEST_F(Store, OneAlarmAmongThousandsIsChangedAloneAndNoneCanGoMissing) {
  const auto add = [](v1::stored::Desk& desk, int number, const std::string& message) {
    v1::Alarm& alarm = *desk.add_entries()->mutable_shown()->mutable_alarm();
    alarm.set_id(std::to_string(number));
    alarm.set_message(message);
  };
  const auto log = folder.path() / "state.db-wal";
  v1::stored::Desk all;
  for (int number = 1000; number < 5000; ++number) add(all, number, std::string(300, 'a'));
  store->commit({.events = {}, .desk = all, .state = ""});
  ASSERT_EQ(file_size(log), 0);

  v1::stored::Desk some;
  some.set_raised(7);
  some.add_gone("1000");
  add(some, 1001, "changed");
  add(some, 5000, "new");
  store->commit({.events = {}, .desk = some});
  EXPECT_LT(file_size(log), 60'000);
  reopen();
  const v1::stored::Desk desk = store->database().desk();
  EXPECT_EQ(desk.raised(), 7);
  ASSERT_EQ(desk.entries_size(), 4000);
  EXPECT_EQ(desk.entries(0).shown().alarm().message(), "changed");
  EXPECT_EQ(desk.entries(3999).shown().alarm().message(), "new");

  store.reset();
  SQLite::Database((folder.path() / "state.db").string(), SQLite::OPEN_READWRITE)
      .exec("DELETE FROM alarms WHERE rowid = (SELECT min(rowid) FROM alarms)");
  EXPECT_THAT([&] { reopen(); }, testing::ThrowsMessage<store::Damaged>(HasSubstr("an alarm is missing")));
}

class DraftingStore : public Store {
 protected:
  void SetUp() override {
    spool = store->spools().put("of both");
    commit(0, first);
    append("before");
    commit(1);
    store->begin_draft(second, "");
    append("during");
    commit(1);
  }
  void await_draft() {
    ASSERT_TRUE(eventually([&] { return store->draft()->is_written(); }));
  }
  void expect_called_off() {
    EXPECT_TRUE(store->database().state() == first);
    EXPECT_THAT(frames(), ElementsAre("before", "during"));
    EXPECT_EQ(history().size(), 2);
  }

  const std::string first = random_bytes(3 << 20, 1);
  const std::string second = first.substr(0, 1 << 20) + random_bytes(4 << 20, 2);
  const std::filesystem::path older = folder.path() / "journal-older";
  SpoolId spool = 0;
};

TEST_F(DraftingStore, KeepsWhatCameMeanwhileAndTheSpoolsThatItNeeds) {
  store->spools().drop(spool);
  store->end_draft({});
  EXPECT_FALSE(exists(older));
  for (int i = 0; i < 2; ++i, reopen()) {
    EXPECT_TRUE(store->database().state() == second);
    EXPECT_THAT(frames(), ElementsAre("during"));
    EXPECT_EQ(store->journal_bytes(), file_size(folder.path() / "journal"));
    EXPECT_EQ(store->spools().get(spool), "of both");
    EXPECT_EQ(store->senders().at(0).sequence(), 2);
    EXPECT_EQ(history().size(), 2);
  }
}

TEST_F(DraftingStore, CountsForNothingUntilItEndsAndLeavesNoLitter) {
  await_draft();
  append("lost");
  store->rewind();
  expect_called_off();
  reopen();
  expect_called_off();
  EXPECT_FALSE(store->can_draft());
  commit(0, "small");
  EXPECT_TRUE(store->can_draft());
  EXPECT_FALSE(exists(older));
  EXPECT_EQ(store->journal_bytes(), 0);
  EXPECT_LT(file_size(folder.path() / "state.db"), 100'000);
}

TEST_F(DraftingStore, GivesWayToACheckpointAtOnce) {
  commit(0, second + "more");
  EXPECT_FALSE(store->draft());
  reopen();
  EXPECT_TRUE(store->database().state() == second + "more");
  EXPECT_THAT(frames(), testing::IsEmpty());
}

TEST_F(DraftingStore, IgnoresAnOlderJournalThatAPowerCutBringsBack) {
  const std::string bytes = read_file(older);
  store->end_draft({});
  for (const std::size_t size : {bytes.size(), bytes.size() / 2, std::size_t{0}}) {
    folder.write("journal-older", bytes.substr(0, size));
    reopen();
    EXPECT_THAT(frames(), ElementsAre("during"));
  }
}

TEST_F(DraftingStore, NamesTheJournalThatIsDamaged) {
  store.reset();
  for (const std::string name : {"journal-older", "journal"}) {
    const std::string bytes = read_file(folder.path() / name);
    const auto expect_refusal = [&] {
      EXPECT_THAT([&] { reopen(); }, testing::ThrowsMessage<store::Damaged>(HasSubstr("/" + name + " is damaged")));
    };
    for (std::size_t size = 0; size < bytes.size(); size += 7) {
      folder.write(name, bytes.substr(0, size));
      expect_refusal();
    }
    remove(folder.path() / name);
    expect_refusal();
    folder.write(name, bytes);
  }
  reopen();
  expect_called_off();
}

TEST_F(DraftingStore, OneAfterAnotherKeepsTwoStatesAtMost) {
  store->end_draft({});
  for (int i = 0; i < 6; ++i) {
    append("input");
    commit();
    store->begin_draft(random_bytes(2 << 20, 10 + i), "");
    store->end_draft({});
  }
  EXPECT_LT(file_size(folder.path() / "state.db"), 5 << 20);
  reopen();
  EXPECT_TRUE(store->database().state() == random_bytes(2 << 20, 15));
}

TEST_F(Store, TheHistoryKeepsWithinItsSizeAndAgeAndItsNumbersGoOn) {
  commit(1000, "", {.bytes = 10'000});
  EXPECT_THAT(history().size(), testing::AllOf(testing::Gt(100), testing::Lt(200)));
  EXPECT_EQ(history().back().event.sequence(), 1000);
  commit(0, "", {.age = 0s});
  reopen();
  ASSERT_EQ(history().size(), 1);
  EXPECT_EQ(store->database().head().latest().at("trend/mill"), 1000);
}

TEST_F(Store, AFullHistoryLeavesLittleForACheckpointToDelete) {
  for (int i = 0; i < 50; ++i) {
    commit(500, {}, {.bytes = 100'000});
    std::size_t bytes = 0;
    for (const store::StoredEvent& stored : history()) bytes += stored.event.ByteSizeLong() + 48;  // and its row
    EXPECT_LE(bytes, 100'000 + (256 << 10));
    EXPECT_GT(bytes, i < 3 ? 0 : 99'900);
  }
  reopen();
  EXPECT_EQ(history().back().event.sequence(), 25'000);
}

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
