#include <fmt/core.h>
#include <gmock/gmock.h>

#include <csignal>

#include "daemon/feeds/sender.hpp"
#include "daemon/files/acoustic/audio_file.hpp"
#include "tests/support/kills.hpp"
#include "tests/support/program.hpp"
#include "tests/support/waves.hpp"

namespace millwatch::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using demo::Vessel;
using testing::AllOf;
using testing::HasSubstr;

std::string vessel_yaml(const TempDir& folder, const std::string& device, const std::string& more) {
  return fmt::format(
      "device: {}\nstreams:\n  vessel: {{kind: acoustic, sensors: {}, speed: 5000, geometry: cylinder, radius: 500mm, "
      "{}}}\n",
      device, folder.write("sensors.csv", Vessel::table()).string(), more);
}

/// 120 events, one straight after the other.
fs::path record_a_test(const TempDir& folder, const std::string& name = "test.wav") {
  Vessel vessel({.rubbing = 0, .crack_from = -24h, .samples = 8192});
  Sound sound = record_of(vessel, vessel.next());
  for (int i = 1; i < 120; ++i) sound.append(record_of(vessel, vessel.next()));
  files::write_wav(folder.path() / name, sound.samples, sound.channels, Vessel::kRate);
  return folder.path() / name;
}

using LiveVessel = DeviceTest;

TEST_P(LiveVessel, KillsLoseAndRepeatNothing) {
  const TempDir folder;
  const fs::path file = record_a_test(folder);
  // With the first two, there is a checkpoint every few messages. With the last, replays are long.
  for (const auto& [settings, speed, rows] :
       {std::tuple("hop: 20ms, high_pass: 30kHz, journal_limit: 1MiB", "0.1", 120 * 8192),
        std::tuple("records: true, split: 8192, journal_limit: 1MiB", "25", 120),
        std::tuple("hop: 20ms", "0.1", 120 * 8192)}) {
    LiveDaemon daemon(
        vessel_yaml(folder, GetParam(), fmt::format("list_hits: true, queue: 1MiB, silent_after: 0s, {}", settings)),
        LiveDaemon::kFiles);
    Process sender({"millwatch", "send", "vessel", file, "--to", daemon.ingest(), "--speed", speed});
    const int part = rows / 8;
    ASSERT_NO_FATAL_FAILURE(kill_during_feed(daemon, sender, {part, 2 * part, 3 * part, 4 * part, 5 * part, 6 * part}));
    const Finished unbroken = millwatch({"analyze", "--config", daemon.config(), file, "--json"});
    const std::vector<v1::Event> events = daemon.events();
    EXPECT_EQ(bursts_in(events).size(), 120);
    EXPECT_EQ(raised(events, v1::Alarm::GROWING_CLUSTER).size(), 1);
    const std::vector<std::string> found = as_json(events);
    const std::vector<std::string> expected = as_json(parse_events(unbroken.out));
    for (std::size_t i = 0; i < std::min(found.size(), expected.size()); ++i)
      ASSERT_EQ(found[i], expected[i]) << settings;
    EXPECT_EQ(found.size(), expected.size()) << settings << unbroken.err;
    EXPECT_EQ(daemon.metric("rows_received_total"), rows);
  }
}

ON_EACH_DEVICE(LiveVessel);

TEST(Acoustic, AJudgementAfterAPauseOutlastsAKill) {
  const TempDir folder;
  LiveDaemon daemon(vessel_yaml(folder, "cpu", "records: true, hop: 1h"), LiveDaemon::kFiles);
  Sender sender(daemon.ingest(), "vessel");
  Vessel vessel({});
  for (int i = 0; i < 12; ++i) {
    const Sound sound = record_of(vessel, {Vessel::Kind::kCrack, vessel.crack()});
    sender.send(sound.header(), sound.frame());
  }
  sender.drain();
  ASSERT_TRUE(eventually([&] { return daemon.alarms().contains("vessel/cluster/1"); }));
  const std::vector<std::string> before = as_json(daemon.events());
  daemon.stop(SIGKILL);
  daemon.start();
  sender.finish();
  EXPECT_EQ(as_json(daemon.events()), before);
  EXPECT_NEAR(daemon.alarms().at("vessel/cluster/1").y(), vessel.crack().y, 0.005);
  EXPECT_THAT(daemon.ask({"baseline", "show"}).out, HasSubstr("needs no baseline"));
  EXPECT_THAT(daemon.ask({"baseline", "relearn"}).err, HasSubstr("learns no baseline"));
}

TEST(Acoustic, AnalyzeAndWatchWriteTheSameTables) {
  const TempDir folder;
  const fs::path file = record_a_test(folder, "=1+1.wav");
  LiveDaemon daemon(vessel_yaml(folder, "cpu", "hop: 100ms, list_hits: true, list_members: true"));
  const auto writing = [&](std::vector<std::string> words, const std::string& prefix) {
    for (const std::string table : {"hits", "bursts", "clusters"})
      words.insert(words.end(), {"--" + table, folder.path() / (prefix + table)});
    return words;
  };
  const Finished run = millwatch(writing({"analyze", "--config", daemon.config(), file}, "a"));
  EXPECT_THAT(run.out, AllOf(HasSubstr("8 sensors on a cylinder"), HasSubstr("120 events, of which 120 passed"),
                             HasSubstr("GROWING_CLUSTER")))
      << run.err;
  EXPECT_EQ(daemon.send("vessel", file).out, "Sent 983040 samples of each channel to vessel.\n");
  EXPECT_THAT(daemon.ask(writing({"watch", "--since", "0", "--once", "--trends"}, "w")).out,
              AllOf(HasSubstr("hit on channel"), HasSubstr("event 7 in =1+1.wav"), HasSubstr("cluster-1 at")));
  for (const std::string table : {"hits", "bursts", "clusters"})
    EXPECT_TRUE(read_file(folder.path() / ("a" + table)) == read_file(folder.path() / ("w" + table)));

  const std::vector<CsvRow> events = read_csv(folder.path() / "abursts");
  const CsvRow cluster = read_csv(folder.path() / "aclusters").back();
  ASSERT_EQ(events.size(), 120);
  EXPECT_EQ(events[0].at("name"), "'=1+1.wav");
  EXPECT_EQ(
      std::ranges::count_if(events, [&](const CsvRow& row) { return row.at("cluster") == cluster.at("cluster"); }),
      cluster("recent"));
  EXPECT_NEAR(cluster("y_m"), Vessel({}).crack().y, 0.002);
  EXPECT_GE(read_csv(folder.path() / "ahits").size(), 8 * 120);
  for (const fs::path& input : {file, folder.path() / "sensors.csv"}) {
    EXPECT_EQ(millwatch({"analyze", "--config", daemon.config(), file, "--bursts", input}).status, 2);
    EXPECT_GT(file_size(input), 100);
  }
}

TEST(Acoustic, AFileThatDoesNotMatchTheTableIsRefused) {
  const TempDir folder;
  const Sound sound = crackle(3, 5000, 1);
  files::write_wav(folder.path() / "three.wav", sound.samples, 3, Vessel::kRate);
  LiveDaemon daemon(vessel_yaml(folder, "cpu", "records: true"));
  for (const Finished& run : {millwatch({"analyze", "--config", daemon.config(), folder.path() / "three.wav"}),
                              daemon.send("vessel", folder.path() / "three.wav")}) {
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.err, HasSubstr("there are 3 channels, but the sensor table has 1, 2, 3, 4, 5, 6, 7, 8"));
  }
  EXPECT_EQ(millwatch({"send", "vessel", folder.path(), "--to", daemon.ingest(), "--set", "channels=[2, 3, 7]"}).out,
            "Sent 1 record to vessel.\n");
}

TEST(Acoustic, ARefusedFileCostsOnlyItself) {
  const TempDir folder;
  Vessel vessel({});
  for (int i = 1; i <= 13; ++i) {
    const Sound sound = record_of(vessel, {Vessel::Kind::kCrack, vessel.crack()});
    files::write_wav(folder.path() / fmt::format("{}.wav", i), sound.samples, i == 4 ? 4 : 8, Vessel::kRate);
  }
  const fs::path config = folder.write("plant.yaml", vessel_yaml(folder, "cpu", "records: true"));
  const Finished run = millwatch({"analyze", "--config", config, folder.path()});
  EXPECT_EQ(run.status, 2);
  EXPECT_THAT(run.err, HasSubstr("4.wav: there are 4 channels"));
  EXPECT_THAT(run.out, AllOf(HasSubstr("taken as 1s apart"), HasSubstr("12 could be located"),
                             HasSubstr("The noise is 18 dB"), HasSubstr("GROWING_CLUSTER")));
}

TEST(Acoustic, TheDemoFindsItsCrack) {
  const Finished run = millwatch({"demo", "--only", "vessel", "--speed", "1e9"});
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, testing::ContainsRegex("a crack starts to grow.*GROWING_CLUSTER.*\\|.*#.*\\|"));
}

}  // namespace
}  // namespace millwatch::test
