// What the readings in meter files are taken to mean, and when the user is asked.
#include "tests/unit/meter_files_fixture.hpp"

namespace millwatch::test {
namespace {

using ::testing::HasSubstr;

TEST_F(MeterFilesTest, EachMeterHasItsOwnInterval) {
  auto sent = send("meter,time,kwh\n" + rows(0, 8, 15, "a,") + rows(0, 2, 30, "b,") + rows(120, 2, 60, "b,"));
  EXPECT_EQ(sent.readings["a"][7], "03-01 01:45 15m 2");
  EXPECT_EQ(sent.readings["b"][3], "03-01 03:00 30m 2");
  EXPECT_EQ(sent.survey.meaning, "energy in kWh, 15m and 30m intervals, start stamps (assumed)");

  sent = send("time,a,b\n" + each(0, 8, [](int i) { return stamp(30 * i) + (i % 2 == 0 ? ",1,2\n" : ",1,\n"); }));
  EXPECT_EQ(sent.readings["b"],
            (Lines{"03-01 00:00 1h 2", "03-01 01:00 1h 2", "03-01 02:00 1h 2", "03-01 03:00 1h 2"}));
  sent = send("time,a\n" + each(0, 20, [](int i) { return fmt::format("{}:{:02},1\n", stamp(15 * i), i * 7 % 20); }));
  EXPECT_EQ(sent.survey.meaning, "energy in kWh (assumed), 15m intervals, start stamps (assumed)");
}

TEST_F(MeterFilesTest, SpacingMayChangeForGood) {
  auto sent = send("time,a\n" + rows(0, 8, 60) + rows(480, 8, 15) + rows(600, 8, 30));
  EXPECT_EQ(sent.readings["a"][7], "03-01 07:00 1h 2");
  EXPECT_EQ(sent.readings["a"][8], "03-01 08:00 15m 1");
  EXPECT_EQ(sent.readings["a"][16], "03-01 10:00 30m 1");
  EXPECT_THAT(sent.notes, HasSubstr("'a' from 1h to 15m at 2024-03-01 08:00"));

  sent = send("end,a\n" + rows(60, 8, 60) + rows(495, 8, 15));
  EXPECT_EQ(sent.readings["a"][7], "03-01 07:00 1h 2");
  EXPECT_EQ(sent.readings["a"][8], "03-01 08:00 15m 1");
  EXPECT_THAT(send("time,a\n" + rows(0, 8, 60) + rows(200, 1, 60) + rows(480, 8, 60)).notes, HasSubstr("overlap"));
  EXPECT_EQ(send("time,a\n" + rows(0, 4, 15) + rows(60, 9, 60)).readings["a"][4], "03-01 01:00 1h 1");
  // Every other row is missing for a while.
  EXPECT_EQ(send("time,a\n" + rows(0, 8, 30) + rows(240, 8, 60) + rows(720, 8, 30)).readings["a"][9],
            "03-01 05:00 30m 2");
}

TEST_F(MeterFilesTest, IntervalMustFitTheFile) {
  const std::string text = "time,a\n" + rows(0, 8, 30);
  EXPECT_THAT(refusal(text, {{"interval", "1h"}}), HasSubstr("interval is 1h, but 'a' has readings 30m apart"));
  EXPECT_THAT(refusal(text, {{"interval", "15m"}}), HasSubstr("interval is 15m"));
  EXPECT_THAT(refusal("time,a\n" + rows(30, 1, 30)), HasSubstr("set interval"));
  EXPECT_EQ(send("time,a\n" + rows(30, 1, 30), {{"interval", "5m"}}).readings["a"], Lines{"03-01 00:30 5m 1"});
  EXPECT_THAT(refusal("time,a\n" + each(0, 6, [](int i) { return fmt::format("{}:{}0,1\n", stamp(0), i); })),
              HasSubstr("10s apart"));
}

TEST_F(MeterFilesTest, UnitsComeFromHeadings) {
  const std::string values = rows(0, 3, 60);
  for (const auto& [heading, form] : Given{{"Usage_kWh", "ENERGY kWh"},
                                           {"Main (Wh)", "ENERGY Wh"},
                                           {"Main [kW]", "POWER kW"},
                                           {"KWH/hh (per half hour)", "ENERGY kWh"},
                                           {"power_W", "POWER W"},
                                           {"energyMWh", "ENERGY MWh"},
                                           {"usageWh", "ENERGY Wh"},
                                           {"Usage K Wh", "ENERGY kWh"},
                                           {"Main (kW h)", "ENERGY kWh"},
                                           {"Kilowatt-hours", "ENERGY kWh"},
                                           {"Block C", "ENERGY kWh"},
                                           {"W Wing", "ENERGY kWh"},
                                           {"m3", "ENERGY kWh"}}) {
    EXPECT_EQ(send(fmt::format("time,{}\n{}", heading, values)).forms[heading], form) << heading;
  }
  EXPECT_EQ(send("time,a\n,MW\n" + values).forms["a"], "POWER MW");
  EXPECT_EQ(send("time,a\n" + values, {{"measure", "power"}}).forms["a"], "POWER kW");
  EXPECT_THAT(refusal("time,a_kWh\n" + values, {{"unit", "Wh"}}), HasSubstr("is in kWh, but unit is Wh"));
  EXPECT_THAT(refusal("time,a_kW\n" + values, {{"measure", "energy"}}), HasSubstr("but measure is energy"));
  EXPECT_THAT(refusal("time,Demand\n" + values), HasSubstr("set unit"));
  EXPECT_THAT(refusal("time,gas (m3)\n" + values), HasSubstr("set unit"));
  EXPECT_EQ(send("time,gas_m3\n" + values, {{"unit", "11.2kWh"}}).forms["gas_m3"], "ENERGY 11.2kWh");
}

TEST_F(MeterFilesTest, OnlyColumnsOfEnergyAreMetersIfSomeSaySo) {
  const std::string text = "time,Use_kWh,Lag_kVarh,CO2(tCO2),Power_Factor,NSM,WeekStatus\n" +
                           each(0, 3, [](int i) { return stamp(60 * i) + ",1,2,3,4,5,Monday\n"; });
  const auto sent = send(text);
  EXPECT_EQ(sent.names(), Lines{"Use_kWh"});
  EXPECT_THAT(sent.notes, HasSubstr("'Lag_kVarh' (kVarh)"));
  EXPECT_THAT(sent.notes, HasSubstr("'Power_Factor' and 'NSM'. List the meters in meters"));
  EXPECT_EQ(send(text, {{"meters", "NSM"}, {"meters", "Use_kWh"}}).names(), (Lines{"NSM", "Use_kWh"}));
}

TEST_F(MeterFilesTest, MetersAndExclude) {
  const std::string text = "meter,time,kwh\n" + rows(0, 3, 60, "north,") + rows(600, 3, 60, "south,");
  const auto sent = send(text, {{"exclude", "north"}, {"exclude", "suoth"}});
  EXPECT_EQ(sent.names(), Lines{"south"});
  EXPECT_THAT(sent.notes, HasSubstr("'suoth' (nearest: 'south')"));
  EXPECT_THAT(refusal(text, {{"meters", "nort"}}), HasSubstr("leave no meter; meters names 'nort' (nearest: 'north')"));
}

TEST_F(MeterFilesTest, Temperature) {
  const auto table = [](const std::string& header, const std::string& values) {
    return "time," + header + "\n" + stamp(0) + "," + values + "\n" + stamp(60) + "," + values + "\n";
  };
  const std::string two = table("a,Temp out,Temp in", "1,5,20");
  EXPECT_THAT(refusal(two), HasSubstr("set temperature to the outdoor one"));
  EXPECT_EQ(send(two, {{"temperature", "temp OUT"}}).names(), (Lines{"a", "temp OUT"}));
  EXPECT_EQ(send(two, {{"temperature", "none"}}).names(), Lines{"a"});
  EXPECT_EQ(send(two, {{"temperature", "oat"}}).survey.temperature, "");
  EXPECT_THAT(refusal(table("a,temp", "1,75")), HasSubstr("set temperature_unit"));
  EXPECT_EQ(send(table("a,temp", "1,75"), {{"temperature_unit", "f"}}).forms["temp"], "ENERGY °F");
  EXPECT_THAT(refusal(table("a,temp_c", "1,5"), {{"temperature_unit", "f"}}), HasSubstr("but temperature_unit is f"));
  EXPECT_EQ(send(table("outside", "5"), {{"temperature", "outside"}}).survey.meters, 0);
  EXPECT_EQ(send("meter,time,kwh\n" + rows(0, 3, 60, "a,") + rows(0, 3, 60, "temp_c,")).survey.temperature, "temp_c");
  pick_temperature_ = false;
  const auto sent = send(table("a,temp", "1,5"));
  EXPECT_EQ(sent.names(), Lines{"a"});
  EXPECT_THAT(sent.notes, HasSubstr("Set temperature"));
}

TEST_F(MeterFilesTest, EndStampsAreProvedOrAskedAbout) {
  const std::string day = rows(30, 47, 30);
  for (const std::string& text : {"time,a\n" + day + "2024-03-01 00:00,7\n", "time,a\n" + day + "2024-03-01 24:00,7\n",
                                  "Interval End,a\n" + day + "2024-03-02 00:00,7\n"}) {
    auto sent = send(text);
    EXPECT_EQ(sent.readings["a"].front(), "03-01 00:00 30m 1");
    EXPECT_EQ(sent.readings["a"].back(), "03-01 23:30 30m 7");
    EXPECT_THAT(sent.notes, HasSubstr("read as the ends"));
    EXPECT_THAT(refusal(text, {{"stamps", "start"}}), HasSubstr("stamps is start"));
  }
  const std::string open = "time,a\n" + rows(30, 48, 30);
  EXPECT_THAT(refusal(open), HasSubstr("set stamps"));
  EXPECT_EQ(send(open, {{"stamps", "start"}}).readings["a"][0], "03-01 00:30 30m 1");
  EXPECT_EQ(send(open, {{"stamps", "end"}}).readings["a"][0], "03-01 00:00 30m 1");
  // A correction of the day's first reading.
  EXPECT_EQ(send("time,a\n" + rows(0, 48, 30) + stamp(0) + ",7\n").readings["a"][1], "03-01 00:00 30m 7");
  auto mixed = send("meter,end,kwh\n" + rows(15, 8, 15, "a,") + rows(60, 2, 60, "b,"));
  EXPECT_EQ(mixed.readings["b"], (Lines{"03-01 00:00 1h 1", "03-01 01:00 1h 2"}));
}

TEST_F(MeterFilesTest, Registers) {
  const std::string values =
      each(0, 80, [](int i) { return fmt::format("{},{}\n", stamp(15 * i), (900 + 3 * i) % 1000); });
  auto sent = send("time,register_kwh\n" + values, {{"stamps", "end"}});
  EXPECT_EQ(sent.forms["register_kwh"], "REGISTER kWh");
  EXPECT_EQ(sent.readings["register_kwh"][1], "03-01 00:15 903");
  EXPECT_THAT(sent.notes, HasSubstr("modulus and max_power"));
  EXPECT_THAT(refusal("time,kwh\n" + values), HasSubstr("set measure"));
  EXPECT_THAT(refusal("time,kwh\n" + values.substr(0, 5 * 21)), HasSubstr("set measure"));
  EXPECT_EQ(send("time,kwh\n" + values, {{"measure", "register"}}).survey.meaning, "registers in kWh");
  EXPECT_EQ(send("time,kwh\n" + values, {{"measure", "energy"}}).forms["kwh"], "ENERGY kWh");
  EXPECT_THAT(refusal("time,cumulative\n" + rows(0, 40, 60)), HasSubstr("often falls"));
}

TEST_F(MeterFilesTest, DaylightSaving) {
  const auto starts = [&](const std::string& heading, const std::string& date, const Lines& clocks) {
    std::string text = "meter," + heading + ",kwh\n";
    for (const std::string& clock : clocks) text += fmt::format("a,{0} {1},1\nb,{0} {1},1\n", date, clock);
    auto sent = send(text, {{"zone", "Europe/London"}});
    EXPECT_EQ(sent.readings["a"], sent.readings["b"]);
    std::string found;
    for (const std::string& reading : sent.readings["a"]) found += reading.substr(6, 6);
    return found + (sent.notes.find("Rejected 2 readings") != std::string::npos ? "rejected" : "");
  };
  const auto both_ways = [&](const std::string& heading, const Lines& clocks, const std::string& expected) {
    EXPECT_EQ(starts(heading, "2024-10-27", clocks), expected);
    EXPECT_EQ(starts(heading, "2024-10-27", Lines(clocks.rbegin(), clocks.rend())), expected);
  };
  both_ways("time", {"00:30", "01:00", "01:30", "01:00", "01:30", "02:00"}, "23:30 00:00 00:30 01:00 01:30 02:00 ");
  both_ways("end", {"00:30", "01:00", "01:30", "01:00", "01:30", "02:00"}, "23:00 23:30 00:00 00:30 01:00 01:30 ");
  both_ways("end", {"00:30", "01:00", "01:30", "02:00", "01:30", "02:00"}, "23:00 23:30 00:00 00:30 01:00 01:30 ");
  EXPECT_EQ(starts("time", "2024-03-31", {"00:00", "00:30", "01:00", "02:00"}), "00:00 00:30 01:00 rejected");
  EXPECT_EQ(starts("end", "2024-03-31", {"00:30", "01:00", "01:30", "02:30"}), "00:00 00:30 01:00 rejected");
}

TEST_F(MeterFilesTest, LoneMetersTakeANameOrTheirFiles) {
  const Paths paths = {folder_.write("north.csv", "time,kWh\n" + rows(0, 4, 60)),
                       folder_.write("south.csv", "time,kWh\n" + rows(60, 4, 60))};
  EXPECT_THAT(refusal_in([&] { send_all(paths); }), HasSubstr("set meter_name"));
  EXPECT_EQ(send_all(paths, {{"meter_name", "file"}}).names(), (Lines{"north", "south"}));
  EXPECT_EQ(send_all(paths, {{"meter_name", "plant"}}).readings["plant"].size(), 8);
  EXPECT_EQ(send_all({paths[0], folder_.write("later.csv", "time,kWh\n" + rows(240, 4, 60))}).names(), Lines{"kWh"});
}

TEST_F(MeterFilesTest, FilesOfOneMeterMayDifferInUnit) {
  MeterFiles feed({folder_.write("1.csv", "time,a\n,Wh\n" + rows(0, 2, 60)),
                   folder_.write("2.csv", "time,a\n,kWh\n" + rows(120, 2, 60))},
                  settings_of({}));
  for (const char* unit : {"Wh", "kWh"}) {
    ASSERT_TRUE(feed.next());
    EXPECT_EQ(feed.header().sparse().units(0), unit);
  }
  EXPECT_FALSE(feed.next());
}

}  // namespace
}  // namespace millwatch::test
