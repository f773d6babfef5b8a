// What a stream's store keeps, and the damage that it reports.
#include "daemon/store/errors.hpp"
#include "tests/unit/store_fixture.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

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

}  // namespace
}  // namespace millwatch::test
