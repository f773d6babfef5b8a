#include <gmock/gmock.h>

#include <random>

#include "tests/support/rig.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using v1::Action;
using v1::Alarm;

/// A board and its desk, with one clock for both data and operators.
class Desk {
 public:
  explicit Desk(const std::vector<std::string>& assignments = {})
      : desk_("mill", sensor_config(assignments).settings) {}

  void raise(const std::string& tag, Alarm::Kind kind = Alarm::GRADUAL_DRIFT, const std::string& key = "") {
    board.raise(now, key.empty() ? tag : key, {.kind = kind, .message = "m", .causes = {{tag}}});
  }
  void clear(const std::string& key) { board.clear(now, key, "gone"); }
  void wait(Duration span) {
    settle();
    now += span;
    desk_.advance_data(now);
    desk_.advance_clock(now);
  }
  void operate(Action::Verb verb, const std::string& key, Duration span = 1h) {
    settle();
    v1::Command order = command(verb, "mill/" + key);
    set_time(*order.mutable_until(), now + span);
    desk_.operate(order, now);
  }
  /// "RAISED UNACKNOWLEDGED" for each event since the last call.
  std::vector<std::string> story() {
    settle();
    std::vector<std::string> lines;
    for (const v1::Event& event : events = desk_.take()) {
      lines.push_back(Alarm::Transition_Name(event.alarm().transition()) + " " +
                      Alarm::State_Name(event.alarm().state()));
    }
    return lines;
  }
  AlarmDesk& desk() { return desk_; }

 private:
  void settle() {
    for (v1::Event& event : log_.take()) desk_.hear(std::move(event));
  }

  EventLog log_{"mill"};
  AlarmDesk desk_;

 public:
  TimePoint now = demo::Plant::kStart;
  AlarmBoard board{log_};
  std::vector<v1::Event> events;
};

TEST(AlarmDesk, AnAlarmEndsOnlyWhenItHasBothClearedAndBeenAcknowledged) {
  Desk d;
  d.raise("a");
  d.operate(Action::ACK, "a");
  d.clear("a");
  EXPECT_THAT(d.story(), ElementsAre("RAISED UNACKNOWLEDGED", "HANDLED ACKNOWLEDGED", "CLEARED NORMAL"));
  EXPECT_EQ(d.events[1].alarm().action().who(), "anna");
  EXPECT_FALSE(d.events[2].alarm().has_action());
  d.raise("a");
  d.clear("a");
  d.operate(Action::ACK, "a");
  EXPECT_THAT(d.story(), ElementsAre("RAISED UNACKNOWLEDGED", "CLEARED RETURNED_UNACKNOWLEDGED", "HANDLED NORMAL"));
  EXPECT_EQ(d.events[0].alarm().number(), 2);
  EXPECT_THROW(d.operate(Action::ACK, "a"), InputError);
  EXPECT_THAT(d.desk().state().entries(), IsEmpty());
}

TEST(AlarmDesk, AnAcknowledgedAlarmSoundsAgainIfItWorsensOrGainsATagButNotIfItLosesOne) {
  Desk d;
  d.raise("a");
  d.operate(Action::ACK, "a");
  d.story();
  d.board.extend(d.now, "a", {.causes = {{"b"}}});
  d.operate(Action::ACK, "a");
  d.board.recover(d.now, "a", {"b"}, "fine");
  d.board.worsen(d.now, "a", {.kind = Alarm::GRADUAL_DRIFT, .causes = {{"a"}}});
  EXPECT_THAT(d.story(), ElementsAre("CHANGED UNACKNOWLEDGED", "HANDLED ACKNOWLEDGED", "CHANGED ACKNOWLEDGED",
                                     "CHANGED UNACKNOWLEDGED"));
}

TEST(AlarmDesk, AShelveOutlastsAClearAndEndsByItself) {
  Desk d;
  d.raise("a");
  d.raise("b");
  for (const char* key : {"a", "b"}) d.operate(Action::SHELVE, key);
  d.story();
  d.clear("a");
  d.raise("a");
  d.clear("b");
  d.wait(59min);
  EXPECT_THAT(d.story(), ElementsAre("CLEARED SHELVED", "RAISED SHELVED", "CLEARED SHELVED"));
  d.wait(1min);
  EXPECT_THAT(d.story(), ElementsAre("HANDLED UNACKNOWLEDGED", "HANDLED NORMAL"));
  EXPECT_THROW(d.operate(Action::SHELVE, "a", 31 * 24h), InputError);

  d.operate(Action::TAKE_OUT_OF_SERVICE, "a");
  d.wait(9999h);
  EXPECT_THROW(d.operate(Action::ACK, "a"), InputError);
  d.operate(Action::RETURN_TO_SERVICE, "a");
  EXPECT_THAT(d.story(), ElementsAre("HANDLED OUT_OF_SERVICE", "HANDLED UNACKNOWLEDGED"));
}

TEST(AlarmDesk, KeepingOneTagQuietHidesNoOther) {
  for (const auto verb : {Action::SHELVE, Action::TAKE_OUT_OF_SERVICE}) {
    Desk d;
    for (const char* key : {"a", "b"}) {
      d.raise(key, Alarm::STALE_TAG);
      d.operate(verb, key);
    }
    d.clear("a");
    d.story();
    d.board.raise(d.now, "a", {.kind = Alarm::STALE_TAG, .causes = {{"a"}, {"c"}}});
    d.board.extend(d.now, "b", {.causes = {{"d"}}});
    EXPECT_THAT(d.story(), ElementsAre("RAISED UNACKNOWLEDGED", "CHANGED UNACKNOWLEDGED"));
    EXPECT_FALSE(d.events[1].alarm().has_shelved_until());
  }
}

TEST(AlarmDesk, ADelayThatIsShortenedFreesWhatWaitsForIt) {
  Desk wrong({"on_delay=30d"});
  wrong.raise("a");
  wrong.wait(1h);
  Desk right({"on_delay=30m"});
  right.desk().restore(wrong.desk().state(), {});
  right.wait(1h);
  EXPECT_THAT(right.story(), ElementsAre("RAISED UNACKNOWLEDGED"));
}

TEST(AlarmDesk, WhatWaitsOutItsDelayGetsThePriorityAndGuidanceOfTheDay) {
  Desk before({"on_delay=2h", "priority={a: low, b: high}", "guidance=Wait"});
  for (const char* tag : {"a", "b"}) before.raise(tag);
  before.wait(1h);
  Desk after({"on_delay=30m", "priority={a: high}"});
  after.desk().restore(before.desk().state(), {});
  after.wait(1h);
  ASSERT_EQ(after.story().size(), 2);
  EXPECT_EQ(after.events[0].alarm().priority(), Alarm::HIGH);
  EXPECT_EQ(after.events[0].alarm().guidance(), "");
  EXPECT_EQ(after.events[1].alarm().priority(), Alarm::MEDIUM);
}

TEST(AlarmDesk, AnOffDelayHidesNoReturnThatIsFarWorseOrPastTheOtherBound) {
  for (const auto kind : {Alarm::FAULT, Alarm::LIMIT}) {
    Desk d({"off_delay=12h"});
    const auto raise = [&](double change) {
      d.board.raise(d.now, "a", {.kind = kind, .causes = {{.name = "a", .change = change}}});
    };
    raise(5);
    d.operate(Action::ACK, "a");
    const bool limit = kind == Alarm::LIMIT;
    for (const auto& [change, sounds] : {std::pair(9, false), {11, !limit}, {23, true}, {40, false}, {-3, limit}}) {
      d.clear("a");
      d.wait(1h);
      d.story();
      raise(change);
      ASSERT_EQ(d.story().size(), sounds ? 1 : 0) << change;
      if (!sounds) continue;
      EXPECT_EQ(d.events[0].alarm().state(), Alarm::UNACKNOWLEDGED);
      d.operate(Action::ACK, "a");
    }
  }
}

TEST(AlarmDesk, AQuietPlaceIsForgottenWhenItsNameMayGoToAnother) {
  Desk d;
  const auto raise_cluster = [&] {
    d.board.raise(d.now, "cluster/1", {.kind = Alarm::GROWING_CLUSTER, .position = {{1, 2}}});
  };
  raise_cluster();
  d.raise("a");
  for (const char* key : {"cluster/1", "a"}) d.operate(Action::TAKE_OUT_OF_SERVICE, key);
  d.story();
  d.desk().forget_places(d.now);
  d.clear("cluster/1");
  raise_cluster();
  EXPECT_THAT(d.story(), ElementsAre("CLEARED NORMAL", "RAISED UNACKNOWLEDGED"));
}

TEST(Silence, OfAStreamThatWasRemovedIsTimedAnew) {
  const auto kernels = cpu_backend()->open();
  Rig rig(*kernels);
  v1::Header lost;
  lost.mutable_link()->set_name("gateway");
  lost.mutable_link()->set_trouble("refused");
  rig.tick(0h);
  rig.push(Message{lost, {}, demo::Plant::kStart + 1h});
  rig.tick(1h);
  ASSERT_EQ(alarms_in(rig.events()).size(), 2);
  rig.stream().desk().close(demo::Plant::kStart + 1h, "removed");
  rig.stream().start({demo::Plant::kStart + 2h, 2h});
  rig.tick(2h);
  EXPECT_EQ(alarms_in(rig.events()).size(), 2);
  rig.push(Message{lost, {}, demo::Plant::kStart + 3h});
  rig.tick(3h);
  EXPECT_EQ(alarms_in(rig.events()).size(), 4);
}

TEST(Silence, IsNotTimedFromMessagesThatWaitedOutAnOutage) {
  const auto kernels = cpu_backend()->open();
  Rig rig(*kernels);
  rig.stream().start({demo::Plant::kStart + 1h, 1h});
  rig.push(noise(2, 100));
  rig.tick(1min);
  rig.tick(65min);
  EXPECT_THAT(rig.events(), IsEmpty());
  rig.tick(70min);
  EXPECT_EQ(alarms_in(rig.events()).size(), 1);
}

TEST(AlarmDesk, DelaysHideAFindingThatChatters) {
  Desk d({"on_delay=10m", "off_delay={GRADUAL_DRIFT: 1h}"});
  d.raise("a");
  d.wait(9min);
  d.clear("a");
  d.wait(1h);
  EXPECT_THAT(d.story(), IsEmpty());
  const TimePoint start = d.now;
  d.raise("a");
  d.wait(30min);
  for (int i = 0; i < 5; ++i) {
    d.clear("a");
    d.wait(59min);
    d.raise("a");
  }
  d.clear("a");
  d.wait(2h);
  EXPECT_THAT(d.story(), ElementsAre("RAISED UNACKNOWLEDGED", "CLEARED RETURNED_UNACKNOWLEDGED"));
  EXPECT_EQ(time_of(d.events[0].time()), start + 10min);
  EXPECT_EQ(time_of(d.events[1].time()), d.now - 1h);
}

TEST(AlarmDesk, ATagsOwnLineComesFirstButNeverPlaysDownAnotherTag) {
  Desk d({"priority={a: low, Gradual_Drift: HIGH}", "guidance={a: Check a, '*': Call}"});
  d.raise("a");
  d.raise("b", Alarm::STALE_TAG);
  d.board.extend(d.now, "a", {.causes = {{"c"}}});
  d.story();
  EXPECT_EQ(d.events[0].alarm().priority(), Alarm::LOW);
  EXPECT_EQ(d.events[0].alarm().guidance(), "Check a");
  EXPECT_EQ(d.events[1].alarm().guidance(), "Call");
  EXPECT_EQ(d.events[2].alarm().priority(), Alarm::HIGH);
}

TEST(AlarmDesk, AlarmsWithOneCauseAreOneIncident) {
  Desk d;
  d.raise("a", Alarm::STALE_TAG);
  d.wait(5min);
  d.raise("b", Alarm::STALE_TAG);
  d.wait(1h);
  d.raise("", Alarm::NOT_MONITORING, "coverage");
  d.raise("a", Alarm::ABRUPT_CHANGE, "drift/a");
  d.raise("c", Alarm::STALE_TAG);
  d.story();
  std::vector<std::string> incidents;
  incidents.reserve(d.events.size());
  for (const v1::Event& event : d.events) incidents.push_back(event.alarm().incident());
  EXPECT_THAT(incidents, ElementsAre("mill/incident-1", "mill/incident-1", "mill/incident-1", "mill/incident-1",
                                     "mill/incident-5"));
}

TEST(AlarmDesk, ShadowsHaveATopicOfTheirOwnButTheDaemonsTroubleSounds) {
  Desk d({"shadow=yes", "on_delay={STORAGE_FAILED: 1h}"});
  d.raise("a");
  d.raise("", Alarm::STORAGE_FAILED, "storage");
  d.clear("a");
  EXPECT_THAT(d.story(), ElementsAre("RAISED SHADOW", "RAISED UNACKNOWLEDGED", "CLEARED SHADOW"));
  EXPECT_EQ(d.desk().latest(), (Cursor{{"alarm/mill", 1}, {"shadow/mill", 2}}));
}

TEST(AlarmDesk, MendsWhatAReplayFindsOtherwiseThanTheOperatorsWereTold) {
  Desk told;
  for (const char* tag : {"both", "only told"}) told.raise(tag);
  told.operate(Action::ACK, "both");
  Desk replayed;
  for (const char* tag : {"both", "only found"}) replayed.raise(tag);
  replayed.story();
  replayed.desk().restore(told.desk().state(), told.desk().latest());
  replayed.desk().reconcile(replayed.board.standing(), replayed.now, replayed.now);
  EXPECT_THAT(replayed.story(), ElementsAre("CLEARED RETURNED_UNACKNOWLEDGED", "RAISED UNACKNOWLEDGED"));
  EXPECT_EQ(replayed.events[0].alarm().id(), "mill/only told");
  EXPECT_EQ(replayed.events[0].sequence(), 4);
}

TEST(AlarmDesk, AFindingThatOnlyAReplayHasMadeWaitsOutItsDelayInTheDatasTime) {
  Desk d({"on_delay=2h"});
  d.raise("a");
  d.story();
  d.desk().restore({}, {});
  d.desk().reconcile(d.board.standing(), d.now + 1000h, d.now);
  d.wait(119min);
  EXPECT_THAT(d.story(), IsEmpty());
  d.wait(1min);
  EXPECT_THAT(d.story(), ElementsAre("RAISED UNACKNOWLEDGED"));
}

TEST(AlarmDesk, AShadowThatGoesLiveHasHadItsDelay) {
  Desk shadow({"on_delay=2h", "shadow=true"});
  shadow.raise("a");
  shadow.wait(2h);
  Desk live({"on_delay=2h"});
  live.desk().restore(shadow.desk().state(), shadow.desk().latest());
  live.desk().reconcile(shadow.board.standing(), shadow.now, shadow.now);
  EXPECT_THAT(live.story(), ElementsAre("CLEARED SHADOW", "RAISED UNACKNOWLEDGED"));
}

TEST(AlarmDesk, TheTimeThatTheDaemonIsDownIsNoPartOfADelay) {
  Desk d({"on_delay=30s"});
  d.raise("gateway", Alarm::LINK_LOST);
  d.wait(10s);
  d.now += 1h;
  d.desk().reconcile(d.board.standing(), d.now, {});
  d.wait(29s);
  EXPECT_THAT(d.story(), IsEmpty());
  d.wait(1s);
  EXPECT_THAT(d.story(), ElementsAre("RAISED UNACKNOWLEDGED"));
}

TEST(AlarmDesk, WhateverHappensTheEventsAddUpToTheFindingsAndARestartAddsNone) {
  for (int seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    Desk d({"on_delay={a: 20m}", "off_delay={a: 30m, b: 10m}"});
    std::map<std::string, bool> shown;
    std::map<std::string, std::string> stored;
    const auto follow = [&] {
      d.story();
      for (const v1::Event& event : d.events) {
        const Alarm& alarm = event.alarm();
        const bool before = std::exchange(shown[alarm.id()], alarm.active());
        ASSERT_EQ(alarm.transition() == Alarm::RAISED, !before && alarm.active()) << seed;
        ASSERT_EQ(alarm.transition() == Alarm::CLEARED, before && !alarm.active()) << seed;
        ASSERT_TRUE(alarm.active() || !is_lit(alarm)) << seed;
      }
    };
    for (int step = 0; step < 200; ++step) {
      const std::string key(1, static_cast<char>('a' + random() % 3));
      const auto choice = random() % 12;
      try {
        if (choice < 4) d.board.active(key) ? d.clear(key) : d.raise(key);
        if (choice == 4 && d.board.active(key)) d.board.extend(d.now, key, {.causes = {{std::to_string(step)}}});
        if (choice > 4 && choice < 10) d.operate(static_cast<Action::Verb>(choice - 4), key);
      } catch (const InputError& error) {
        EXPECT_THAT(error.what(), HasSubstr("mill/" + key));
      }
      d.wait(1min * (random() % 15));
      follow();
      const v1::stored::Desk changes = d.desk().take_changes();
      for (const std::string& id : changes.gone()) stored.erase(id);
      for (const auto& entry : changes.entries()) stored[id_of(entry)] = entry.SerializeAsString();
      const v1::stored::Desk whole = d.desk().state();
      ASSERT_EQ(stored.size(), whole.entries_size()) << seed;
      for (const auto& entry : whole.entries()) ASSERT_EQ(stored[id_of(entry)], entry.SerializeAsString()) << seed;
      d.desk().restore(d.desk().state(), Cursor(d.desk().latest()));
      d.desk().reconcile(d.board.standing(), d.now, d.now);
      ASSERT_THAT(d.story(), IsEmpty()) << seed;
    }
    d.wait(2h);
    follow();
    for (const std::string key : {"a", "b", "c"}) EXPECT_EQ(shown["mill/" + key], d.board.active(key)) << seed;
  }
}

TEST(Limits, RaiseBeyondABoundSpeakAgainWhenFarBeyondAndClearPastTheDeadband) {
  EventLog log("mill");
  AlarmBoard board(log);
  LimitWatch limits(sensor_config({"limits={coverage: [above 10, '<2'], coverage/x: Above 100}"}).settings,
                    {"coverage"}, board);
  const auto hear = [&](double value, const std::string& subject = "") {
    log.trend({}, {"coverage", subject, value});
    limits.hear(log.take()[0]);
    const auto events = log.take();
    return events.empty() ? "" : Alarm::Transition_Name(events[0].alarm().transition());
  };
  const std::vector<std::pair<double, std::string>> steps{
      {10, ""},         {11, "RAISED"},  {14.9, ""}, {16, "CHANGED"},   {9.6, ""},        {NAN, ""},
      {9.4, "CLEARED"}, {1.9, "RAISED"}, {2.05, ""}, {10.1, "CHANGED"}, {1.9, "CHANGED"}, {3, "CLEARED"}};
  for (const auto& [value, transition] : steps) EXPECT_EQ(hear(value), transition) << value;
  EXPECT_EQ(hear(50, "x"), "");
  EXPECT_EQ(hear(50, "y"), "RAISED");
}

TEST(AlarmSettings, SayWhatWouldWork) {
  const std::map<std::string, std::string> wrong{{"limits={drift_scor: above 1}", "the trends are drift_score"},
                                                 {"limits={coverage: 0.5}", "below 0.5"},
                                                 {"limits={coverage: 'above 0,5'}", "has 'above 0,5'"},
                                                 {"limits={coverage: [above 1, below 2]}", "[below 1, above 2]"},
                                                 {"limits={suppressed_share: above 0.5}", "it needs suppress_when"},
                                                 {"priority={a: urgent}", "low, medium or high"},
                                                 {"on_delay=5", "a duration"},
                                                 {"shadow=maybe", "true or false"},
                                                 {"guidance=Pr\xFC"
                                                  "fen",
                                                  "UTF-8"}};
  for (const auto& [assignment, words] : wrong) {
    EXPECT_THAT([&] { sensor_config({assignment}); }, testing::ThrowsMessage<InputError>(HasSubstr(words)));
  }
}

TEST(AlarmSettings, GiveTheSameEventsHoweverTheRowsAreCut) {
  const std::vector<std::string> settings{"on_delay=6h", "off_delay=90m", "limits={dissimilarity: above 0.03}",
                                          "priority={FT-2O1: low}"};
  History history({.tags = 12, .fault = demo::Fault::kStep}, 24);
  history.alter(history.plant.names()[2], [](double day, double value) { return day > 16 && day < 17 ? NAN : value; });
  const auto kernels = cpu_backend()->open();
  Rig whole(*kernels, settings);
  whole.feed(history.rows);
  EXPECT_THAT(alarm_outline(whole.events()), testing::AllOf(testing::Contains(HasSubstr("LIMIT RAISED")),
                                                            testing::Contains(HasSubstr("STALE_TAG CLEARED"))));
  EXPECT_THAT(whole.baseline().warnings(), testing::Contains(HasSubstr("priority names 'FT-2O1'")));
  std::vector<std::size_t> stops;
  for (std::size_t row = 19'000; row < 33'000; row += 181) stops.push_back(row);
  EXPECT_EQ(as_json(run_with_restarts(*kernels, history.rows, stops, settings)), as_json(whole.events()));
}

}  // namespace
}  // namespace millwatch::test
