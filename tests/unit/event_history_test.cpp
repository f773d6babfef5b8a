#include "daemon/publish/event_history.hpp"

#include <gtest/gtest.h>

namespace millwatch {
namespace {

v1::Event event(std::uint64_t sequence, bool is_alarm) {
  v1::Event event;
  event.set_stream("mill");
  event.set_sequence(sequence);
  is_alarm ? event.mutable_alarm()->set_id("a") : event.mutable_trend()->set_name("t");
  return event;
}

TEST(EventHistory, TrendsCannotPushOutAlarms) {
  EventHistory history(1000);
  history.add(event(1, true));
  for (int i = 1; i <= 1000; ++i) history.add(event(i, false));
  const v1::History kept = history.after({});
  ASSERT_LT(kept.events_size(), 30);
  EXPECT_TRUE(kept.events(0).has_alarm());
  EXPECT_EQ(kept.events().rbegin()->sequence(), 1000);
}

TEST(EventHistory, GivesWhatWasMissedInOrderAndInPages) {
  EventHistory history;
  for (int i = 1; i <= 5; ++i) {
    history.add(event(i, false));
    history.add(event(i, true));
  }
  v1::HistoryRequest request;
  (*request.mutable_after())["trend/mill"] = 3;
  (*request.mutable_after())["alarm/mill"] = 2;
  const v1::History page = history.after(request, 2);
  EXPECT_TRUE(page.more());
  EXPECT_EQ(page.events(0).DebugString(), event(3, true).DebugString());
  EXPECT_EQ(page.events(1).DebugString(), event(4, false).DebugString());
  EXPECT_FALSE(history.after(request, 5).more());
}

}  // namespace
}  // namespace millwatch
