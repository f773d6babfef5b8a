#include <gmock/gmock.h>

#include <csignal>

#include "tests/support/feeding.hpp"
#include "tests/support/program.hpp"

namespace millwatch::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using v1::Alarm;

class Operators : public testing::Test {
 protected:
  /// Its output, after checking the exit status.
  static std::string told(const LiveDaemon& daemon, const std::vector<std::string>& arguments, int status = 0) {
    const Finished result = daemon.ask(arguments);
    EXPECT_EQ(result.status, status) << result.err;
    return status == 0 ? result.out : result.out + result.err;
  }

  const History history{{.tags = 12, .fault = demo::Fault::kStep}, 26};
  const std::string tag = history.plant.guilty_tag();
  const std::string id = "mill/drift/" + tag;
  TempDir folder;
};

TEST_F(Operators, HandleAnAlarmAndTheHistorySaysWhoAndWhy) {
  const LiveDaemon daemon(mill("guidance: {abrupt_change: Check the transmitter}, zone: Asia/Tokyo"));
  EXPECT_EQ(told(daemon, {"alarms", "list"}), "There are no alarms.\n");
  feed(daemon.ingest(), history.rows);
  EXPECT_THAT(told(daemon, {"alarms", "list"}),
              AllOf(HasSubstr(id + "  HIGH ABRUPT_CHANGE, unacknowledged"), HasSubstr("To do: Check the transmitter")));
  EXPECT_THAT(told(daemon, {"alarms", "ack", id + "x"}, 2), HasSubstr("the nearest is '" + id));
  EXPECT_THAT(told(daemon, {"alarms", "ack", id, "--as", "anna"}), HasSubstr("is acknowledged"));

  EXPECT_THAT(told(daemon, {"alarms", "shelve", id, "--for", "1h"}, 2), HasSubstr("--why"));
  EXPECT_THAT(told(daemon, {"alarms", "shelve", id, "--for", "soon", "--why", "x"}, 2), HasSubstr("such as 8h"));
  EXPECT_THAT(told(daemon, {"alarms", "shelve", id, "--until", "2020-01-01", "--why", "x"}, 2), HasSubstr("after now"));
  const TimePoint end = std::chrono::floor<std::chrono::hours>(std::chrono::system_clock::now()) + std::chrono::days{2};
  told(daemon,
       {"alarms", "shelve", id, "--until", format_time(end).substr(0, 16), "--why", "spare on order", "--as", "ben"});
  EXPECT_EQ(time_of(daemon.alarms().at(id).shelved_until()), end - std::chrono::hours{9});
  EXPECT_EQ(daemon.metric("alarms_active"), 0);
  EXPECT_EQ(daemon.metric("alarms{stream=\"mill\",state=\"SHELVED\""), 1);

  told(daemon, {"alarms", "shelve", id, "--for", "2s", "--why", "not for long"});
  EXPECT_TRUE(eventually([&] { return daemon.alarms().at(id).state() == Alarm::UNACKNOWLEDGED; }));
  told(daemon, {"alarms", "take-out-of-service", id, "--why", "pulled"});
  EXPECT_THAT(told(daemon, {"alarms", "report"}), ContainsRegex("Standing for .* days: " + id + ", out of service"));
  told(daemon, {"alarms", "return-to-service", id});
  EXPECT_THAT(told(daemon, {"alarms", "history", id}),
              AllOf(HasSubstr("ack by anna"), HasSubstr("shelve by ben: spare on order"), HasSubstr("its time is up"),
                    HasSubstr("return to service by")));
}

TEST_F(Operators, ADeadFeedIsOneIncidentAcrossItsStreams) {
  const LiveDaemon daemon(mill("silent_after: 0s") +
                          "  a: {kind: sensors, silent_after: 300ms}\n"
                          "  b: {kind: sensors, silent_after: 300ms}\n");
  ASSERT_TRUE(eventually([&] { return daemon.alarms().size() == 2; }));
  EXPECT_THAT(told(daemon, {"alarms", "list"}), HasSubstr("feed: one incident of 2 alarms"));
  EXPECT_THAT(told(daemon, {"alarms", "ack", "feed"}),
              AllOf(HasSubstr("a/silent is ack"), HasSubstr("b/silent is ack")));
}

TEST_F(Operators, TryAStreamInShadowMarkItsAlarmsAndThenLetItSound) {
  const LiveDaemon daemon(mill("shadow: true"));
  feed(daemon.ingest(), history.rows);
  EXPECT_THAT(told(daemon, {"watch", "--once", "--since", "0"}), Not(HasSubstr("raised")));
  EXPECT_THAT(told(daemon, {"watch", "--once", "--shadow"}), HasSubstr("raised (in shadow)"));
  EXPECT_EQ(daemon.metric("alarms_active"), 0);
  EXPECT_THAT(told(daemon, {"alarms", "report"}), ContainsRegex("ABRUPT_CHANGE +1 +0.0851 +0 +0 +1\n"));
  EXPECT_THAT(told(daemon, {"alarms", "mark", id, "false"}, 2), HasSubstr("true or nuisance"));
  told(daemon, {"alarms", "mark", id, "nuisance"});
  told(daemon, {"alarms", "mark", id, "True", "--why", "it was loose"});
  EXPECT_THAT(told(daemon, {"alarms", "report"}), ContainsRegex("ABRUPT_CHANGE +1 +0.0851 +1 +0 +0\n"));
  EXPECT_THAT(told(daemon, {"alarms", "report", "--last", "2d"}), HasSubstr("No alarms."));

  daemon.rewrite(mill());
  EXPECT_THAT(told(daemon, {"reload"}), HasSubstr("mill has a new setting for shadow"));
  EXPECT_TRUE(eventually([&] { return daemon.metric("alarms_active") == 1; }));
  EXPECT_EQ(daemon.alarms().at(id).state(), Alarm::UNACKNOWLEDGED);
}

TEST_F(Operators, AcceptAStateOnlyAfterSeeingWhatThatAbsorbs) {
  const LiveDaemon daemon(mill());
  EXPECT_THAT(told(daemon, {"baseline", "accept", "winter"}, 2), HasSubstr("no model yet"));
  const History plant({.fault = demo::Fault::kNewState}, 24);
  feed(daemon.ingest(), days(plant, 0, 7));
  EXPECT_THAT(told(daemon, {"baseline", "show"}), HasSubstr("50% of the baseline is in"));
  feed(daemon.ingest(), days(plant, 7, 24));
  EXPECT_THAT(told(daemon, {"baseline", "accept", "winter"}, 2),
              AllOf(HasSubstr("This would add"), HasSubstr("--yes")));
  EXPECT_TRUE(daemon.alarms().at("mill/new-state").active());
  told(daemon, {"baseline", "accept", "--stream", "mill", "winter", "--yes", "--as", "anna", "--why", "new recipe"});
  EXPECT_FALSE(daemon.alarms().at("mill/new-state").active());
  EXPECT_THAT(told(daemon, {"baseline", "show"}),
              AllOf(HasSubstr("winter ("), HasSubstr("acceptance of winter by anna")));
  EXPECT_THAT(told(daemon, {"alarms", "history"}), HasSubstr("by anna: new recipe"));
}

TEST_F(Operators, RelearnFromAFile) {
  const LiveDaemon daemon(mill());
  feed(daemon.ingest(), history.rows);
  const auto file = folder.path() / "healthy.csv";
  millwatch({"demo", "--fault", "none", "--tags", "12", "--days", "2", "--write", file});
  EXPECT_THAT(told(daemon, {"baseline", "relearn", "--file", file}, 2), HasSubstr("too short"));
  EXPECT_TRUE(daemon.alarms().at(id).active());
  std::filesystem::remove(file);
  millwatch({"demo", "--fault", "none", "--tags", "12", "--days", "20", "--write", file});
  EXPECT_THAT(told(daemon, {"baseline", "relearn", "--file", file}), HasSubstr("A new model is in use"));
  EXPECT_THAT(told(daemon, {"baseline", "show", "--json"}), HasSubstr("\"end\":\"2025-03-21T00:00:00Z\""));
}

TEST_F(Operators, AreToldWhatWouldWork) {
  const LiveDaemon daemon("device: cpu\nstreams: {kiln: {kind: sensors}, hall: {kind: meters}, mill: {kind: sensors}}");
  EXPECT_THAT(told(daemon, {"baseline", "rollback"}, 2), HasSubstr("with --stream; there are kiln and mill"));
  EXPECT_THAT(told(daemon, {"baseline", "rezero", "mill", "FT-201"}, 2),
              AllOf(HasSubstr("does not take 'FT-201'"), HasSubstr("--stream")));
  EXPECT_THAT(told(daemon, {"alarms", "acknowledge"}, 2), AllOf(HasSubstr("'acknowledge'"), HasSubstr("ack, shelve")));
  EXPECT_THAT(told(daemon, {"baseline", "show", "--stream", "mill"}),
              AllOf(HasSubstr("mill: learning"), testing::Not(HasSubstr("kiln"))));
}

TEST_F(Operators, AFlagBeatsTheEnvironment) {
  const LiveDaemon meant(mill());
  const LiveDaemon other("device: cpu\nstreams: {other: {kind: sensors}}");
  setenv("MILLWATCH_CONTROL", other.control().c_str(), 1);
  EXPECT_THAT(told(meant, {"baseline", "show"}), HasSubstr("mill: learning"));
  EXPECT_THAT(millwatch({"baseline", "show"}).out, HasSubstr("other: learning"));
  unsetenv("MILLWATCH_CONTROL");
}

using Reload = Operators;

TEST_F(Reload, AStreamThatComesBackHasWhatItsFolderHoldsByThen) {
  LiveDaemon daemon(mill(), LiveDaemon::kFiles);
  const auto put_away_and_back = [&](const std::function<void()>& meanwhile) {
    daemon.rewrite("device: cpu\nstreams: {other: {kind: sensors}}");
    told(daemon, {"reload"});
    EXPECT_TRUE(daemon.alarms().empty());
    meanwhile();
    daemon.rewrite(mill());
    told(daemon, {"reload"});
  };
  feed(daemon.ingest(), history.rows);
  put_away_and_back([] {});
  EXPECT_TRUE(eventually([&] { return daemon.alarms().contains(id); }));
  put_away_and_back([&] { std::filesystem::remove_all(daemon.state_dir() / "streams/mill"); });
  feed(daemon.ingest(), row(0));
  daemon.stop(SIGKILL);
  daemon.start();
  EXPECT_EQ(daemon.metric("rows_received_total"), 1);
}

TEST_F(Reload, AStreamThatIsRemovedWhileTheDaemonIsDownHasItsAlarmsEnded) {
  LiveDaemon daemon(mill(), LiveDaemon::kFiles);
  feed(daemon.ingest(), history.rows);
  daemon.stop(SIGKILL);
  daemon.rewrite("device: cpu\nstreams: {other: {kind: sensors}}");
  daemon.start();
  EXPECT_THAT(alarm_outline(daemon.events()).back(), HasSubstr(id + " ABRUPT_CHANGE CLEARED"));
}

TEST_F(Reload, WarnsOfNamesThatMatchNothing) {
  const LiveDaemon daemon(mill());
  feed(daemon.ingest(), days(history, 0, 15));
  daemon.rewrite(mill("priority: {FT-2O1: high}, limits: {drift_score/stat-2: above 1}"));
  const auto both = AllOf(HasSubstr("'FT-2O1'"), HasSubstr("'drift_score/stat-2'"));
  EXPECT_THAT(told(daemon, {"reload"}), both);
  EXPECT_THAT(told(daemon, {"baseline", "show"}), both);
}

TEST_F(Reload, KeepsEachStreamsStateAndTakesOnNewOnes) {
  LiveDaemon daemon(mill() + "  old: {kind: sensors, silent_after: 100ms}\n");
  Sender sender(daemon.ingest(), "mill");
  send_rows(sender, days(history, 0, 17));
  ASSERT_TRUE(eventually([&] { return daemon.alarms().contains("old/silent"); }));
  daemon.rewrite(mill("queue: 1MiB, lateness: 1h, window: 24h") + "  new: {kind: sensors}\n");
  daemon.process().signal(SIGHUP);
  send_rows(sender, days(history, 17, 99));
  sender.finish();
  ASSERT_TRUE(eventually([&] { return daemon.process().err().find("Reloaded") != std::string::npos; }));

  std::vector<v1::Event> events = daemon.events();
  EXPECT_THAT(alarm_outline(events), testing::Contains(HasSubstr("old/silent STREAM_SILENT CLEARED")));
  std::erase_if(events, [](const v1::Event& event) { return event.stream() != "mill"; });
  EXPECT_EQ(as_json(events), unbroken_run(history.rows));
  feed(daemon.ingest(), row(0), "new");
  EXPECT_THROW(feed(daemon.ingest(), row(0), "old"), InputError);
}

TEST_F(Reload, ABadFileChangesNothing) {
  const LiveDaemon daemon(mill());
  const std::string good = mill("priority: low");
  const std::map<std::string, std::string> bad{
      {good + "  b: {kind: sensors, windwo: 1d}", "plant.yaml:4: there is no setting 'windwo'"},
      {good + "  b: {kind: sensors, baseline_file: none.csv}", "none.csv"},
      {good + "  b: {kind: sensors, pull: 'tcp://127.0.0.1:*'}", "use tcp://HOST:PORT"},
      {good + "  b: {kind: sensors, subscribe: 'ipc://'}", "use tcp://HOST:PORT"},
      {good + "  b: {kind: sensors, server_key: a.pub}", "needs subscribe or pull"},
      {good + "max_message: 1MiB", "only with a restart"},
      {good + "access: {feed: [a.pub]}", "needs access.key"},
      {"streams: [", "not valid YAML"}};
  for (const auto& [yaml, words] : bad) {
    daemon.rewrite(yaml);
    EXPECT_THAT(told(daemon, {"reload"}, 2), AllOf(HasSubstr("nothing has changed"), HasSubstr(words)));
  }
  EXPECT_EQ(daemon.metric("reload_refused"), 1);
  feed(daemon.ingest(), history.rows);
  EXPECT_EQ(daemon.alarms().at(id).priority(), Alarm::HIGH);

  daemon.rewrite(good);
  told(daemon, {"reload"});
  EXPECT_EQ(daemon.metric("reload_refused"), 0);
  EXPECT_EQ(daemon.alarms().at(id).priority(), Alarm::LOW);
}

TEST_F(Reload, ASettingThatWouldDiscardAModelSaysSoFirst) {
  LiveDaemon daemon(mill("window: 2d"), LiveDaemon::kFiles);
  daemon.rewrite(mill());
  told(daemon, {"reload"});
  feed(daemon.ingest(), history.rows);
  daemon.rewrite(mill("window: 12h"));
  EXPECT_THAT(told(daemon, {"reload"}, 2), AllOf(HasSubstr("would discard"), HasSubstr("reload --discard mill")));
  EXPECT_EQ(daemon.metric("baseline_progress_ratio"), 1);

  daemon.stop(SIGTERM);
  const Finished start = millwatch({"run", daemon.config()});
  EXPECT_EQ(start.status, 2);
  EXPECT_THAT(start.err, HasSubstr("--discard mill"));
  daemon.start({"--discard", "mill"});
  EXPECT_EQ(daemon.metric("baseline_progress_ratio"), 0);
  EXPECT_FALSE(daemon.alarms().at(id).active());

  feed(daemon.ingest(), history.rows);
  daemon.rewrite(mill());
  told(daemon, {"reload", "--discard", "mill", "--as", "anna"});
  EXPECT_EQ(daemon.metric("baseline_progress_ratio"), 0);
  EXPECT_THAT(told(daemon, {"alarms", "history"}), ContainsRegex("DISCARD .*by anna"));
}

}  // namespace
}  // namespace millwatch::test
