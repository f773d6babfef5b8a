// The stages faults and map, and the search for tags, through the program.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "daemon/publish/selection_text.hpp"
#include "tests/support/feeding.hpp"
#include "tests/support/kills.hpp"
#include "tests/support/process_data.hpp"

namespace millwatch::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

using LiveFaults = DeviceTest;
ON_EACH_DEVICE(LiveFaults);

TEST_P(LiveFaults, KillsLoseAndRepeatNothing) {
  const TempDir folder;
  const auto file = folder.path() / "plant.csv";
  const auto healthy = folder.path() / "healthy.csv";
  millwatch({"demo", "--tags", "16", "--fault", "new-state", "--days", "24", "--write", file});
  millwatch({"demo", "--tags", "16", "--fault", "none", "--days", "18", "--write", healthy});
  for (const std::string& settings : {"journal_limit: 100KiB, faults: {calibration: " + healthy.string() + "}",
                                      std::string("faults: {method: pca}, map: {method: online, size: 8}")}) {
    LiveDaemon daemon(fmt::format("device: {}\nstreams:\n  mill: {{kind: sensors, silent_after: 0s, queue: 200KiB, "
                                  "stages: [drift, faults, map], {}}}\n",
                                  GetParam(), settings),
                      LiveDaemon::kFiles);
    Process sender({"millwatch", "send", "mill", file, "--to", daemon.ingest(), "--speed", "500000"});
    ASSERT_NO_FATAL_FAILURE(kill_during_feed(daemon, sender, {5000, 19500, 22000, 25800, 27000, 30000}));
    const Finished unbroken = millwatch({"analyze", "--config", daemon.config(), file, "--json"});
    EXPECT_THAT(unbroken.out, AllOf(HasSubstr("\"FAULT\""), HasSubstr("\"path\""))) << unbroken.err;
    EXPECT_TRUE(as_json(daemon.events()) == as_json(parse_events(unbroken.out))) << settings;
  }
}

TEST_P(LiveFaults, AReloadTakesANewCalibrationAndRefusesABadOne) {
  const TempDir folder;
  const auto baseline = folder.write("baseline.csv", as_csv(related_tags(600, 6)));
  const auto yaml = [&](const std::string& calibration) {
    return mill(fmt::format("interval: 1m, window: 40m, baseline_file: {}, faults: {{calibration: {}}}",
                            baseline.string(), (folder.path() / calibration).string()));
  };
  folder.write("calm.csv", as_csv(related_tags(600, 6, 2)));
  folder.write("lively.csv", as_csv(3 * related_tags(600, 6, 2)));
  folder.write("prose.csv", "no table at all\n");
  const LiveDaemon daemon(yaml("calm.csv"));
  EXPECT_THAT(daemon.ask({"baseline", "show"}).out, HasSubstr("calm.csv"));
  daemon.rewrite(yaml("prose.csv"));
  EXPECT_THAT(daemon.ask({"reload"}).err, HasSubstr("faults.calibration"));
  daemon.rewrite(yaml("lively.csv"));
  EXPECT_EQ(daemon.ask({"reload"}).status, 0);
  ASSERT_TRUE(eventually([&] { return daemon.events().size() == 2; }));
  EXPECT_NEAR(daemon.events()[1].baseline().faults().limit() / daemon.events()[0].baseline().faults().limit(), 9, 1);
}

TEST_P(LiveFaults, ARelearnedModelIsNotGivenTheOldCalibrationByAnotherPath) {
  const TempDir folder;
  const auto baseline = folder.write("baseline.csv", as_csv(related_tags(600, 6)));
  const auto yaml = [&](const std::string& name) {
    return mill(fmt::format("interval: 1m, window: 40m, baseline_file: {}, faults: {{calibration: {}}}",
                            baseline.string(), folder.write(name, as_csv(related_tags(600, 6, 2))).string()));
  };
  const LiveDaemon daemon(yaml("here.csv"));
  const auto later = folder.write("later.csv", as_csv(related_tags(600, 6, 3) + 20));
  ASSERT_EQ(daemon.ask({"baseline", "relearn", "--stream", "mill", "--file", later}).status, 0);
  daemon.rewrite(yaml("moved.csv"));
  ASSERT_EQ(daemon.ask({"reload"}).status, 0);
  EXPECT_THAT(daemon.ask({"baseline", "show"}).out, HasSubstr("by the baseline"));
}

TEST_P(LiveFaults, StillHearsAJumpAfterAReloadWithFewerRows) {
  const TempDir folder;
  const auto baseline = folder.write("baseline.csv", as_csv(related_tags(2000, 8)));
  const auto yaml = [&](int rows) {
    return mill(fmt::format("interval: 1m, window: 40m, stages: [faults], baseline_file: {}, faults: {{rows: {}}}",
                            baseline.string(), rows));
  };
  Table rows = related_tags(600, 8, 2);
  rows.block(100, 3, 500, 1) += 20;
  rows.block(500, 7, 10, 1) += 20;
  const LiveDaemon daemon(yaml(5));
  for (const Index end : {300, 600}) {
    millwatch({"send", "mill", folder.write("rows.csv", as_csv(rows.topRows(end))), "--to", daemon.ingest()});
    daemon.rewrite(yaml(2));
    ASSERT_EQ(daemon.ask({"reload"}).status, 0);
  }
  EXPECT_THAT(alarm_outline(alarms_in(daemon.events())), testing::Contains(HasSubstr("mill/fault/T7")));
}

TEST(FaultSettings, RefuseALimitOnATrendThatWouldNeverCome) {
  for (const auto& [limit, need] : {std::pair("t2", "faults.method"), {"quantisation_error", "map in stages"}}) {
    const Finished refused = millwatch({"analyze", "sensors", TempDir().write("a.csv", as_csv(related_tags(900, 3))),
                                        "--set", fmt::format("limits.{}=above 1", limit)});
    EXPECT_THAT(refused.err, HasSubstr(need));
  }
}

class Select : public DeviceTest {
 protected:
  /// From row 101, one tag is off.
  std::string faulty(int tag, bool labelled = true) {
    Table rows = related_tags(300, 8, 5 + tag);
    rows.block(100, tag, 200, 1) += 10;
    if (!labelled) return folder.write(fmt::format("plain{}.csv", tag), as_csv(rows, names));
    rows.conservativeResize(Eigen::NoChange, 9);
    rows.col(8) = (Column::LinSpaced(300, 0, 299) >= 100).cast<double>();
    std::vector<std::string> all = names;
    all.emplace_back("Bad");
    return folder.write(fmt::format("fault{}.csv", tag), as_csv(rows, all));
  }
  Finished select(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), "select");
    arguments.insert(arguments.end(), {"--device", GetParam(), "--population", "30", "--generations", "20"});
    return millwatch(arguments);
  }

  TempDir folder;
  std::vector<std::string> names{"a", "b", "flow: [in]", "d", "e", "f", "null", "h"};
  std::string healthy = folder.write("healthy.csv", as_csv(related_tags(600, 8), names));
};
ON_EACH_DEVICE(Select);

TEST_P(Select, PrintsTheFrontAndALineThatCanBePasted) {
  const Finished found = select({healthy, faulty(2), faulty(6), "--label", "bad"});
  ASSERT_EQ(found.status, 0) << found.err;
  EXPECT_THAT(found.out, AllOf(HasSubstr("Held out"), ContainsRegex("\n\\* +2 .*flow: \\[in\\], null\n")));
  EXPECT_THAT(found.err, HasSubstr("50% of the search"));
  EXPECT_EQ(select({healthy, faulty(2, false), faulty(6, false), "--onset", "101"}).out, found.out);

  const std::string line = found.out.substr(found.out.rfind("tags: "));
  const auto config = folder.write("plant.yaml", fmt::format("streams:\n  mill:\n    kind: sensors\n    interval: 1m\n"
                                                             "    window: 40m\n    baseline_file: {}\n    {}",
                                                             healthy, line));
  const auto events = parse_events(millwatch({"analyze", "--config", config, faulty(6), "--json"}).out);
  ASSERT_FALSE(alarms_in(events).empty());
  EXPECT_THAT(tags_of(events[0].baseline()), testing::ElementsAre("flow: [in]", "null"));
  EXPECT_EQ(alarms_in(events)[0].alarm().id(), "mill/fault/null");
}

TEST_P(Select, TakesFilesInAnotherLetterCaseAndSoDoesTheStream) {
  const auto outputs = [&] {
    const std::string other = folder.write("other.csv", as_csv(related_tags(600, 8, 2), names));
    const auto analyze = [&](const std::string& file, const std::string& baseline) {
      return millwatch({"analyze", "sensors", file, "--json", "--set", "window=40m", "--set", baseline, "--set",
                        "faults.calibration=" + other});
    };
    return std::vector{select({healthy, faulty(2), "--label", "bad", "--normal", other}),
                       analyze(faulty(2, false), "baseline_file=" + healthy), analyze(healthy, "baseline=400m")};
  };
  const std::vector<Finished> plain = outputs();
  names = {"A", "B", "Flow: [In]", "d", "E", "F", "NULL", "H"};
  const std::vector<Finished> shouted = outputs();
  for (std::size_t i = 0; i < plain.size(); ++i) {
    EXPECT_EQ(plain[i].status, 0) << plain[i].err;
    EXPECT_EQ(shouted[i].out, plain[i].out) << shouted[i].err;
  }
}

TEST_P(Select, SaysWhatIsWrongWithItsInput) {
  const std::string wide = folder.write("wide.csv", as_csv(related_tags(200, 129)));
  const std::string narrow = folder.write("narrow.csv", as_csv(related_tags(200, 2), {"a", "b"}));
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{healthy}, "at least one with a fault"},
      {{healthy, faulty(2)}, "say which rows are faulty"},
      {{healthy, faulty(2), "--label", "bd"}, "the nearest is"},
      {{healthy, faulty(2), "--onset", "500"}, "as it has 300 rows"},
      {{healthy, narrow, "--onset", "5"}, "no good value of"},
      {{wide, wide, "--onset", "5"}, "takes up to 128"},
      {{healthy, faulty(2), "--onset", "5", "--set", "select.population=7501"}, "7500"}};
  for (const auto& [arguments, reason] : cases) {
    const Finished refused = select(arguments);
    EXPECT_EQ(refused.status, 2) << reason;
    EXPECT_THAT(refused.err, HasSubstr(reason));
  }
}

TEST_P(Select, GuessesNoLabel) {
  const auto labelled = [&](double normal, double fault, bool at_changes = false) {
    Table rows = related_tags(300, 9, 7);
    rows.block(100, 2, 100, 1) += 10;
    rows.col(8) = at_changes ? NAN : normal;
    rows.block(100, 8, at_changes ? 1 : 100, 1) = fault;
    rows(0, 8) = rows(200, 8) = normal;
    std::vector<std::string> all = names;
    all.emplace_back("bad");
    return select({healthy, folder.write("labelled.csv", as_csv(rows, all)), "--label", "bad"});
  };
  EXPECT_THAT(labelled(NAN, 1).err, HasSubstr("in 200 rows, and never 0 in the others"));
  EXPECT_THAT(labelled(0, NAN).err, HasSubstr("in 100 rows, and always 0 in the others"));
  EXPECT_THAT(labelled(1, -1).err, HasSubstr("has -1 and 1, but never 0"));
  EXPECT_THAT(labelled(0, 1, true).out, AllOf(HasSubstr("on 100 rows of 1 fault"), HasSubstr("the row before")));
}

TEST_P(Select, ProposesNothingIfNoTagShowsTheFault) {
  const Finished found =
      select({healthy, folder.write("fine.csv", as_csv(related_tags(2000, 8, 2), names)), "--onset", "1000"});
  EXPECT_THAT(found.out, AllOf(HasSubstr("Nothing is proposed"), testing::Not(HasSubstr("tags: "))));
}

TEST_P(Select, TheDaemonProposesTagsOnAScheduleAndChangesNothing) {
  std::string file = faulty(3);
  const auto yaml = [&](const std::string& every) {
    return fmt::format(
        "device: {}\nstreams:\n  mill: {{kind: sensors, interval: 1m, window: 40m, baseline_file: {}, "
        "select: {{every: {}, faulty: [{}], label: Bad, population: 20, generations: 10}}}}\n",
        GetParam(), healthy, every, file);
  };
  LiveDaemon daemon(yaml("1d"), LiveDaemon::kFiles);
  ASSERT_TRUE(eventually([&] { return daemon.events().back().has_selection(); }));
  EXPECT_THAT(daemon.events().back().selection().proposed().tags(), testing::ElementsAre("d"));
  v1::Selection doubtful = daemon.events().back().selection();
  doubtful.add_notes("Keep all.");
  EXPECT_THAT(describe_proposal(doubtful), HasSubstr("Keep all."));
  daemon.stop(SIGKILL);
  daemon.start();
  EXPECT_THAT(daemon.ask({"baseline", "show"}).out,
              AllOf(HasSubstr("proposes 1 of 8 tags"), HasSubstr("8 measurements")));
  EXPECT_EQ(daemon.events().size(), 2);

  file = faulty(4);
  daemon.rewrite(yaml("1d"));
  EXPECT_EQ(daemon.ask({"reload"}).status, 0);
  ASSERT_TRUE(eventually([&] { return daemon.events().size() == 3; }));
  EXPECT_THAT(daemon.events().back().selection().proposed().tags(), testing::ElementsAre("e"));

  std::filesystem::remove(file);
  daemon.rewrite(yaml("1s"));
  EXPECT_EQ(daemon.ask({"reload"}).status, 0);
  EXPECT_TRUE(eventually([&] { return !daemon.events().back().selection().trouble().empty(); }));
  faulty(4);
  EXPECT_TRUE(eventually([&] { return daemon.events().back().selection().has_proposed(); }));
}

}  // namespace
}  // namespace millwatch::test
