#include <gmock/gmock.h>

#include <csignal>

#include "tests/support/feeding.hpp"
#include "tests/support/kills.hpp"
#include "tests/support/pictures.hpp"
#include "tests/support/program.hpp"

namespace millwatch::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;

fs::path export_batch(const TempDir& folder) {
  fs::path frames = folder.path() / "frames";
  EXPECT_EQ(millwatch({"demo", "--only", "crystalliser", "--frames", "300", "--write", frames}).status, 0);
  return frames;
}

using LiveCamera = DeviceTest;

TEST_P(LiveCamera, KillsLoseAndRepeatNothing) {
  const TempDir folder;
  const fs::path frames = export_batch(folder);
  // With the first, there is a checkpoint every few frames. With the second, replays are long.
  for (const char* checkpoints : {"journal_limit: 1MiB", "checkpoint_every: 1d"}) {
    LiveDaemon daemon(
        fmt::format(
            "device: {}\nstreams:\n  probe: {{kind: images, hop: 5s, baseline: 2m, queue: 2MiB, particles: outlines, "
            "silent_after: 0s, limits: {{d50: above 40}}, {}}}\n",
            GetParam(), checkpoints),
        LiveDaemon::kFiles);
    Process sender({"millwatch", "send", "probe", frames, "--to", daemon.ingest(), "--speed", "100"});
    ASSERT_NO_FATAL_FAILURE(kill_during_feed(daemon, sender, {10, 55, 100, 145, 190, 235}));
    EXPECT_EQ(sender.out(), "Sent 300 frames to probe.\n");
    const Finished unbroken = millwatch({"analyze", "--config", daemon.config(), frames, "--json"});
    const std::vector<v1::Event> events = daemon.events();
    EXPECT_EQ(alarms_in(events).size(), 3);
    EXPECT_TRUE(as_json(events) == as_json(parse_events(unbroken.out))) << unbroken.err;
    EXPECT_EQ(daemon.metric("rows_received_total"), 300);
    EXPECT_GT(daemon.metric("trend{stream=\"probe\",name=\"d50\""), 40);
  }
}

ON_EACH_DEVICE(LiveCamera);

TEST(Camera, LearnsFromAFolderAtTheStartOrOnCommand) {
  const TempDir folder;
  const fs::path frames = export_batch(folder);
  for (const auto& [part, first] : {std::pair("early", 1), std::pair("late", 241)}) {
    create_directory(folder.path() / part);
    for (int i = first; i < first + 60; ++i) copy(frames / fmt::format("frame-{:04}.png", i), folder.path() / part);
  }
  LiveDaemon daemon(
      fmt::format("device: cpu\nstreams:\n  probe: {{kind: images, hop: 2s, fouling_frames: 0, baseline_file: {}}}\n",
                  (folder.path() / "early").string()));
  EXPECT_THAT(millwatch({"check", daemon.config()}).out,
              AllOf(HasSubstr("probe: method refined"), HasSubstr("Learned from 60 frames")));
  ASSERT_EQ(daemon.send("probe", folder.path() / "late").status, 0);
  EXPECT_TRUE(daemon.alarms().at("probe/distribution").active());

  EXPECT_THAT(daemon.ask({"baseline", "relearn", "--file", folder.path() / "late"}).out,
              HasSubstr("A new model is in use"));
  ASSERT_EQ(daemon.send("probe", folder.path() / "late").status, 0);
  EXPECT_FALSE(daemon.alarms().at("probe/distribution").active());
  EXPECT_EQ(daemon.metric("rows_processed_total"), 120);
  EXPECT_THAT(daemon.ask({"baseline", "show"}).out,
              AllOf(HasSubstr("probe: monitoring"), HasSubstr("rollback would undo")));
  EXPECT_THAT(daemon.ask({"watch", "--since", "0", "--once"}).out, testing::Not(HasSubstr("frame-0250")));
  EXPECT_THAT(daemon.ask({"watch", "--since", "0", "--once", "--trends"}).out, HasSubstr("frame frame-0250.png: "));
}

TEST(Camera, SizesAgeInTheMetricsWhileTheLampIsOff) {
  LiveDaemon daemon("device: cpu\nstreams:\n  probe: {kind: images, hop: 2s, min_particles: 1}\n");
  Sender sender(daemon.ingest(), "probe");
  for (int i = 0; i < 10; ++i) {
    const Picture picture = i < 4 ? discs(99, 99, {{30.0 + 9 * i, 50, 30}}) : paint(99, 99, [](int, int) { return 0; });
    sender.send(picture.header(), picture.pixels);
  }
  sender.finish();
  EXPECT_EQ(daemon.metric("trend_age_seconds{stream=\"probe\",name=\"d50\""), 6);
  EXPECT_EQ(daemon.metric("trend_age_seconds{stream=\"probe\",name=\"brightness\""), 0);
}

TEST(Camera, AnalyzePoolsAsTheStreamDoesAndSuspectsTheRim) {
  const TempDir folder;
  for (int i = 0; i < 10; ++i)
    files::write_png(discs(100, 100, {{50, 50, 80}}, i), folder.path() / fmt::format("{}.png", i));
  EXPECT_THAT(millwatch({"analyze", "images", folder.path()}).out,
              AllOf(HasSubstr("3 particles in 10 frames"), HasSubstr("10 particles span over a third")));
  EXPECT_THAT(millwatch({"analyze", "images", folder.path(), "--set", "dark_level=200"}).out,
              HasSubstr("No frame is usable"));
}

TEST(Camera, FramesDoNotPushOutWhatOperatorsHaveDone) {
  LiveDaemon daemon("device: cpu\nstreams:\n  probe: {kind: images, history_limit: 4KiB, journal_limit: 1KiB}\n");
  ASSERT_EQ(daemon.ask({"baseline", "relearn", "--why", "new lens"}).status, 0);
  Sender sender(daemon.ingest(), "probe");
  for (int i = 0; i < 200; ++i) sender.send(discs(40, 40, {}, i).header(), discs(40, 40, {}, i).pixels);
  sender.finish();
  EXPECT_LT(std::ranges::count_if(daemon.events(), &v1::Event::has_frame), 100);
  EXPECT_THAT(daemon.ask({"alarms", "history"}).out, HasSubstr("new lens"));
}

TEST(Camera, AnalyzeWritesOutlinesAndATableAndNamesWhatItCouldNotRead) {
  const TempDir folder;
  const fs::path frames = folder.path() / "frames";
  create_directory(frames);
  files::write_png(discs(200, 100, {{50, 50, 40}, {140, 40, 30}}), frames / "=1+\"1\",.png");
  folder.write("frames/b.png", "\x89PNG\r\n");
  files::write_png(discs(90, 80, {{45, 40, 50}}), frames / "c.png");
  const fs::path outlines = folder.path() / "outlines";
  const fs::path table = folder.path() / "particles.csv";
  const Finished run = millwatch(
      {"analyze", "images", frames, "--set", "pixel_size=0.5mm", "--outlines", outlines, "--particles", table});
  EXPECT_EQ(run.status, 2);
  EXPECT_THAT(run.err, HasSubstr("b.png: this PNG image is cut short"));
  EXPECT_THAT(run.out, AllOf(HasSubstr("3 particles in 2 frames"), HasSubstr("differ in size")));
  EXPECT_THAT(read_file(table),
              AllOf(testing::StartsWith("frame,name,"), HasSubstr("\n1,\"'=1+\"\"1\"\",.png\",GOOD,2,"),
                    testing::ContainsRegex("\n2,\"c.png\",GOOD,1,45.0.,40.0.,mm,490.25,24.98")));

  const Picture drawn = read_picture(outlines / "000002-c.png");
  int painted = 0;
  for (int i = 0; i < 90 * 80; ++i) {
    if (drawn.pixels[3 * i] == drawn.pixels[3 * i + 2]) continue;
    ++painted;
    EXPECT_NEAR(std::hypot(i % 90 - 45, i / 90 - 40), 24.5, 1);
  }
  EXPECT_GT(painted, 130);
  EXPECT_THAT(millwatch({"analyze", "images", frames, "--outlines", frames / "out"}).err,
              HasSubstr("name a folder outside"));
  EXPECT_THAT(millwatch({"analyze", "images", "--particles", frames / "c.png", frames}).err,
              HasSubstr("would overwrite"));
  EXPECT_THAT(millwatch({"analyze", "images", frames, "--set", "roi=[0,0,100,100]"}).err,
              HasSubstr("c.png: the frame has 90 x 80"));
}

TEST(Camera, AnalyzeChoosesItsSettingsFromTheNumberOfFrames) {
  const TempDir folder;
  const Finished run = millwatch({"analyze", "images", export_batch(folder)});
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, AllOf(HasSubstr("window 10s, hop 2s, baseline 100s"), HasSubstr("2 alarms in 150 windows"),
                             HasSubstr("DISTRIBUTION_CHANGE"), HasSubstr("FOULING")));
}

}  // namespace
}  // namespace millwatch::test
