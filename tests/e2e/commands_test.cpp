#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>

#include "tests/support/program.hpp"
#include "tests/support/rig.hpp"

namespace millwatch::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Demo : public DeviceTest {};
ON_EACH_DEVICE(Demo);

TEST_P(Demo, CatchesTheDriftAndTheGrowingCrystals) {
  const Finished demo = millwatch({"demo", "--speed", "1e9", "--device", GetParam()});
  EXPECT_EQ(demo.status, 0) << demo.err;
  EXPECT_THAT(demo.err, HasSubstr("device: " + GetParam()));
  EXPECT_THAT(demo.out, AllOf(HasSubstr("GRADUAL_DRIFT raised: " + demo::Plant({}).guilty_tag() + " has crept"),
                              HasSubstr("after the change began")));
  EXPECT_THAT(demo.out.substr(0, demo.out.find("start to grow")), testing::Not(HasSubstr("DISTRIBUTION_CHANGE")));
  EXPECT_THAT(demo.out, AllOf(HasSubstr("DISTRIBUTION_CHANGE: The sizes"), HasSubstr("LIMIT: d50"),
                              HasSubstr("FOULING: A particle")));
}

class Analyze : public testing::Test {
 protected:
  std::filesystem::path export_plant(const std::string& fault, const std::string& days) {
    auto file = folder.path() / (fault + ".csv");
    millwatch({"demo", "--fault", fault, "--days", days, "--write", file});
    return file;
  }

  TempDir folder;
};

TEST_F(Analyze, FindsADriftWithoutAnySetting) {
  const Finished result = millwatch({"analyze", "sensors", export_plant("drift", "30")});
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out, AllOf(HasSubstr("interval 1m, window 1d, hop 6h, baseline 9d"), HasSubstr("1 alarm in"),
                                HasSubstr(demo::Plant({}).guilty_tag() + " has crept")));
}

TEST_F(Analyze, TellsOfARealPlantOnOneScreen) {
  REQUIRE_DATA();
  const Finished result = millwatch({"analyze", "sensors", data_dir() / "process/solar/plant.csv.gz"});
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out, AllOf(HasSubstr("Verdict on the baseline"), HasSubstr("Watched: 4 measurements"),
                                HasSubstr("counter, as it only rises: seconds1"), HasSubstr(" windows, ")));
  EXPECT_LE(std::ranges::count(result.out, '\n'), 40);
}

TEST_F(Analyze, AnExportNamesOnlyAFaultThatIsInIt) {
  const auto says = [&](const std::string& fault, const std::string& days) {
    return millwatch({"demo", "--tags", "8", "--fault", fault, "--days", days, "--write",
                      folder.path() / (fault + days + ".csv")})
        .out;
  };
  EXPECT_THAT(says("none", "20"), HasSubstr("Nothing goes wrong in it."));
  EXPECT_THAT(says("step", "10"), HasSubstr("It ends before the fault"));
  EXPECT_THAT(says("step", "20"), HasSubstr("From 2025-03-19"));
}

TEST_F(Analyze, KeepsAWidePlantWithManyAlarmsToOneScreen) {
  const auto file = folder.path() / "rough.csv";
  millwatch({"demo", "--rough", "--days", "90", "--write", file});
  const std::vector<std::string> command{"analyze", "sensors", file, "--set", "baseline=4d"};
  const Finished brief = millwatch(command);
  EXPECT_THAT(brief.out, AllOf(HasSubstr("Provisional"), HasSubstr("--all shows each"))) << brief.err;
  EXPECT_LE(std::ranges::count(brief.out, '\n'), 55);

  std::vector<std::string> with_all = command;
  with_all.emplace_back("--all");
  const Finished all = millwatch(with_all);
  const demo::Plant plant({.rough = true});
  for (const std::string& tag : plant.names()) EXPECT_THAT(all.out, HasSubstr(tag));
}

TEST_F(Analyze, ScoresFromTheFirstRowWithABaselineFile) {
  const Finished result =
      millwatch({"analyze", "sensors", export_plant("step", "20"), "--baseline", export_plant("none", "14"), "--json"});
  const auto events = parse_events(result.out);
  ASSERT_GT(events.size(), 1) << result.err;
  EXPECT_EQ(format_time(time_of(events[1].time())), "2025-03-01 06:00 UTC");
  EXPECT_EQ(alarms_in(events).size(), 1);
  EXPECT_THAT(result.out, HasSubstr(R"("active":true,"state":"UNACKNOWLEDGED")"));
}

TEST_F(Analyze, GivesTheSameForALongTableSortedByTag) {
  const History history({.tags = 6, .fault = demo::Fault::kStep}, 20);
  const v1::DenseRows& dense = history.rows.header.dense();
  std::string table = "tag;time;value;quality;unit\n";
  for (int j = 5; j >= 0; --j) {
    for (int i = 0; i < dense.times_ns_size(); ++i) {
      const double value = history.rows.values[i * 6 + j];
      table += fmt::format("{};{};{};{};{}\n", dense.tags(j), dense.times_ns(i) / 1'000'000,
                           std::isnan(value) ? 0 : value, std::isnan(value) ? "Bad" : "Good", dense.units(j));
    }
  }
  const auto config = folder.write("plant.yaml", "device: cpu\nstreams: {mill: {kind: sensors}}");
  const Finished result = millwatch({"analyze", "--config", config, folder.write("long.csv", table), "--json"});
  const auto kernels = backend("cpu")->open();
  Rig rig(*kernels);
  rig.feed(history.rows);
  EXPECT_EQ(as_json(parse_events(result.out)), as_json(rig.events())) << result.err;
}

TEST_F(Analyze, SaysWhatItDidNotJudge) {
  const auto table = [&](const std::string& name, int minutes) {
    std::string text = "time,a," + name + "\n";
    for (int i = 0; i < minutes; ++i) {
      if (i < 600 || i >= 900) text += fmt::format("{},{},1\n", 1'704'067'200 + 60 * i, i * 7 % 11);
    }
    return folder.write(name + ".csv", text);
  };
  const Finished result =
      millwatch({"analyze", "sensors", table("new", 1205), "--baseline", table("old", 600), "--set", "window=40m"});
  EXPECT_THAT(result.out, AllOf(HasSubstr("not watched: new"),
                                HasSubstr("no window between 2024-01-01 10:40 UTC and 2024-01-01 15:10 UTC"),
                                HasSubstr("after 2024-01-01 20:00 UTC does not fill a hop")))
      << result.err;
}

TEST_F(Analyze, SaysHowMuchDataItNeeds) {
  const auto file = export_plant("none", "2");
  const Finished too_short = millwatch({"analyze", "sensors", file, "--set", "window=1d"});
  EXPECT_EQ(too_short.status, 2);
  EXPECT_THAT(too_short.err, HasSubstr("needs 4 windows, which is 5760 rows (4d)"));
  const Finished all_baseline = millwatch({"analyze", "sensors", file, "--set", "window=4h", "--set", "baseline=3d"});
  EXPECT_EQ(all_baseline.status, 2);
  EXPECT_THAT(all_baseline.err, HasSubstr("within the baseline of 3d"));
}

TEST_F(Analyze, WrongUsageEndsWithStatus2AndTheCause) {
  const auto file = export_plant("none", "2");
  const std::map<std::vector<std::string>, std::string> cases{
      {{}, "Usage"},
      {{"analyze", file}, "use sensors"},
      {{"analyze", "sensors"}, "name a file"},
      {{"analyze", "sensors", folder.path() / "absent.csv"}, "absent.csv"},
      {{"analyze", "sensors", file, "--set", "widow=1h"}, "the nearest is 'window'"},
      {{"analyze", "sensors", file, "--set", "exclude=FT201"}, "the nearest is 'FT-201'"},
      {{"check", folder.path() / "absent.yaml"}, "cannot read"},
      {{"watch", "--since", "yesterday"}, "use 0"},
      {{"send", "mill", file, "--to", "nowhere"}, "tcp://HOST:PORT"}};
  for (const auto& [arguments, cause] : cases) {
    const Finished result = millwatch(arguments);
    EXPECT_EQ(result.status, 2) << cause;
    EXPECT_THAT(result.err, HasSubstr(cause));
  }
}

TEST_F(Analyze, InsistingOnAMissingGpuFails) {
  const Finished result = millwatch({"analyze", "sensors", export_plant("none", "2"), "--device", "gpu"});
  EXPECT_EQ(result.status, backend("gpu") != nullptr ? 0 : 1) << result.err;
}

TEST(Demo, ExportsOverNothing) {
  const TempDir folder;
  const auto own = folder.write("export.csv", "time,flow\n");
  for (const auto& [part, place] : {std::pair("separator", own), {"campus", own}, {"vessel", folder.path()}}) {
    const Finished refused = millwatch({"demo", "--only", part, "--write", place});
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err, testing::HasSubstr("is there already"));
  }
  EXPECT_THAT(millwatch({"demo", "--only", "vessel", "--write", folder.write("empty", "")}).err,
              testing::HasSubstr("is no folder"));
  EXPECT_EQ(read_file(own), "time,flow\n");
}

}  // namespace
}  // namespace millwatch::test
