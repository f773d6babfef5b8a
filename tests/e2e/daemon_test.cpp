#include <fmt/core.h>
#include <gmock/gmock.h>

#include <csignal>
#include <thread>

#include "daemon/feeds/sockets.hpp"
#include "daemon/publish/control_client.hpp"
#include "tests/support/program.hpp"
#include "tests/support/rig.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

const std::string kMill = "device: cpu\nstreams:\n  mill: {kind: sensors}\n";

class LiveRun : public testing::Test {
 protected:
  LiveRun() { millwatch({"demo", "--fault", "step", "--tags", "12", "--days", "20", "--write", file}); }

  /// On sockets that a later daemon can have again.
  std::string fixed_sockets() const {
    return fmt::format(
        "listen: {{ingest: 'ipc://{0}/i', events: 'ipc://{0}/e', control: 'ipc://{0}/c', "
        "http: '127.0.0.1:0'}}\n",
        folder.path().string());
  }

  TempDir folder;
  std::filesystem::path file = folder.path() / "export.csv";
};

TEST_F(LiveRun, AConsoleGetsEveryEventOnceWheneverItJoins) {
  const LiveDaemon daemon(kMill);
  Process early({"millwatch", "watch", "--from", daemon.control(), "--json"});
  ASSERT_TRUE(eventually([&] { return !early.err().empty(); }));
  ASSERT_EQ(daemon.send("mill", file).status, 0);

  const std::string expected = millwatch({"analyze", "--config", daemon.config(), file, "--json"}).out;
  EXPECT_EQ(as_json(daemon.events()), as_json(parse_events(expected)));
  EXPECT_TRUE(eventually([&] { return early.out() == expected; }));
  early.signal(SIGINT);
  EXPECT_EQ(early.wait(), 0);

  EXPECT_THAT(millwatch({"watch", "--from", daemon.control(), "--once"}).out, HasSubstr("ABRUPT_CHANGE raised"));
  const auto rest = parse_events(
      millwatch({"watch", "--from", daemon.control(), "--once", "--json", "--since", "result/mill=1,trend/mill=10"})
          .out);
  ASSERT_FALSE(rest.empty());
  EXPECT_EQ(rest[0].sequence(), 11);
}

TEST_F(LiveRun, EventsComeOnTheirTopics) {
  const LiveDaemon daemon(kMill);
  zmq::context_t context;
  zmq::socket_t socket = open_socket(context, zmq::socket_type::sub);
  socket.set(zmq::sockopt::subscribe, "alarm/mill");
  socket.set(zmq::sockopt::subscribe, "heartbeat");
  connect(socket, daemon.events_endpoint());
  ASSERT_TRUE(wait_readable(socket, 60s));
  daemon.send("mill", file);

  v1::Event event;
  v1::Heartbeat heartbeat;
  while (!heartbeat.latest().contains("alarm/mill") && wait_readable(socket, 60s)) {
    const auto frames = receive(socket);
    ASSERT_TRUE(frames[0].to_string() == "heartbeat" ? parse(frames[1], heartbeat) : parse(frames[1], event));
  }
  EXPECT_TRUE(event.alarm().active());
  EXPECT_EQ(heartbeat.latest().at("alarm/mill"), event.sequence());
}

TEST_F(LiveRun, MetricsAreValidAndTellTheStory) {
  const LiveDaemon unheard(kMill);
  const LiveDaemon daemon(kMill + "alertmanager: http://" + unheard.http() + "/nowhere");
  EXPECT_EQ(daemon.get("/readyz").first, 200);
  EXPECT_EQ(daemon.metric("baseline_progress_ratio"), 0);
  daemon.send("mill", file);
  EXPECT_EQ(daemon.metric("baseline_progress_ratio"), 1);
  EXPECT_EQ(daemon.metric("alarms_active{stream=\"mill\",kind=\"ABRUPT_CHANGE\""), 1);
  EXPECT_GT(daemon.metric("trend{stream=\"mill\",name=\"drift_score\""), 1);
  EXPECT_GT(daemon.metric("stage_seconds_total{stream=\"mill\",stage=\"birch\""), 0);
  EXPECT_GT(daemon.metric("lag_seconds"), 0);
  EXPECT_EQ(daemon.metric("queue_bytes"), 0);

  const Finished again = daemon.send("mill", file);
  EXPECT_EQ(again.status, 2);
  EXPECT_THAT(again.err, HasSubstr("from behind the other data"));
  EXPECT_EQ(daemon.metric("rows_dropped_total{stream=\"mill\",reason=\"late\""), daemon.metric("rows_processed_total"));

  const std::string metrics = daemon.get("/metrics").second;
  Process promtool({"promtool", "check", "metrics"}, folder.write("metrics", metrics));
  EXPECT_EQ(promtool.wait(), 0) << promtool.err();
  const std::string manual = read_file(source_dir() / "docs/metrics.md");
  std::istringstream words(metrics);
  for (std::string word; words >> word;) {
    if (word == "TYPE" && words >> word) {
      EXPECT_THAT(manual, HasSubstr("`" + word + "`"));
    }
  }
}

TEST_F(LiveRun, SilenceIsRaisedByTheClock) {
  const LiveDaemon daemon("device: cpu\nstreams:\n  mill: {kind: sensors, silent_after: 300ms}\n");
  EXPECT_TRUE(eventually([&] { return daemon.metric("alarms_active{stream=\"mill\",kind=\"STREAM_SILENT\"") == 1; }));
}

TEST_F(LiveRun, TheClockGoesOnHoweverOftenAStreamIsAsked) {
  const LiveDaemon daemon("device: cpu\nstreams:\n  mill: {kind: sensors, silent_after: 1s}\n");
  std::array<std::jthread, 3> askers;
  for (std::jthread& asker : askers) {
    asker = std::jthread([&](const std::stop_token& stop) {
      v1::ControlRequest request;
      request.mutable_model()->set_stream("mill");
      for (ControlClient client(daemon.control()); !stop.stop_requested();) client.ask(request);
    });
  }
  const auto count_of = [&](const std::string& state) {
    return daemon.metric(fmt::format(R"(alarms{{stream="mill",state="{}")", state));
  };
  ASSERT_TRUE(eventually([&] { return count_of("UNACKNOWLEDGED") == 1; }));
  EXPECT_THAT(daemon.ask({"alarms", "shelve", "mill/silent", "--for", "1s", "--why", "a test"}).out,
              HasSubstr("shelved"));
  EXPECT_TRUE(eventually([&] { return count_of("UNACKNOWLEDGED") == 1; }));
}

TEST_F(LiveRun, ACommandStartsNoThreadForEachCore) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer starts a thread of its own";
#endif
  const Process command({"millwatch", "alarms", "list", "--from", "ipc://" + (folder.path() / "none").string()});
  std::multiset<std::string> threads;
  ASSERT_TRUE(eventually([&] {
    threads.clear();
    for (const auto& task : std::filesystem::directory_iterator(fmt::format("/proc/{}/task", command.pid())))
      threads.insert(read_file(task.path() / "comm"));
    return threads.contains("ZMQbg/IO/0\n") && threads.count("millwatch\n") == 1;
  })) << testing::PrintToString(threads);
}

TEST_F(LiveRun, AConsoleNoticesADeadDaemonAndFollowsOneWithANewStore) {
  const auto config = folder.write("plant.yaml", kMill + fixed_sockets());
  const std::string sockets = "ipc://" + folder.path().string();
  Process first({"millwatch", "run", config});
  Process console({"millwatch", "watch", "--from", sockets + "/c", "--since", "0"});
  millwatch({"send", "mill", file, "--to", sockets + "/i"});
  ASSERT_TRUE(eventually([&] { return console.out().find("raised") != std::string::npos; }));
  const std::string once = console.out();
  first.signal(SIGKILL);
  EXPECT_TRUE(eventually([&] { return console.err().find("stopped answering") != std::string::npos; }));

  const Process second({"millwatch", "run", config});
  millwatch({"send", "mill", file, "--to", sockets + "/i"});
  EXPECT_TRUE(eventually([&] { return console.out() == once + once; })) << console.out();
}

TEST_F(LiveRun, ASecondDaemonCannotShareAPort) {
  const LiveDaemon daemon(kMill);
  std::string sockets = fixed_sockets();
  sockets.replace(sockets.find("127.0.0.1:0"), 11, daemon.http());
  const Finished second = millwatch({"run", folder.write("second.yaml", kMill + sockets)});
  EXPECT_EQ(second.status, 1);
  EXPECT_THAT(second.err, HasSubstr("cannot listen on " + daemon.http()));
}

TEST_F(LiveRun, NorASocketFile) {
  const auto config = folder.write("plant.yaml", kMill + fixed_sockets());
  Process first({"millwatch", "run", config});
  ASSERT_TRUE(eventually([&] { return first.err().find("ready") != std::string::npos; }));
  const Finished second = millwatch({"run", config});
  EXPECT_EQ(second.status, 1);
  EXPECT_THAT(second.err, HasSubstr("stop the program that has it"));
}

TEST_F(LiveRun, ABaselineFileThatIsTooShortStopsTheStart) {
  const auto config = folder.write(
      "plant.yaml",
      "streams:\n  mill:\n    kind: sensors\n    window: 7d\n    baseline_file: export.csv\n" + fixed_sockets());
  for (const char* command : {"check", "run"}) {
    const Finished result = millwatch({command, config});
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, testing::AllOf(HasSubstr("plant.yaml:5: the baseline is too short"), HasSubstr("(28d)")));
  }
}

TEST_F(LiveRun, TheManualsPythonClientFeedsAStream) {
  const std::string manual = read_file(source_dir() / "docs/wire.md");
  const std::size_t start = manual.find("```python\n") + 10;
  const auto script = folder.write("feed.py", manual.substr(start, manual.find("```", start) - start));
  const auto contracts = source_dir() / "proto";
  ASSERT_EQ(Process({"protoc", "-I", contracts, "--python_out", folder.path(), contracts / "millwatch/v1/ingest.proto"})
                .wait(),
            0);

  const LiveDaemon daemon("device: cpu\nstreams:\n  separator: {kind: sensors}\n");
  Process client({"/usr/bin/python3", script, daemon.ingest()});
  EXPECT_EQ(client.wait(), 0) << client.err();
  EXPECT_EQ(daemon.metric("rows_received_total"), 1);
}

}  // namespace
}  // namespace millwatch::test
