// Checkpoints that are written while the stream goes on.
#include "daemon/store/errors.hpp"
#include "tests/unit/store_fixture.hpp"

namespace millwatch::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class DraftingStore : public Store {
 protected:
  void SetUp() override {
    spool = store->spools().put("of both");
    commit(0, first);
    append("before");
    commit(1);
    store->begin_draft(second, {});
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
    store->begin_draft(random_bytes(2 << 20, 10 + i), {});
    store->end_draft({});
  }
  EXPECT_LT(file_size(folder.path() / "state.db"), 5 << 20);
  reopen();
  EXPECT_TRUE(store->database().state() == random_bytes(2 << 20, 15));
}

}  // namespace
}  // namespace millwatch::test
