#include <sys/resource.h>
#include <sys/stat.h>
#include <zlib.h>

#include <fstream>
#include <thread>

#include "tests/unit/table_fixture.hpp"

namespace millwatch::test {
namespace {

using ::testing::HasSubstr;

class TableFiles : public TableTest {
 protected:
  static constexpr std::string_view kTable = "time,a\n2024-03-13,1\n2024-03-14,2\n";

  std::filesystem::path write_zipped(std::string_view text) {
    std::filesystem::path path = folder_.path() / "plant.csv.gz";
    gzFile file = gzopen(path.c_str(), "wb");
    gzwrite(file, text.data(), text.size());
    gzclose(file);
    return path;
  }
};

TEST_F(TableFiles, ReadsGzipAndRefusesItCutShort) {
  const auto path = write_zipped(kTable);
  EXPECT_EQ(read_whole({path}).values["a"], (Values{1, 2}));
  std::filesystem::resize_file(path, file_size(path) - 4);
  EXPECT_THAT(refusal_of({path}), HasSubstr("plant.csv.gz: the gzip data is cut short"));
}

TEST_F(TableFiles, ReadsAPipe) {
  const auto path = folder_.path() / "pipe";
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  const std::jthread writer([&] { std::ofstream(path) << kTable; });
  EXPECT_EQ(read_whole({path}).values["a"], (Values{1, 2}));
}

TEST_F(TableFiles, ConvertsTheNamedEncoding) {
  EXPECT_EQ(read("time,T \xB0\n2024-03-13,1\n", {.encoding = "latin1"}).survey.tags, Names{"T °"});

  std::string utf16 = "\xFF\xFE";
  for (const char c : kTable) utf16 += {c, '\0'};
  EXPECT_THAT(refusal(utf16), HasSubstr("set encoding"));
  EXPECT_EQ(read(utf16, {.encoding = "UTF-16"}).values["a"], (Values{1, 2}));
  EXPECT_THAT(refusal("time,T \xB0\n", {.encoding = "ASCII"}), HasSubstr("byte 8 is not ASCII"));
}

TEST_F(TableFiles, ChecksItsSettings) {
  EXPECT_THAT(refusal(kTable, {.zone = "Berlin"}), HasSubstr("Europe/Berlin"));
  EXPECT_THAT(refusal(kTable, {.encoding = "klingon"}), HasSubstr("encoding 'klingon' is unknown"));
  EXPECT_THAT(refusal(kTable, {.date_order = "dmy"}), HasSubstr("day_first"));
  EXPECT_THROW(files::check_options({.zone = "Mars/Olympus"}), InputError);
}

TEST_F(TableFiles, NamesAFileThatCannotBeRead) {
  EXPECT_THAT(refusal_of({folder_.path() / "gone.csv"}), HasSubstr("gone.csv: cannot be read"));
  EXPECT_THAT(refusal_of({folder_.path()}), HasSubstr("this folder has no file that ends in one of .csv"));
}

TEST_F(TableFiles, ReadsTheTablesOfAFolderAndNamesWhatItLeavesOut) {
  create_directories(folder_.path() / "2024/03");
  folder_.write("2024/03/13.CSV", "time,a\n2024-03-13,1\n2024-03-13 12:00,oops,3\n2024-03-13 18:00,2\n");
  folder_.write("2024/03/14.csv", "");
  folder_.write("2024/03/15.csv", "time,a\n");
  folder_.write("2024/03/.~lock.13.csv", "me,here,now");
  folder_.write("README.txt", "What the logger wrote.");
  folder_.write("photo.jpg", "\xFF\xD8");
  write_zipped("time,a\n2024-03-16,4\n");
  WholeTable table = read_whole({folder_.path()});
  EXPECT_EQ(table.values["a"], (Values{1, 2, 4}));
  for (const char* note : {"13.CSV:3 ", "'README.txt' and 'photo.jpg'", "no rows: '2024/03/14.csv' and"}) {
    EXPECT_THAT(table.notes, HasSubstr(note));
  }
}

TEST_F(TableFiles, RefusesAFolderWithAFileThatIsMostlyBrokenOrNotUtf8) {
  folder_.write("13.csv", kTable);
  folder_.write("15.csv", "time,a\n2024-03-15,1\n2024-03-16,2\nnoon,3\nnight,4\n2024-03-19,1,2\n");
  EXPECT_THAT(refusal_of({folder_.path()}), HasSubstr("15.csv"));
  folder_.write("15.csv", "time,T \xB0\n2024-03-15,1\n");
  EXPECT_THAT(refusal_of({folder_.path()}), testing::AllOf(HasSubstr("15.csv"), HasSubstr("set encoding")));
}

TEST_F(TableFiles, ReadsMoreDailyFilesThanMayBeOpenAtOnce) {
  constexpr int kDays = 300;
  for (int day = 0; day < kDays; ++day) {
    const std::int64_t time = 1'710'288'000 + std::int64_t{86'400} * day;
    folder_.write(std::to_string(day) + ".csv", "time,a\n" + std::to_string(time) + "," + std::to_string(day) + "\n");
  }
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit few{kDays / 2, usual.rlim_max};
  setrlimit(RLIMIT_NOFILE, &few);
  EXPECT_EQ(refusal_of({folder_.path()}), "it was read");
  setrlimit(RLIMIT_NOFILE, &usual);
  EXPECT_EQ(read_whole({folder_.path()}).values["a"].size(), kDays);
}

TEST_F(TableFiles, JoinsFilesByNameAndTimeInAnyOrder) {
  WholeTable table = read_whole({folder_.write("late.csv", "time,a,b\n13/03/2024,3,30\n"),
                                 folder_.write("early.csv", "b;a;time\n10;1,5;01/03/2024\n20;2;02/03/2024\n")});
  EXPECT_EQ(table.times["a"], (Times{at(3, 1), at(3, 2), at(3, 13)}));
  EXPECT_EQ(table.values["a"], (Values{1.5, 2, 3}));
  EXPECT_EQ(table.values["b"], (Values{10, 20, 30}));
}

TEST_F(TableFiles, DoesNotCallATagMissingInAFileThatLacksIt) {
  WholeTable table = read_whole({folder_.write("a.csv", kTable), folder_.write("b.csv", "time,b\n2024-03-13,5\n"),
                                 folder_.write("c.csv", "tag,time,value\nb,2024-03-14,6\n")});
  EXPECT_EQ(table.values["a"], (Values{1, 2}));
  EXPECT_EQ(table.values["b"], (Values{5, 6}));
}

TEST_F(TableFiles, RefusesSeveralFilesWithoutTimes) {
  EXPECT_THAT(refusal_of({folder_.write("a.dat", "1 2\n"), folder_.write("b.dat", "3 4\n")}), HasSubstr("overlap"));
}

TEST_F(TableFiles, KeepsEqualTimesInTheOrderOfTheFile) {
  EXPECT_EQ(read("time,a\n2024-03-14,1\n2024-03-13,2\n2024-03-14,3\n2024-03-13,4\n").values["a"], (Values{2, 4, 1, 3}));
}

TEST_F(TableFiles, IgnoresRowsAddedAfterTheSurvey) {
  const auto path = folder_.write("plant.csv", kTable);
  files::SensorTable table({path}, {});
  std::ofstream(path, std::ios::app) << "2024-03-01,3\n";
  files::TableBatch batch;
  ASSERT_TRUE(table.next(batch, 100));
  EXPECT_EQ(batch.values, (Values{1, 2}));
  EXPECT_FALSE(table.next(batch, 100));
}

}  // namespace
}  // namespace millwatch::test
