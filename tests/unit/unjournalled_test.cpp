// What a kill leaves of a stream with `journal: false`.
#include "daemon/runtime/durable_stream.hpp"
#include "daemon/store/errors.hpp"
#include "tests/support/feeding.hpp"
#include "tests/unit/store_fixture.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using testing::IsEmpty;

class Unjournalled : public Store {
 protected:
  void take(int messages) {
    v1::stored::Input input;
    input.mutable_unstored()->set_run(7);
    for (int i = 0; i < messages; ++i) {
      input.mutable_unstored()->set_sequence(++sequence);
      store->append(input);
    }
  }
  /// A sender goes on after this one.
  std::uint64_t known_after_kill() {
    reopen();
    return sequence = store->senders().at(0).sequence();
  }

  void open_stream() {
    const auto file = folder.write("plant.yaml", mill("journal: false, silent_after: 3s"));
    stream.emplace(load_config(file).streams.at(0), *backend("cpu"), *store,
                   [this](const auto& events) { std::ranges::copy(events, std::back_inserter(published)); });
    stream->open({});
    now = tick_now();
  }
  void push_after(Duration pause, const DenseMessage& message) {
    v1::stored::Input input = input_at(now = {now.wall + pause, now.uptime + pause});
    *input.mutable_message() = message.header;
    stream->push(input, message.frame(), {});
    stream->commit();
  }

  std::vector<v1::Event> published;
  std::optional<DurableStream> stream;
  Tick now{};
};

TEST_F(Unjournalled, MessagesAreWantedAgainUntilTheCheckpointWithTheirAlarmStands) {
  take(3);
  commit_lightly();
  take(5000);
  EXPECT_EQ(known_after_kill(), 3);

  take(2);
  const std::vector<v1::Event> same_number_twice(2);
  EXPECT_THROW(store->commit({.events = same_number_twice, .state = "a state"}), store::Damaged);
  EXPECT_EQ(known_after_kill(), 3);

  take(2);
  commit(1, "a state");
  take(1);
  commit_lightly();
  EXPECT_EQ(known_after_kill(), 6);
  EXPECT_EQ(frames().size(), 1);
}

TEST_F(Unjournalled, LostDataIsNoSilence) {
  open_stream();
  for (int minute = 0; minute < 10; ++minute) push_after(1s, row(minute));
  DenseMessage link;
  link.header.mutable_link()->set_name("gateway");
  push_after(1s, link);
  stream.reset();
  reopen();
  open_stream();
  EXPECT_EQ(stream->take_lost_messages(), 10);
  EXPECT_THAT(alarms_in(published), IsEmpty());

  push_after(4s, link);
  ASSERT_EQ(alarms_in(published).size(), 1);
  EXPECT_EQ(alarms_in(published)[0].alarm().kind(), v1::Alarm::STREAM_SILENT);
}

TEST_F(Unjournalled, AnAlarmThatComesWithARefusedMessageIsNewsAtOnce) {
  open_stream();
  DenseMessage short_of_values = row(0);
  short_of_values.header.mutable_dense()->set_rows(2);
  EXPECT_THROW(push_after(4s, short_of_values), Refused);
  EXPECT_TRUE(stream->has_news());
}

}  // namespace
}  // namespace millwatch::test
