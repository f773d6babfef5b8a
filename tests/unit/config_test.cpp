#include "daemon/config/config.hpp"

#include <gmock/gmock.h>

#include "daemon/config/cluster.hpp"
#include "daemon/config/feeds.hpp"
#include "pipeline/sensors/sensor_settings.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/program.hpp"
#include "tests/support/rig.hpp"

namespace millwatch::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

const std::string kStream = "streams:\n  mill:\n    kind: sensors\n";

std::string complaint(const std::string& yaml) {
  try {
    load_config(TempDir().write("plant.yaml", yaml));
  } catch (const InputError& error) {
    return error.what();
  }
  return "none";
}

TEST(Config, AWrongKeyNamesItsFileLineAndNearestKey) {
  EXPECT_THAT(complaint(kStream + "    windw: 1d\n"),
              HasSubstr("plant.yaml:4: there is no setting 'windw'; the nearest is 'window'"));
  EXPECT_THAT(complaint(kStream + "    drift:\n      abrpt: 3\n"),
              AllOf(HasSubstr(":5:"), HasSubstr("'drift.abrupt'")));
  EXPECT_THAT(complaint(kStream + "    drfit: {abrupt: 3}\n"), HasSubstr("the nearest is 'drift'"));
  EXPECT_THAT(complaint("stream:\n  mill: {kind: sensors}\n"), HasSubstr("the nearest is 'streams'"));
  EXPECT_THAT(complaint("streams:\n  mill: {knid: sensors}\n"), HasSubstr("the nearest is 'kind'"));
}

TEST(Config, AWrongValueSaysWhatWouldWork) {
  EXPECT_THAT(complaint(kStream + "    micro_clusters: 10\n"),
              HasSubstr(":4: micro_clusters is '10'; use a whole number from 64 to 15000"));
  EXPECT_THAT(complaint(kStream + "    window: 24\n"), HasSubstr("in us, ms, s, m, h or d"));
  EXPECT_THAT(complaint(kStream + "    window:\n"), HasSubstr(":4: window is empty"));
  EXPECT_THAT(complaint(kStream + "    drift.abrupt: nan\n"), HasSubstr("use a number"));
  EXPECT_THAT(complaint(kStream + "    stages: [drfit]\n"), HasSubstr("choose from drift"));
  EXPECT_THAT(complaint(kStream + "    zone: Mars/Olympus\n"), HasSubstr(":4:"));
  EXPECT_THAT(complaint(kStream + "device: tpu\n"), HasSubstr("one of auto, cpu, gpu"));
  EXPECT_THAT(complaint(kStream + "listen: {ingest: 5570}\n"), HasSubstr("tcp://HOST:PORT"));
}

TEST(Config, SettingsMustFitTogether) {
  EXPECT_THAT(complaint(kStream + "    baseline: 3d\n"),
              HasSubstr(":4: a baseline of 3d is too short: it needs 4 windows (4d)"));
  EXPECT_THAT(complaint(kStream + "    window: 1d\n    hop: 7h\n"),
              HasSubstr("not a multiple of the hop (7h); 21h would be"));
  EXPECT_THAT(complaint(kStream + "    window: 8m\n"), HasSubstr("at least 10 rows"));
}

TEST(Config, FaultsOfFormAreNamed) {
  EXPECT_THAT(complaint(kStream + "    hop: 1h\n    hop: 2h\n"), HasSubstr(":5: 'hop' is already given"));
  EXPECT_THAT(complaint(kStream + "window: 1d\n"), HasSubstr("belongs in a stream"));
  EXPECT_THAT(complaint(kStream + "    device: cpu\n"), HasSubstr("belongs at the top level"));
  EXPECT_THAT(complaint(kStream + "---\ndevice: cpu\n"), HasSubstr("second YAML document"));
  EXPECT_THAT(complaint("streams:\n  mill: {}\n"), HasSubstr("needs a kind"));
  EXPECT_THAT(complaint("streams:\n  a/b: {kind: sensors}\n"), HasSubstr("cannot name a stream"));
  EXPECT_THAT(complaint("streams: &a {mill: {kind: sensors, drift: *a}}\n"), HasSubstr("no setting"));
  EXPECT_THAT(complaint(std::string(100000, '[')), HasSubstr("not valid YAML"));
  EXPECT_THAT(complaint("{streams: {mill: {kind: sensors}}},\n"), HasSubstr(":1: this is not valid YAML"));
  EXPECT_THAT(complaint("streams:\n  ..: {kind: sensors}\n"), HasSubstr("cannot name a stream"));
  EXPECT_THAT(complaint(""), HasSubstr("no streams"));
}

TEST(Config, PathsStartFromTheFilesFolder) {
  const TempDir folder;
  const Config config = load_config(folder.write("plant.yaml", kStream + "    baseline_file: year.csv\ndevice: CPU\n"));
  EXPECT_EQ(config.streams[0].settings.text(kBaselineFile), folder.path() / "year.csv");
  EXPECT_EQ(config.settings.text(kDevice), "cpu");
}

TEST(Config, DefaultsFollowWhatIsSet) {
  const auto rows = [](const std::vector<std::string>& assignments) {
    const sensors::SensorConfig config(sensor_config(assignments).settings);
    return std::vector{config.hop, config.window(), config.baseline};
  };
  EXPECT_THAT(rows({}), testing::ElementsAre(360, 1440, 14 * 1440));
  EXPECT_THAT(rows({"interval=3m", "hop=30m"}), testing::ElementsAre(10, 40, 560));
  EXPECT_THAT(rows({"window=50m"}), testing::ElementsAre(10, 50, 700));
}

TEST(Config, TheExampleLoads) { EXPECT_EQ(load_config(source_dir() / "config/plant.yaml").streams.size(), 1); }

TEST(Config, EachSettingTakesItsDefaultAndItsBounds) {
  std::vector schemas{daemon_schema(),        cluster_schema(), common_stream_schema(), feed_schema(),
                      Stream::alarm_schema(), file_schema(),    meter_file_schema(),    recording_schema()};
  for (const StreamKind& kind : stream_kinds()) schemas.push_back(kind.schema());
  for (const Schema& schema : schemas) {
    for (const Setting* setting : schema) {
      for (const std::string_view word : {setting->fallback, setting->least, setting->most}) {
        if (word.empty() || !setting->is_one_word()) continue;
        EXPECT_NO_THROW(Settings(schema).set(*setting, {std::string(word)}, "")) << setting->key << ": " << word;
      }
    }
  }
}

TEST(Config, TheManualHasEverySetting) {
  EXPECT_THAT(read_file(source_dir() / "docs/settings.md"), testing::EndsWith(settings_reference() + "\n"))
      << "replace its tables with the output of `millwatch settings`";
}

}  // namespace
}  // namespace millwatch::test
