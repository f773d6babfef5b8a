#include <fmt/format.h>

#include <numeric>

#include "tests/unit/table_fixture.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::HasSubstr;

std::filesystem::path recording(const std::string& name) { return data_dir() / "process" / name; }

TEST(Recordings, TennesseeEastmanHasNeitherHeaderNorTimes) {
  REQUIRE_DATA();
  WholeTable table = read_whole({recording("tep/d01_te.dat.gz")}, {.interval = 3min});
  EXPECT_FALSE(table.survey.named);
  EXPECT_EQ(table.survey.tags.size(), 52);
  EXPECT_EQ(table.survey.rows, 960);
  EXPECT_EQ(table.survey.last, TimePoint{959 * 3min});
  EXPECT_EQ(table.values["2"][0], 3657.2);
}

TEST(Recordings, EverySkabFileIsReadWithoutRemark) {
  REQUIRE_DATA();
  int files = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(recording("skab"))) {
    if (entry.path().extension() != ".gz") continue;
    SCOPED_TRACE(entry.path());
    const WholeTable table = read_whole({entry.path()});
    EXPECT_EQ(table.survey.tags.at(7), "Volume Flow RateRMS");
    EXPECT_EQ(table.survey.step, 1s);
    EXPECT_EQ(table.notes, "");
    ++files;
  }
  EXPECT_EQ(files, 24);
  EXPECT_EQ(read_whole({recording("skab/anomaly-free/anomaly-free.csv.gz")}).survey.rows, 9405);
}

TEST(Recordings, BibMonHasWordsAmongItsNumbers) {
  REQUIRE_DATA();
  const WholeTable table = read_whole({recording("bibmon/real_process_data.csv.gz")});
  EXPECT_EQ(table.survey.tags.size(), 108);
  EXPECT_EQ(table.survey.rows, 3169);
  EXPECT_EQ(table.survey.step, 5min);
  EXPECT_EQ(format_time(table.survey.last), "2018-01-04 00:00 UTC");
  EXPECT_THAT(table.notes, HasSubstr("'Bad' (340), 'Inp OutRange' (156) and 'Scan Timeout' (2)"));
}

TEST(Recordings, TheSolarPlantHasAClockThatIsNotItsTime) {
  REQUIRE_DATA();
  const WholeTable table = read_whole({recording("solar/plant.csv.gz")}, {}, 10'000);
  EXPECT_EQ(table.survey.tags.size(), 26);
  EXPECT_EQ(table.survey.rows, 89'766);
  EXPECT_EQ(table.survey.step, 10min);
  EXPECT_EQ(format_time(table.survey.first), "2016-12-28 14:30 UTC");
  EXPECT_THAT(table.notes, HasSubstr("'system_time'"));
}

TEST(Recordings, TheSolarControllersOwnFilesGiveTheirGoodRows) {
  REQUIRE_DATA();
  struct Day {
    std::string name;
    std::size_t good_rows;
    double mean;
    std::string note;
  };
  std::vector<std::filesystem::path> paths;
  for (const Day& day : {Day{"20180522", 1438, 34.5660, ".csv:449 "}, Day{"20161228", 577, 10.6127, "sorted"},
                         Day{"20170622", 1435, 58.6417, ".csv:221 "}, Day{"20170819", 1438, 44.3118, ".csv:1309 "}}) {
    paths.push_back(recording(fmt::format("solar/days/{}.csv", day.name)));
    WholeTable table = read_whole({paths.back()}, {.encoding = "latin1"});
    const std::vector<double>& t1 = table.values["Temperatur Sensor 1 [ °C]"];
    ASSERT_EQ(t1.size(), day.good_rows) << day.name;
    EXPECT_NEAR(std::reduce(t1.begin(), t1.end()) / t1.size(), day.mean, 5e-5) << day.name;
    EXPECT_THAT(table.notes, HasSubstr(day.note));
  }
  const WholeTable all = read_whole(paths, {.encoding = "latin1"});
  EXPECT_EQ(all.survey.rows, 4888);
  EXPECT_THAT(all.notes, AllOf(HasSubstr("Skipped 4 lines"), HasSubstr("20170819.csv:1311 ")));
}

}  // namespace
}  // namespace millwatch::test
