#include <fmt/format.h>

#include "tests/unit/table_fixture.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::HasSubstr;

class TableTimes : public TableTest {
 protected:
  /// Each row's value is its place in the file.
  static std::string table_of(const Names& times, std::string_view heading = "time") {
    std::string text = fmt::format("{};a\n", heading);
    for (std::size_t i = 0; i < times.size(); ++i) text += fmt::format("{};{}\n", times[i], i);
    return text;
  }

  Times times_of(const Names& times, const files::TableOptions& options = {}) {
    return read(table_of(times), options).times["a"];
  }

  /// The night when Berlin's clocks went back from 03:00 to 02:00, at 01:00 UTC.
  static Names autumn(Names clocks) {
    for (std::string& clock : clocks) clock.insert(0, "2024-10-27 ");
    return clocks;
  }

  const files::TableOptions berlin_{.zone = "Europe/Berlin"};
};

TEST_F(TableTimes, ReadsEachWayOfWritingATime) {
  for (const char* text :
       {"2024-03-13T21:30:00Z", "2024-03-13 22:30:00.000+01:00", "2024-03-13 16:00 -0530", "2024/3/13 21:30 UTC",
        "13.03.2024 21:30", "13/3/24 21.30.00", "3/13/2024, 9:30:00 PM", "13-Mar-24 21:30:00", "13MAR2024:21:30:00",
        "Wednesday, March 13, 2024 9:30 pm", "20240313T213000", "20240313213000", "1710365400", "1710365400000",
        "1710365400000000", "1710365400000000000", "1710365400,0"}) {
    EXPECT_EQ(times_of({text}), Times{at(3, 13, 21, 30)}) << text;
  }
}

TEST_F(TableTimes, KeepsFractionsAndTheEndsOfTheDay) {
  EXPECT_EQ(times_of({"2024-03-13", "2024-03-13 00:00:00,123456789", "2024-03-13 12:05 AM", "2024-03-13 12:05 PM",
                      "2024-03-13 24:00"}),
            (Times{at(3, 13), at(3, 13) + 123456789ns, at(3, 13, 0, 5), at(3, 13, 12, 5), at(3, 14)}));
  EXPECT_EQ(times_of({"1710365400.001"}), Times{at(3, 13, 21, 30) + 1ms});
}

TEST_F(TableTimes, RoundsSpreadsheetTimesToWhatWasMeant) {
  EXPECT_EQ(times_of({"45364", "45364.39583", "45364,3958449074", "45364.3958478009"}),
            (Times{at(3, 13), at(3, 13, 9, 30), at(3, 13, 9, 30, 1), at(3, 13, 9, 30, 1) + 250ms}));
}

TEST_F(TableTimes, SkipsTimesOutOfRange) {
  WholeTable table = read(table_of({"1899-12-30 10:00", "2024-03-13", "2024-03-14", "2024-03-15", "9999-12-31"}));
  EXPECT_EQ(table.values["a"], (Values{1, 2, 3}));
  EXPECT_THAT(table.notes, HasSubstr("Skipped 2 lines"));
}

TEST_F(TableTimes, SettlesDayAndMonthFromTheWholeFile) {
  Names dates(3000, "01/02/2024");
  EXPECT_THAT(refusal(table_of(dates)), AllOf(HasSubstr("plant.csv:2"), HasSubstr("set date_order")));
  EXPECT_EQ(times_of(dates, {.date_order = "month_first"})[0], at(1, 2));
  dates.emplace_back("13/02/2024");
  EXPECT_EQ(times_of(dates)[0], at(2, 1));
  dates.emplace_back("02/14/2024");
  EXPECT_THAT(refusal(table_of(dates)), HasSubstr("plant.csv:3003: '02/14/2024' has the month first"));
  EXPECT_THAT(refusal(table_of({"24-03-11", "24-03-12"})), HasSubstr("four digits"));
}

TEST_F(TableTimes, DoesNotTakeCountersOrElapsedTimeForDates) {
  EXPECT_THAT(refusal(table_of({"0", "10", "20"})), HasSubstr("elapsed time"));
  EXPECT_THAT(refusal(table_of({"45000", "45010", "45020"})), HasSubstr("elapsed time"));
  EXPECT_THAT(refusal(table_of({"45000.1", "45000.2"}, "Time (s)")), HasSubstr("elapsed time"));
  EXPECT_THAT(refusal(table_of({"09:30", "09:31"})), HasSubstr("without a date"));
  EXPECT_THAT(refusal(table_of({"13 Mär 2024 09:30"}, "when")), HasSubstr("time_column"));
  EXPECT_EQ(read(table_of({"0", "10"}), {.time_column = "none"}).survey.tags, Names{"a"});
  EXPECT_THAT(read(table_of({"0", "0.5", "1"}, "t")).notes, HasSubstr("'t' moves in even steps"));

  const std::string counter = table_of({"1710365400", "1710365460"}, "pulses");
  EXPECT_THAT(refusal(counter), HasSubstr("times or a counter"));
  EXPECT_EQ(read(counter, {.time_column = "none"}).survey.tags, (Names{"pulses", "a"}));
  EXPECT_EQ(read(counter, {.time_column = "1"}).survey.first, at(3, 13, 21, 30));
}

TEST_F(TableTimes, AsksWhichOfSeveralColumnsIsTheTime) {
  const std::string text = "start,end,a\n2024-03-13 09:00,2024-03-13 10:00,1\n";
  EXPECT_THAT(refusal(text), HasSubstr("'start' and 'end'"));
  EXPECT_EQ(read(text, {.time_column = "End"}).survey.first, at(3, 13, 10));
  EXPECT_THAT(refusal(text, {.time_column = "stort"}), HasSubstr("such as 'start'"));
  EXPECT_THAT(refusal("date,hour,a\n2024-03-13,9,1\n"), HasSubstr("not a time of day"));
}

TEST_F(TableTimes, AppliesTheZoneOnlyToLocalTimes) {
  EXPECT_EQ(times_of({"2024-01-13 12:00", "2024-07-13 12:00", "2024-07-13 12:00Z"}, berlin_),
            (Times{at(1, 13, 11), at(7, 13, 10), at(7, 13, 12)}));
  EXPECT_EQ(times_of({"1710365400"}, berlin_), Times{at(3, 13, 21, 30)});
}

TEST_F(TableTimes, ReadsTheSkippedHourAsIfTheClockHadNotChanged) {
  WholeTable table = read(table_of({"2024-03-31 01:30", "2024-03-31 02:30"}), berlin_);
  EXPECT_EQ(table.times["a"], (Times{at(3, 31, 0, 30), at(3, 31, 1, 30)}));
  EXPECT_THAT(table.notes, HasSubstr("1 row in the hour that Europe/Berlin skips"));
}

TEST_F(TableTimes, PassesTwiceThroughTheRepeatedHourInEitherDirection) {
  const std::pair<Names, std::vector<int>> nights[] = {
      {{"01:30", "02:00", "02:30", "02:00", "02:30", "03:00"}, {-30, 0, 30, 60, 90, 120}},
      {{"01:00", "02:00", "02:00", "03:00"}, {-60, 0, 60, 120}},
      {{"01:59", "02:01", "02:50", "02:30", "02:31", "03:00"}, {-1, 1, 50, 90, 91, 120}},
      {{"02:10", "02:20", "02:20", "02:30", "02:10", "02:20"}, {10, 20, 20, 30, 70, 80}},
  };
  for (auto [clocks, minutes] : nights) {
    Times expected;
    for (const int minute : minutes) expected.push_back(at(10, 27, 0, minute));
    EXPECT_EQ(times_of(autumn(clocks), berlin_), expected);
    std::ranges::reverse(clocks);
    EXPECT_EQ(times_of(autumn(clocks), berlin_), expected);
  }
}

TEST_F(TableTimes, FindsTheStepDespiteGapsJitterAndRepeats) {
  Names times;
  for (int i = 0; i < 500; ++i) {
    const int jitter_ms = i * i * 791 % 997;
    times.insert(times.end(), 3, std::to_string(1'710'000'000'000 + (i + i / 10 * 50) * 10'000LL + jitter_ms));
  }
  EXPECT_EQ(read(table_of(times)).survey.step, 10s);
  EXPECT_EQ(read(table_of({"1710000000", "1710000119", "1710000238"})).survey.step, 119s);
}

}  // namespace
}  // namespace millwatch::test
