#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/process_data.hpp"
#include "tests/support/program.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;

class RealData : public DeviceTest {
 protected:
  /// Sends each file to its own stream of one daemon, and checks that `analyze` gives the very same events.
  std::vector<std::vector<v1::Event>> run(const std::vector<std::filesystem::path>& files,
                                          const std::string& settings) {
    std::string yaml = fmt::format("device: {}\nstreams:\n", GetParam());
    for (std::size_t i = 0; i < files.size(); ++i) {
      yaml += fmt::format("  s{}: {{kind: sensors, silent_after: 0s, {}}}\n", i, settings);
    }
    const LiveDaemon daemon(yaml);
    EXPECT_EQ(daemon.metric(fmt::format("device_info{{device=\"{}\"", GetParam())), 1);
    for (std::size_t i = 0; i < files.size(); ++i) {
      const Finished sent = daemon.send(fmt::format("s{}", i), files[i]);
      EXPECT_EQ(sent.status, 0) << sent.err;
    }
    EXPECT_EQ(daemon.metric("rows_processed_total"), daemon.metric("rows_received_total"));

    std::vector<std::vector<v1::Event>> events(files.size());
    for (const v1::Event& event : daemon.events()) events.at(std::stoi(event.stream().substr(1))).push_back(event);
    for (std::size_t i = 0; i < files.size(); ++i) {
      const Finished offline =
          millwatch({"analyze", "--config", daemon.config(), "--stream", fmt::format("s{}", i), files[i], "--json"});
      EXPECT_EQ(offline.status, 0) << offline.err;
      EXPECT_EQ(as_json(parse_events(offline.out)), as_json(events[i])) << files[i];
    }
    return events;
  }

  std::filesystem::path process_data = data_dir() / "process";
};
ON_EACH_DEVICE(RealData);

TEST_P(RealData, TennesseeEastman) {
  REQUIRE_DATA();
  const TempDir folder;
  const auto names = read_rows(tep::file(0)).header.dense().tags();
  const auto baseline = folder.write("d00.csv", as_csv(tep::training(), {names.begin(), names.end()}));
  std::vector<std::filesystem::path> files;
  for (int fault = 0; fault <= tep::kFaults; ++fault) files.push_back(tep::file(fault));
  const auto events = run(files, "interval: 3m, window: 2h, hop: 30m, baseline_file: " + baseline.string());

  EXPECT_THAT(alarms_in(events[0]), testing::IsEmpty());
  std::map<int, std::int64_t> delays;
  for (int fault = 1; fault <= tep::kFaults; ++fault) {
    const auto alarms = alarms_in(events[fault]);
    if (alarms.empty()) continue;
    delays[fault] = time_of(alarms[0].time()).time_since_epoch() / 3min - tep::kHealthyRows;
    EXPECT_GT(delays[fault], 0) << "an alarm before fault " << fault;
    fmt::print("fault {}: {} after {} samples\n", fault, v1::Alarm::Kind_Name(alarms[0].alarm().kind()), delays[fault]);
  }
  EXPECT_GE(delays.size(), 17);
  EXPECT_LE(delays.at(13), 80);
}

TEST_P(RealData, SkabAsItIs) {
  REQUIRE_DATA();
  const auto events = run({process_data / "skab/valve1/0.csv.gz", process_data / "skab/other/5.csv.gz"},
                          "interval: 1s, window: 40s, baseline: 400s, exclude: [anomaly, changepoint]");
  for (const auto& stream : events) {
    ASSERT_FALSE(stream.empty());
    EXPECT_THAT(tags_of(stream[0].baseline()), testing::Contains("Volume Flow RateRMS"));
  }
  ASSERT_FALSE(alarms_in(events[1]).empty()) << "the rotor's imbalance";
}

TEST_P(RealData, BibMonAsItIs) {
  REQUIRE_DATA();
  const auto events = run({process_data / "bibmon/real_process_data.csv.gz"}, "interval: 5m, window: 2h, baseline: 8d");
  ASSERT_FALSE(events[0].empty());
  const v1::Baseline& baseline = events[0][0].baseline();
  EXPECT_EQ(baseline.rows(), 8 * 288);
  EXPECT_EQ(baseline.tags_size(), 108);
}

}  // namespace
}  // namespace millwatch::test
