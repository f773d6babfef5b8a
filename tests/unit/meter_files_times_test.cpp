// The clocks, intervals and spellings of time in meter files.
#include "tests/unit/meter_files_fixture.hpp"

namespace millwatch::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST_F(MeterFilesTest, FileMayHaveAClockOfItsOwn) {
  const auto first = [&](const std::string& header, const std::string& cells, Given given = {}) {
    given.emplace_back("zone", "America/New_York");
    const std::string text = fmt::format("{0},a\n2024-07-13 12:00{1},1\n2024-07-13 13:00{1},2\n", header, cells);
    auto sent = send(text, given);
    EXPECT_EQ(sent.names(), Lines{"a"});
    return sent.readings["a"].at(0).substr(6, 5);
  };
  EXPECT_EQ(first("time", ""), "16:00");
  EXPECT_EQ(first("time", "", {{"file_zone", "UTC"}}), "12:00");
  for (const char* heading : {"Time (UTC)", "timestamp_utc", "GMT"}) EXPECT_EQ(first(heading, ""), "12:00") << heading;
  EXPECT_THAT(refusal_in([&] { first("Time (GMT/BST)", ""); }), HasSubstr("set file_zone"));
  EXPECT_EQ(first("Time (UTC+10)", ""), "02:00");
  EXPECT_EQ(first("Time (GMT)", "", {{"file_zone", "Europe/London"}}), "11:00");
  EXPECT_EQ(first("time,Timezone", ",+10:00"), "02:00");
  EXPECT_EQ(first("time,utc_offset", ",-2"), "14:00");
  EXPECT_EQ(first("time,tz", ",Europe/Berlin"), "10:00");
  EXPECT_THAT(refusal_in([&] { first("time,tz", ",CST"); }), HasSubstr("set file_zone"));
  EXPECT_EQ(first("time,tz", ",CST", {{"file_zone", "Asia/Shanghai"}}), "04:00");
  EXPECT_THAT(refusal_in([&] { first("time", "", {{"file_zone", "Mars"}}); }), HasSubstr("file_zone 'Mars'"));

  EXPECT_EQ(send("local_time,utc_time,a\n2024-07-12 20:00,2024-07-13 00:00,1\n2024-07-12 21:00,2024-07-13 01:00,1\n",
                 {{"zone", "Asia/Tokyo"}})
                .readings["a"][0],
            "07-13 00:00 1h 1");
  EXPECT_EQ(send("time,a\n27/10/2024 00:00 BST,1\n27/10/2024 01:00 BST,2\n27/10/2024 01:00 GMT,1\n").readings["a"],
            (Lines{"10-26 23:00 1h 1", "10-27 00:00 1h 2", "10-27 01:00 1h 1"}));
  const std::string shared_name = "time,a\n2024-11-03 00:00 CDT,1\n2024-11-03 01:00 CDT,2\n2024-11-03 01:00 CST,1\n";
  EXPECT_THAT(refusal(shared_name), HasSubstr("set file_zone"));
  EXPECT_EQ(send(shared_name + "2024-11-03 02:00 CST,3\n", {{"file_zone", "America/Chicago"}}).readings["a"],
            (Lines{"11-03 05:00 1h 1", "11-03 06:00 1h 2", "11-03 07:00 1h 1", "11-03 08:00 1h 3"}));
  EXPECT_EQ(send("All times are UTC\n\ntime,a\n" + rows(0, 3, 60), {{"zone", "Asia/Tokyo"}}).readings["a"][0],
            "03-01 00:00 1h 1");
  EXPECT_THAT(send("time,a\n" + rows(30 * 1440, 6, 60), {{"zone", "Europe/London"}}).notes, HasSubstr("file_zone=UTC"));
}

TEST_F(MeterFilesTest, FewReadingsFarApartShowNoInterval) {
  const std::string two = "time,a\n" + rows(180, 2, 4 * 1440);
  EXPECT_THAT(refusal(two), HasSubstr("set interval"));
  for (const int count : {2, 4, 12}) {
    EXPECT_EQ(send("time,a\n" + rows(180, count, 1440), {{"interval", "1h"}}).readings["a"][1], "03-02 03:00 1h 2");
  }
  EXPECT_THAT(refusal("time,a\n" + rows(0, 12, 1440), {{"interval", "1h"}}), HasSubstr("1d apart"));
  EXPECT_THAT(send("time,a\n" + rows(0, 4, 1440)).survey.meaning, HasSubstr("1d intervals"));
  EXPECT_THAT(send("date,a\n" + each(1, 7, [](int i) { return fmt::format("2024-0{}-01,{}\n", i, i % 2); })).notes,
              Not(HasSubstr("too few")));
  EXPECT_THAT(send("meter,time,kwh\n" + rows(0, 9, 60, "a,") + rows(0, 3, 9 * 1440, "b,")).notes,
              HasSubstr("given the 1h of the other meters: 'b'"));
}

TEST_F(MeterFilesTest, IntervalsOfALoggerMeet) {
  const auto logged = [&](const std::function<int(int)>& second_of) {
    const auto row = [&](int i) { return fmt::format("{}:{:02},12\n", stamp(second_of(i) / 60), second_of(i) % 60); };
    return send("time,kW\n" + each(0, 200, row)).readings["kW"];
  };
  const Lines late = logged([](int i) { return 300 * i + i * 17 % 41; });
  for (int i = 0; i < 200; ++i) EXPECT_EQ(late.at(i), stamp(5 * i).substr(5) + " 5m 12");
  for (const int step : {302, 297, 59}) {
    int minute = 0;
    for (const std::string& reading : logged([&](int i) { return step * i; })) {
      ASSERT_EQ(reading.substr(0, 11), stamp(minute).substr(5)) << step;
      minute += std::stoi(reading.substr(12));
    }
    EXPECT_NEAR(minute, step * 200 / 60.0, 1);
  }
}

TEST_F(MeterFilesTest, TimesJustShortOfRoundOnesAreEnds) {
  const std::string text = "time,a\n" + rows(29, 48, 30);
  EXPECT_EQ(send(text).readings["a"][47], "03-01 23:30 30m 3");
  EXPECT_EQ(send(text, {{"stamps", "start"}}).readings["a"][0], "03-01 00:29 30m 1");
  EXPECT_EQ(send("time,a\n2024-03-01 00:59:59,1\n2024-03-01 01:59:59,1\n").readings["a"][0], "03-01 00:00 1h 1");
}

TEST_F(MeterFilesTest, DateWithTheNumberOfAnHourOrPeriod) {
  const auto day = [](const std::string& date, int from, int to) {
    return each(from, to + 1, [&](int i) { return fmt::format("{},{},{}\n", date, i, (i - from) % 5); });
  };
  for (const int first : {0, 1}) {
    const Lines sent = send("Date,Hour,kWh\n" + day("2024-03-01", first, first + 23)).readings["kWh"];
    EXPECT_EQ(sent.at(0), "03-01 00:00 1h 0");
    EXPECT_EQ(sent.at(23), "03-01 23:00 1h 3");
  }
  const std::string part = day("2024-03-01", 3, 9);
  EXPECT_THAT(refusal("Date,Hour,kWh\n" + part), HasSubstr("set stamps"));
  EXPECT_EQ(send("Date,Hour,kWh\n" + part, {{"stamps", "start"}}).readings["kWh"][0], "03-01 03:00 1h 0");
  EXPECT_EQ(send("Date,Hour,kWh\n" + part, {{"stamps", "end"}}).readings["kWh"][0], "03-01 02:00 1h 0");
  EXPECT_THAT(refusal("Date,Period,kWh\n" + part), HasSubstr("set interval"));
  EXPECT_EQ(send("Date,Period,kWh\n" + part, {{"interval", "30m"}}).readings["kWh"][0], "03-01 01:00 30m 0");
  EXPECT_THAT(refusal("Date,Hour,kWh\n" + day("2024-03-01", 1, 48)), HasSubstr("write times of day"));

  const std::string changes =
      "Date,SP,kWh\n" + day("2024-03-31", 1, 46) + day("2024-10-27", 1, 50) + day("2024-10-28", 1, 48);
  const Lines sent = send(changes, {{"zone", "Europe/London"}}).readings["kWh"];
  EXPECT_EQ(sent.at(45), "03-31 22:30 30m 0");
  EXPECT_EQ(sent.at(46), "10-26 23:00 30m 0");
  EXPECT_EQ(sent.at(95), "10-27 23:30 30m 4");
  EXPECT_THAT(send(changes).notes, HasSubstr("no period 49 in UTC"));
}

TEST_F(MeterFilesTest, RangesOfTimeAreReadByTheirStarts) {
  for (const char* row : {"{0},{1} - {2},1\n", "{0},{1}-{2},1\n", "{0} {1} - {0} {2},x,1\n"}) {
    const std::string text =
        "Date,Time,kWh\n" + each(0, 48, [&](int i) {
          return fmt::format(fmt::runtime(row), "2024-03-01", stamp(30 * i).substr(11), stamp(30 * i + 30).substr(11));
        });
    auto sent = send(text);
    EXPECT_EQ(sent.readings["kWh"].at(47), "03-01 23:30 30m 1") << row;
    EXPECT_EQ(sent.survey.meaning, "energy in kWh, 30m intervals, start stamps");
  }
  EXPECT_EQ(send("time,a\n2024-03-01T00:00-05:00,1\n2024-03-01T01:00-05:00,1\n").readings["a"][0], "03-01 05:00 1h 1");
  EXPECT_THAT(refusal("Time,13/03/2024,14/03/2024\n00:00,1,2\n00:30,1,2\n"), HasSubstr("transpose it"));
}

}  // namespace
}  // namespace millwatch::test
