#include "tests/support/meters.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/support/kills.hpp"
#include "tests/support/waves.hpp"

namespace millwatch::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

fs::path export_campus(const TempDir& folder) {
  EXPECT_EQ(millwatch({"demo", "--only", "campus", "--write", folder.path() / "campus.csv"}).status, 0);
  return folder.path() / "campus.csv";
}

std::string campus_yaml(const std::string& device, const std::string& more = "") {
  return fmt::format("device: {}\nstreams:\n  campus: {{kind: meters, temperature: temp_c, {}}}\n", device, more);
}

using LiveCampus = DeviceTest;

TEST_P(LiveCampus, KillsLoseAndRepeatNothing) {
  const TempDir folder;
  const fs::path file = export_campus(folder);
  // With the first, there is a checkpoint every few messages. With the second, replays are long.
  for (const char* settings : {"journal_limit: 40KiB, queue: 100KiB", "queue: 100KiB"}) {
    LiveDaemon daemon(campus_yaml(GetParam(), settings), LiveDaemon::kFiles);
    Process sender({"millwatch", "send", "campus", file, "--to", daemon.ingest(), "--speed", "3000000"});
    ASSERT_NO_FATAL_FAILURE(kill_during_feed(daemon, sender, {400, 1000, 1700, 2450, 2950, 3450}));
    const Finished unbroken =
        millwatch({"analyze", "--config", daemon.config(), file, "--json", "--export", folder.path() / "a"});
    std::vector<v1::Event> expected = parse_events(unbroken.out);
    EXPECT_EQ(std::erase_if(expected, [](const v1::Event& event) { return event.has_meter(); }), 40) << unbroken.err;
    EXPECT_GE(alarms_in(expected).size(), 15);
    EXPECT_TRUE(as_json(daemon.events()) == as_json(expected)) << settings;

    EXPECT_EQ(daemon.ask({"meters", "export", folder.path() / "live"}).status, 0);
    for (const auto& table : fs::directory_iterator(folder.path() / "a"))
      EXPECT_TRUE(read_file(table) == read_file(folder.path() / "live" / table.path().filename())) << table;
  }
}

ON_EACH_DEVICE(LiveCampus);

TEST(Meters, SettingsThatChangeAfterACrashDoNotReachBackIntoTheJournal) {
  const TempDir folder;
  LiveDaemon daemon(campus_yaml("cpu"), LiveDaemon::kFiles);
  // Too little work to bring a checkpoint.
  std::string table = "time,temp_c,Chemistry,Library\n";
  for (int hour = 0; hour < 24; ++hour) table += fmt::format("2025-01-06 {0:02}:00,5,1{0},2{0}\n", hour);
  ASSERT_EQ(daemon.send("campus", folder.write("day.csv", table)).status, 0);
  ASSERT_GT(daemon.metric("journal_bytes"), 24 * 3 * 4);
  daemon.stop(SIGKILL);
  daemon.rewrite(campus_yaml("cpu", "exclude: [Chemistry]"));
  daemon.start();
  daemon.rewrite(campus_yaml("cpu"));
  ASSERT_EQ(daemon.ask({"reload"}).status, 0);
  EXPECT_THAT(daemon.ask({"meters", "show", "Chemistry"}).out, HasSubstr("24 valid hours"));
}

TEST(Meters, ADaemonAnswersForOneMeterAndGivesPrometheusOnlyTotals) {
  const TempDir folder;
  LiveDaemon daemon(campus_yaml("cpu") + "  mill: {kind: sensors}\n");
  EXPECT_EQ(daemon.ask({"meters", "list"}).out, "No reading has come yet.\n");
  EXPECT_THAT(daemon.send("campus", export_campus(folder)).out, HasSubstr("40 meters"));
  EXPECT_THAT(daemon.ask({"meters", "list"}).out,
              ContainsRegex("first 10 of 40 meters.*\n  (Chemistry|Engineering) .*\n  (Chemistry|Engineering) "));
  EXPECT_THAT(daemon.ask({"meters", "show", "Chemistry"}).out,
              AllOf(HasSubstr("4368 valid hours"), HasSubstr("Excess use"), HasSubstr("Base load"),
                    HasSubstr("Nearest by cosine")));
  EXPECT_THAT(daemon.ask({"meters", "show", "Library", "--json"}).out, HasSubstr(R"("parx_temp":[{"hour":0,)"));
  const Finished typo = daemon.ask({"meters", "show", "chemistri"});
  EXPECT_EQ(typo.status, 2);
  EXPECT_THAT(typo.err, HasSubstr("the nearest is 'Chemistry'"));
  EXPECT_THAT(daemon.ask({"meters", "list", "--stream", "mill"}).err, HasSubstr("mill is no stream of meters"));

  EXPECT_EQ(daemon.metric(R"(trend{stream="campus",name="meters")"), 40);
  EXPECT_FALSE(trend(daemon.events(), "dissimilarity").empty());
  EXPECT_THAT(daemon.get("/metrics").second, Not(HasSubstr("Library")));
  EXPECT_THAT(daemon.ask({"alarms", "ack", "campus/incident-silent-2025-05-28T23"}).out,
              HasSubstr("campus/silent/Block-12"));
}

TEST(Meters, AnalyzeEndsWithTheRankingAndSaysWhatItAssumed) {
  const TempDir folder;
  const fs::path file = export_campus(folder);
  const Finished run = millwatch({"analyze", "meters", file, "--export", folder.path() / "out"});
  EXPECT_THAT(run.out,
              AllOf(HasSubstr("kWh"), ContainsRegex("start[ \n]+stamps"), HasSubstr("temperature temp_c"),
                    HasSubstr("SILENT of 12 meters together"), ContainsRegex("by excess use.*Chemistry[^:]*$")))
      << run.err;
  const std::vector<CsvRow> ranking = read_csv(folder.path() / "out/ranking.csv");
  EXPECT_GT(ranking.at(1)("excess_kwh"), 0);
  EXPECT_EQ(ranking.at(2)("excess_kwh"), 0);

  EXPECT_THAT(millwatch({"analyze", "meters", file, "--set", "temperature=outside"}).err,
              HasSubstr("in none of the files"));
  EXPECT_THAT(millwatch({"analyze", "meters", file, "--hours", file}).err, HasSubstr("among the files that are read"));
  for (const char* flag : {"--hours", "--days"})
    EXPECT_THAT(millwatch({"analyze", "meters", file, flag, "30"}).err, HasSubstr("takes a file to write"));
  EXPECT_THAT(millwatch({"analyze", "sensors", file, "--export", "out"}).err, HasSubstr("are for meters"));
  EXPECT_GT(file_size(file), 100'000);
}

TEST(Meters, ReadingsThatWaitAreShownWithWhatWouldTakeThem) {
  const TempDir folder;
  std::string text = "meter,time,kWh\n";
  for (int hour = 0; hour < 24 * 5; ++hour) {
    for (const auto& [meter, month] : {std::pair("a", 1), {"b", 1}, {"c", 1}, {"new", 9}})
      text += fmt::format("{},2025-{:02}-{:02} {:02}:00,{}\n", meter, month, 1 + hour / 24, hour % 24, 1 + hour % 7);
  }
  const fs::path file = folder.write("gap.csv", text);
  const auto remark =
      AllOf(HasSubstr("Not taken: 120 rows from long after 2025-01-06"), Not(HasSubstr("No valid hour")));
  EXPECT_THAT(millwatch({"analyze", "meters", file}).out, remark);
  EXPECT_THAT(millwatch({"analyze", "meters", file, "--set", "exclude=[a,b,c]"}).out, Not(HasSubstr("Not taken")));
  LiveDaemon daemon("streams:\n  campus: {kind: meters}\n");
  daemon.send("campus", file);
  EXPECT_THAT(daemon.ask({"meters", "list"}).out, remark);
}

TEST(Meters, NamesStayTextInASpreadsheet) {
  const TempDir folder;
  const fs::path file = folder.write("a.csv", "time,=1+1,@b\n2025-01-01 00:00,1,2\n2025-01-01 01:00,3,1\n");
  ASSERT_EQ(millwatch({"analyze", "meters", file, "--export", folder.path() / "out"}).status, 0);
  EXPECT_THAT(read_file(folder.path() / "out/top10.csv"), HasSubstr(R"("'=1+1",1,"'@b",0.707)"));
}

TEST(Meters, TheDemoFindsTheWaste) {
  const Finished run = millwatch({"demo", "--only", "campus", "--speed", "1e9"});
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out,
              ContainsRegex("fans on at night.*NIGHT_HIGH: Chemistry.*STUCK.*same[ \n]+incident.*most excess use"));
}

}  // namespace
}  // namespace millwatch::test
