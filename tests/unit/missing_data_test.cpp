#include <gmock/gmock.h>

#include <cmath>

#include "tests/support/environment.hpp"
#include "tests/support/rig.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class MissingData : public testing::Test {
 protected:
  std::vector<v1::Event> run(const std::vector<std::string>& settings = {}) {
    Rig rig(*kernels, settings);
    rig.feed(history.rows);
    return rig.events();
  }
  void lose(const std::string& tag, double from_day, double to_day) {
    history.alter(tag, [=](double day, double value) { return day >= from_day && day < to_day ? NAN : value; });
  }

  std::unique_ptr<Kernels> kernels = backend("cpu")->open();
  History history{{.tags = 20}, 24};
};

TEST_F(MissingData, TagsLostTogetherShareAnAlarmAndCauseNoDrift) {
  lose("FT-201", 16, 19);
  lose("TT-202", 16, 21);
  EXPECT_THAT(alarm_outline(run()), ElementsAre("2025-03-17 06:00 UTC mill/stale/FT-201 STALE_TAG RAISED FT-201",
                                                "2025-03-20 00:00 UTC mill/stale/FT-201 STALE_TAG CHANGED TT-202",
                                                "2025-03-22 00:00 UTC mill/stale/FT-201 STALE_TAG CLEARED TT-202"));
}

TEST_F(MissingData, ATagLostAgainWhileItsOldAlarmStandsGetsANewOne) {
  lose("FT-201", 16, 17);
  lose("FT-201", 18, 24);
  lose("TT-202", 16, 24);
  const auto raised = alarms_in(run());
  ASSERT_EQ(raised.size(), 2);
  EXPECT_NE(raised[0].alarm().id(), raised[1].alarm().id());
}

TEST_F(MissingData, ADriftIsFoundWhileAnotherTagIsLost) {
  lose("FT-201", 16, 24);
  history.alter("TT-202", [](double day, double value) { return day >= 20 ? value + 8 : value; });
  const auto raised = alarms_in(run());
  ASSERT_EQ(raised.size(), 3);
  EXPECT_EQ(raised[1].alarm().id(), "mill/fault/TT-202");
  EXPECT_EQ(raised[2].alarm().id(), "mill/drift/TT-202");
}

TEST_F(MissingData, TagsThatFreezeTogetherShareAnAlarm) {
  for (const char* tag : {"FT-201", "TT-202"}) {
    history.alter(tag, [](double day, double value) { return day >= 16 && day < 20 ? 55.5 : value; });
  }
  // Its limit is longer, since it once stood still for 14 hours in the baseline.
  history.alter("TT-203", [](double day, double value) { return day >= 16 && day < 20 ? 55.5 : value; });
  history.alter("TT-203", [held = 0.0](double day, double value) mutable {
    return day >= 3 && day < 3.6 ? held : held = std::isnan(value) ? held : value;
  });
  std::vector<v1::Event> frozen;
  std::ranges::copy_if(run(), std::back_inserter(frozen),
                       [](const v1::Event& event) { return event.alarm().kind() == v1::Alarm::STALE_TAG; });
  ASSERT_EQ(alarms_in(frozen).size(), 1);
  EXPECT_THAT(frozen[0].alarm().message(), HasSubstr("FT-201 and TT-202 have been frozen since 2025-03-17 00:00"));
  EXPECT_EQ(frozen.at(1).alarm().causes_size(), 3);
  EXPECT_THAT(frozen.back().alarm().message(), HasSubstr("moving again"));
  EXPECT_FALSE(frozen.back().alarm().active());
}

TEST_F(MissingData, ATagThatRestsAtZeroIsNotFrozen) {
  history.alter("FT-201", [](double day, double value) { return day >= 16 ? 0 : value; });
  for (const v1::Event& event : run()) EXPECT_NE(event.alarm().kind(), v1::Alarm::STALE_TAG);
}

TEST_F(MissingData, ATagThatDropsOutInEveryHopIsReported) {
  for (int hop = 0; hop < 8; ++hop) lose("FT-201", 16.1 + hop * 0.25, 16.12 + hop * 0.25);
  const auto events = run();
  ASSERT_EQ(alarms_in(events).size(), 1);
  EXPECT_THAT(alarms_in(events)[0].alarm().message(), HasSubstr("FT-201 has dropped out in each of the last 4 hops"));
  EXPECT_EQ(alarms_in(events, v1::Alarm::CLEARED).size(), 1);
}

TEST_F(MissingData, ASlowTagIsWatchedAndNotStale) {
  history.alter("TT-202", [](double day, double value) {
    return std::lround(day * 1440) % 10 != 0 ? NAN : day >= 20 ? value + 15 : value;
  });
  const auto raised = alarms_in(run());
  ASSERT_GE(raised.size(), 2);
  EXPECT_EQ(raised[0].alarm().id(), "mill/fault/TT-202");
  EXPECT_EQ(raised[1].alarm().id(), "mill/drift/TT-202");
  EXPECT_GT(time_of(raised[0].time()), demo::Plant::kStart + 20 * 24h);
}

TEST_F(MissingData, StaleAfterSetsWhenTheAlarmComes) {
  lose("FT-201", 16, 17);
  EXPECT_THAT(alarm_outline(run({"stale_after=1h"})),
              testing::Contains(HasSubstr("2025-03-17 01:00 UTC mill/stale/FT-201")));
}

TEST_F(MissingData, AnOutageOfDaysRaisesNothing) {
  Rig rig(*kernels);
  rig.push(slice(history.rows, 0, 23000));
  rig.feed(slice(history.rows, 29000, SIZE_MAX));
  EXPECT_THAT(alarms_in(rig.events()), IsEmpty());
  EXPECT_EQ(rig.stream().rows().processed, rig.stream().rows().received);
}

TEST_F(MissingData, SilenceIsRaisedOnceAndClearedByData) {
  Rig rig(*kernels);
  rig.tick(0min);
  rig.tick(9min);
  EXPECT_THAT(rig.events(), IsEmpty());
  rig.tick(10min);
  rig.tick(60min);
  rig.push(slice(history.rows, 0, 1));
  rig.tick(61min);
  EXPECT_THAT(alarm_outline(rig.events()), ElementsAre("2025-03-01 00:10 UTC mill/silent STREAM_SILENT RAISED ",
                                                       "2025-03-01 01:01 UTC mill/silent STREAM_SILENT CLEARED "));
}

TEST_F(MissingData, AFeedWhoseRowsAreAllDroppedIsSilent) {
  Rig rig(*kernels);
  rig.push(slice(history.rows, 100, 200));
  for (int minute = 0; minute <= 10; ++minute) {
    rig.push(slice(history.rows, minute, minute + 1));
    rig.tick(std::chrono::minutes{minute});
  }
  ASSERT_EQ(rig.events().size(), 1);
  EXPECT_THAT(rig.events()[0].alarm().message(), HasSubstr("Dropped 10 rows from behind"));
}

TEST_F(MissingData, SoIsOneWhoseTimeStandsStill) {
  Rig rig(*kernels);
  rig.push(slice(history.rows, 0, 100));
  for (int minute = 0; minute <= 20; ++minute) {
    rig.push(slice(history.rows, 99, minute < 20 ? 100 : 101));
    rig.tick(std::chrono::minutes{minute});
  }
  ASSERT_THAT(alarm_outline(rig.events()), ElementsAre("2025-03-01 00:10 UTC mill/silent STREAM_SILENT RAISED ",
                                                       "2025-03-01 00:20 UTC mill/silent STREAM_SILENT CLEARED "));
  EXPECT_THAT(rig.events()[0].alarm().message(), HasSubstr("time has not moved on"));
}

TEST_F(MissingData, ARestartDoesNotEndThatAlarm) {
  Rig before(*kernels);
  before.push(slice(history.rows, 0, 100));
  for (int minute = 0; minute <= 10; ++minute) {
    before.push(slice(history.rows, 99, 100));
    before.tick(std::chrono::minutes{minute});
  }
  Rig rig(*kernels);
  rig.resume_from(before);
  for (const std::size_t end : {100, 101}) {
    rig.push(slice(history.rows, 99, end));
    rig.tick(1min);
    EXPECT_EQ(alarms_in(rig.events(), v1::Alarm::CLEARED).size(), end - 100);
  }
}

TEST_F(MissingData, AConstantTagIsMissedUnlessItIsSentOnlyOnChange) {
  history.alter("FT-201", [](double day, double) { return day < 16 || day >= 19 ? 5 : NAN; });
  history.alter("TT-202", [](double day, double) { return day < 0.001 ? 7 : NAN; });
  EXPECT_THAT(alarm_outline(run()), ElementsAre(HasSubstr("mill/stale/FT-201 STALE_TAG RAISED"),
                                                HasSubstr("mill/stale/FT-201 STALE_TAG CLEARED")));
}

TEST_F(MissingData, SamplesMayComeTagByTag) {
  Rig rig(*kernels);
  DenseMessage samples = as_sparse(slice(history.rows, 0, 100));
  v1::SparseSamples& sparse = *samples.header.mutable_sparse();
  for (int i = 0; i < sparse.tag_size(); ++i) {
    sparse.set_tag(i, i / 100);
    sparse.set_times_ns(i, history.rows.header.dense().times_ns(i % 100));
  }
  rig.feed(samples);
  EXPECT_EQ(rig.stream().rows().processed, 100 * 20);
}

}  // namespace
}  // namespace millwatch::test
