// The layouts of meter files, and the messages that they make.
#include "daemon/files/meters/holidays.hpp"
#include "tests/unit/meter_files_fixture.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

TEST_F(MeterFilesTest, WideTableGoesAsDenseRows) {
  auto sent = send("time,temp_c,a,b\n2024-03-01 00:00,5,1.5,\n2024-03-01 00:30,6,1,2\n");
  EXPECT_EQ(sent.readings["a"], (Lines{"03-01 00:00 30m 1.5", "03-01 00:30 30m 1"}));
  EXPECT_EQ(sent.readings["b"], (Lines{"03-01 00:00 30m nan", "03-01 00:30 30m 2"}));
  EXPECT_EQ(sent.forms["a"], "ENERGY kWh");
  EXPECT_EQ(sent.forms["temp_c"], "ENERGY c");
  EXPECT_EQ(std::tuple(sent.dense, sent.sparse, sent.survey.meters, sent.survey.readings), std::tuple(1, 0, 2, 3));
  EXPECT_EQ(sent.survey.meaning, "energy in kWh (assumed), 30m intervals, start stamps (assumed)");
}

TEST_F(MeterFilesTest, TableWithoutTimesIsHourlyFrom1970) {
  EXPECT_EQ(send("4\n2\n").readings["meter"], (Lines{"01-01 00:00 1h 4", "01-01 01:00 1h 2"}));
  EXPECT_EQ(send("a,b\n4,1\n2,1\n", {{"interval", "15m"}}).readings["a"][1], "01-01 00:15 15m 2");
}

TEST_F(MeterFilesTest, LongTableHasIdsQualitiesUnitsAndATemperature) {
  auto sent = send(
      "MPAN;Start;End;Consumption;Unit;Status;Temp\n"
      "007;13.03.2024 00:00;13.03.2024 00:30;1,5;Wh;A;4\n"
      "008;13.03.2024 00:00;13.03.2024 00:30;2;kW;estimated;4\n"
      "007;13.03.2024 00:30;13.03.2024 01:00;3;Wh;N;5\n"
      "008;13.03.2024 00:30;13.03.2024 01:00;4;kW;S14;5\n");
  EXPECT_EQ(sent.readings["007"], (Lines{"03-13 00:00 30m 1.5", "03-13 00:30 30m nan"}));
  EXPECT_EQ(sent.readings["008"], (Lines{"03-13 00:00 30m 2e", "03-13 00:30 30m 4e"}));
  EXPECT_EQ(sent.readings["Temp"], (Lines{"03-13 00:00 30m 4", "03-13 00:30 30m 5"}));
  EXPECT_EQ(sent.forms["007"], "ENERGY Wh");
  EXPECT_EQ(sent.forms["008"], "POWER kW");
}

TEST_F(MeterFilesTest, TellsIdsFromReadings) {
  EXPECT_EQ(send("building,time,value\n" + rows(0, 3, 60, "1,") + rows(0, 3, 60, "2,")).names(), (Lines{"1", "2"}));
  EXPECT_EQ(send("time,building,solar\n2024-03-01 00:00,5,1\n2024-03-01 01:00,7,0\n").names(),
            (Lines{"building", "solar"}));
  EXPECT_EQ(send("id,time,kwh\n1,2024-03-01 00:00,5\n2,2024-03-01 01:00,4\n3,2024-03-01 02:00,6\n").names(),
            Lines{"kwh"});
  EXPECT_EQ(send(rows(0, 3, 60, "north,") + rows(0, 3, 60, "south,")).names(), (Lines{"north", "south"}));
  EXPECT_EQ(send("nmi,channel,time,kwh\n" + rows(0, 3, 60, "N1,E1,") + rows(0, 3, 60, "N1,B1,")).names(),
            (Lines{"N1/B1", "N1/E1"}));
  EXPECT_EQ(send("meter,time,in_kWh,out_kWh\nm,2024-03-01 00:00,1,2\nm,2024-03-01 01:00,1,2\n").names(),
            (Lines{"m/in_kWh", "m/out_kWh"}));
  EXPECT_EQ(send("id,date,time,kwh\n1,2024-03-01,00:00,5\n2,2024-03-01,01:00,4\n3,2024-03-01,02:00,6\n").names(),
            Lines{"kwh"});
  const std::string unknown = "flat,time,kwh\n" + rows(0, 20, 60, "x,") + rows(60, 20, 60, "y,");
  EXPECT_THAT(refusal(unknown), HasSubstr("set tag_column"));
  EXPECT_EQ(send(unknown, {{"tag_column", "flat"}}).names(), (Lines{"x", "y"}));
}

TEST_F(MeterFilesTest, UnknownQualityIsAskedAbout) {
  const std::string text = "meter,time,kwh,quality\nm,2024-03-01 00:00,1,V\nm,2024-03-01 01:00,2,X\n";
  EXPECT_THAT(refusal(text), HasSubstr("set quality"));
  EXPECT_EQ(send(text, {{"quality", "V"}}).readings["m"], (Lines{"03-01 00:00 1h 1", "03-01 01:00 1h nan"}));
}

TEST_F(MeterFilesTest, EqualTimesKeepTheOrderOfTheFiles) {
  const auto first = folder_.write("b.csv", "time,m\n2024-03-01 01:00,1\n2024-03-01 02:00,2\n");
  const auto second = folder_.write("a.csv", "meter,time,kwh\nm,2024-03-01 01:00,9\nm,2024-03-01 00:00,8\n");
  EXPECT_EQ(send_all({first, second}).readings["m"],
            (Lines{"03-01 00:00 1h 8", "03-01 01:00 1h 1", "03-01 01:00 1h 9", "03-01 02:00 1h 2"}));
}

TEST_F(MeterFilesTest, DayRowsHaveManyKindsOfHeading) {
  const auto clock = [](int half) { return fmt::format("{:02}:{:02}", half / 2, half % 2 * 30); };
  const std::vector<std::function<std::string(int)>> headings = {[](int i) { return fmt::format("{:.1f}", i / 2.0); },
                                                                 clock,
                                                                 [&](int i) { return clock(i + 1); },
                                                                 [&](int i) { return clock((i + 1) % 48); },
                                                                 [&](int i) { return clock(i) + " - " + clock(i + 1); },
                                                                 [](int i) { return std::to_string(i + 1); },
                                                                 [](int i) { return fmt::format("HH{:02}", i + 1); },
                                                                 [](int i) { return fmt::format("hh_{}", i); }};
  const std::string values = each(0, 48, [](int i) { return fmt::format(",{}", i % 5); });
  for (const auto& heading : headings) {
    const std::string header = each(0, 48, [&](int i) { return "," + heading(i); });
    SCOPED_TRACE(header);
    const Lines alone = send(fmt::format("Day{}\n2024-03-01{}\n", header, values)).readings["meter"];
    ASSERT_EQ(alone.size(), 48);
    EXPECT_EQ(alone[1], "03-01 00:30 30m 1");
    EXPECT_EQ(
        send(fmt::format("Report\n\nMPAN,Reading date{},Total\n12,2024-03-01{},93\n", header, values)).readings["12"],
        alone);
  }
  EXPECT_THAT(refusal("date" + each(3, 48, [&](int i) { return "," + clock(i); }) + "\n2024-03-01" + values.substr(6)),
              HasSubstr("do not divide a day"));
  EXPECT_THAT(refusal("2024-03-01" + values + "\n2024-03-02" + values), HasSubstr("no header says"));
}

TEST_F(MeterFilesTest, DayRowsFollowTheClockChanges) {
  const auto day = [](const std::string& date, int count) {
    return date + each(0, count, [](int i) { return fmt::format(",{}", i % 10); }) + "\n";
  };
  for (const int headings : {48, 50}) {
    const std::string text = "date" + each(1, headings + 1, [](int i) { return fmt::format(",{}", i); }) + "\n" +
                             day("2024-03-30", 48) + day("2024-03-31", 46) + day("2024-10-26", 48) +
                             day("2024-10-27", 50) + day("2024-10-28", 48);
    const Lines sent = send(text, {{"zone", "Europe/London"}}).readings["meter"];
    ASSERT_EQ(sent.size(), 240);
    EXPECT_EQ(sent[93], "03-31 22:30 30m 5");
    EXPECT_EQ(sent[142], "10-26 23:00 30m 0");
    EXPECT_EQ(sent[191], "10-27 23:30 30m 9");
    EXPECT_THAT(send(text).notes, HasSubstr("50 periods for a day of 48; if the clocks changed, set zone"));
  }
}

TEST_F(MeterFilesTest, NumberedMetersAreNoPeriods) {
  const std::string values = each(0, 24, [](int) { return ",1.5"; }) + "\n";
  const std::string header = "time" + each(1, 25, [](int i) { return fmt::format(",{}", i); }) + "\n";
  EXPECT_EQ(send(header + stamp(0) + values + stamp(60) + values).survey.meters, 24);
}

TEST_F(MeterFilesTest, DateAndPeriodAreNeverDailyReadings) {
  const std::string lines = each(1, 49, [](int i) { return fmt::format("2024-03-01,{},{}\n", i, i % 3); });
  EXPECT_EQ(send("date,period,kwh\n" + lines).readings["kwh"][47], "03-01 23:30 30m 0");
  EXPECT_THAT(refusal("date,x,kwh\n" + lines), HasSubstr("same date and no time of day"));
}

std::string nem_day(const std::string& date, const std::string& flag, int count = 48) {
  std::string text = "300," + date;
  for (int i = 0; i < count; ++i) text += fmt::format(",{}", i % 4);
  return text + "," + flag + ",,,20240401000000,\n";
}

TEST_F(MeterFilesTest, Nem12) {
  const std::string text = "100,NEM12,202404010000,A,B\n200,NMI1,E1Q1,1,E1,N1,S,WH,30,\n" + nem_day("20240301", "V") +
                           "400,1,1,A,,\n400,2,2,F14,,\n400,3,3,N,,\n400,4,48,A,,\n500,O,S1,20240301,\n" +
                           nem_day("20240302", "A", 47) + nem_day("20240303", "E52") +
                           "200,NMI1,E1Q1,2,Q1,,S,kVArh,30,\n" + nem_day("20240301", "A");
  auto sent = send(text + "900\n");
  EXPECT_EQ(sent.names(), Lines{"NMI1/E1"});
  EXPECT_EQ(sent.forms["NMI1/E1"], "ENERGY Wh");
  const Lines& readings = sent.readings["NMI1/E1"];
  ASSERT_EQ(readings.size(), 96);
  EXPECT_EQ(Lines(readings.begin(), readings.begin() + 4),
            (Lines{"03-01 00:00 30m 0", "03-01 00:30 30m 1e", "03-01 01:00 30m nan", "03-01 01:30 30m 3"}));
  EXPECT_EQ(readings[95], "03-03 23:30 30m 3e");
  for (const char* note : {"site.csv:9 (not 48 values", "'NMI1/Q1' (kVArh)", "at face value"}) {
    EXPECT_THAT(sent.notes, HasSubstr(note));
  }
  EXPECT_THAT(send(text).notes, HasSubstr("does not end with a 900"));
  for (const auto& [zone, first] : Given{{"Australia/Adelaide", "02-29 14:00"},
                                         {"Australia/Perth", "02-29 16:00"},
                                         {"Pacific/Auckland", "02-29 12:00"}}) {
    EXPECT_THAT(send(text, {{"zone", zone}}).readings["NMI1/E1"][0], HasSubstr(first));
  }
  EXPECT_THAT(refusal(text, {{"interval", "15m"}}), HasSubstr("interval is 15m"));

  const auto weather = folder_.write("weather.csv", "time,Temperature (°F)\n" + rows(0, 3, 60));
  sent = send_all({folder_.write("nem.csv", text), weather});
  EXPECT_EQ(sent.forms[sent.survey.temperature], "ENERGY °F");
  EXPECT_EQ(sent.readings[sent.survey.temperature][1], "03-01 01:00 1h 2");
}

TEST_F(MeterFilesTest, Nem13) {
  auto sent = send(
      "100,NEM13,202404010000,A,B\n"
      "250,NMI2,11,1,11,11,S,E,0100.0,20240101090000,A,,,0350.5,20240331090000,E62,,,250.5,kWh,20240701,,\n900\n");
  EXPECT_EQ(sent.readings["NMI2/11"], Lines{"01-01 09:00 90d 250.5e"});
}

TEST_F(MeterFilesTest, MessagesKeepToTheirLimits) {
  const std::string wide =
      "time" + each(0, 300, [](int i) { return fmt::format(",m{}", i); }) + "\n" + each(0, 30, [](int row) {
        return stamp(60 * row) + each(0, 300, [&](int i) { return fmt::format(",{}", i * (row % 2)); }) + "\n";
      });
  const std::string tall =
      "meter,time,kwh\n" + each(0, 100, [](int i) { return rows(0, 9, 60, fmt::format("m{},", i)); });
  for (const std::string& text : {wide, tall}) {
    bytes_ = std::size_t{1} << 22;
    span_ = Duration::max();
    const auto whole = send(text);
    bytes_ = 4096;
    const auto small = send(text, {{"lateness", "4h"}});
    EXPECT_EQ(small.readings, whole.readings);
    EXPECT_LE(small.largest, bytes_);
    EXPECT_LE(small.longest, 1h);
    bytes_ = std::size_t{1} << 22;
    span_ = 3h;
    EXPECT_EQ(send(text).longest, 2h);
  }
}

TEST_F(MeterFilesTest, FleetIsSplitAtTheTagLimit) {
  constexpr int kMeters = 70'000;
  bytes_ = std::size_t{1} << 26;
  const std::string values = each(0, kMeters, [](int) { return ",1"; }) + "\n";
  const auto sent = send("time" + each(0, kMeters, [](int i) { return fmt::format(",m{}", i); }) + "\n" + stamp(0) +
                         values + stamp(60) + values);
  EXPECT_EQ(sent.readings.size(), kMeters);
  EXPECT_EQ(sent.dense, 2);
}

TEST_F(MeterFilesTest, Holidays) {
  const auto read = [&](std::string_view text, const files::TableOptions& options = {}) {
    std::string days;
    for (const auto day : files::read_holidays(folder_.write("days.csv", text), options))
      days += format_time(day).substr(5, 6);
    return days;
  };
  EXPECT_EQ(read("2024-12-25\n2024-01-01\n2024-12-25"), "01-01 12-25 ");
  EXPECT_EQ(read("Holidays, as of 2023-11-02\n\nName;Date\nEarly May;06.05.2024\nChristmas;25.12.2024\n"),
            "05-06 12-25 ");
  EXPECT_EQ(read("Early May,06-05-2024\nChristmas,25-12-2024\n"), "05-06 12-25 ");
  EXPECT_EQ(read("Wednesday, December 25, 2024\n26 Dec 2024 Boxing Day\n"), "12-25 12-26 ");
  EXPECT_EQ(read("from,to\n20241224,20241226\n20241231,\n"), "12-24 12-25 12-26 12-31 ");
  EXPECT_EQ(read("date,observed\n2021-12-25,2021-12-27\n"), "12-25 12-27 ");
  EXPECT_EQ(read("01/05/2024\n", {.date_order = "month_first"}), "01-05 ");
  EXPECT_EQ(read("17th February 2025\nAugust 1st, 2025\n2nd of May 2025\n"), "02-17 05-02 08-01 ");
  EXPECT_EQ(read("date,holiday\n2025-02-16,0\n2025-02-17,1\n2025-02-18,0\n"), "02-17 ");
  EXPECT_EQ(read("date;weekend;IsHoliday\n2025-02-16;true;false\n2025-02-17;false;true\n"), "02-17 ");
  EXPECT_EQ(read("date,holiday\n2025-02-16,\n2025-02-17,Fair\n2025-02-18,\n"), "02-17 ");
  EXPECT_EQ(read("date,holiday,bunting\n2025-02-16,Fair,true\n2025-02-17,Fast,false\n"), "02-16 02-17 ");
  const auto refused = [&](std::string_view text) { return refusal_in([&] { read(text); }); };
  EXPECT_THAT(refused("01/05/2024\n"), HasSubstr("set date_order"));
  EXPECT_THAT(refused("date\n2024-12-25\nEaster\n"), HasSubstr("days.csv:3: 'Easter' holds no date"));
  EXPECT_THAT(refused("2024-02-30\n"), HasSubstr("days.csv:1: there is no such date"));
  EXPECT_THAT(refused("2024-12-31,2024-12-24\n"), HasSubstr("not a range"));
  EXPECT_THAT(refused("date,open\n2025-02-16,0\n2025-02-17,1\n"), HasSubstr("head it holiday"));
  EXPECT_THAT(refused("date\n"), HasSubstr("no dates"));
}

}  // namespace
}  // namespace millwatch::test
