// Names and titles that look like units, zones or weather.
#include "tests/unit/meter_files_fixture.hpp"

namespace millwatch::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

class MeterFileNamesTest : public MeterFilesTest {
 protected:
  static std::string table(const std::string& header) {
    const std::string cells = each(0, std::ranges::count(header, ',') + 1, [](int) { return ",1"; });
    return "time," + header + "\n" + each(0, 3, [&](int i) { return stamp(60 * i) + cells + "\n"; });
  }

  /// The units of all that is sent, by name.
  std::string units(const std::string& text, const Given& given = {}) const {
    std::string found;
    for (const auto& [name, form] : send(text, given).forms) found += form.substr(form.find(' '));
    return found.substr(1);
  }

  /// In UTC, of noon on a summer's day.
  std::string noon(const std::string& title, const Given& given, const std::string& heading = "time") const {
    const std::string text = fmt::format("{}\n\n{},a\n2024-07-13 12:00,1\n2024-07-13 13:00,2\n", title, heading);
    return send(text, given).readings["a"].at(0).substr(6, 5);
  }
};

TEST_F(MeterFileNamesTest, TitleSetsAUnitThatItPlainlyStates) {
  for (const auto& [title, unit] : Given{{"Consumption 2025 Wh", "Wh"},
                                         {"Library consumption in Wh", "Wh"},
                                         {"All values in watts", "W"},
                                         {"Unit: W", "W"},
                                         {"Unit of measure,MW", "MW"},
                                         {"ENERGY WH", "Wh"},
                                         {"Watts Building\nUnits: kWh", "kWh"},
                                         {"KW Motors usage (MWh)", "MWh"},
                                         {"Use (Wh) and cost (£)", "Wh"},
                                         {"Wing: W", "kWh"},
                                         {"Wing,W", "kWh"},
                                         {"Total 1234 kWh", "kWh"}}) {
    SCOPED_TRACE(title);
    EXPECT_EQ(units(title + "\n\n" + table("a,b,c")), fmt::format("{0} {0} {0}", unit));
  }
}

TEST_F(MeterFileNamesTest, DoubtfulTitleIsAskedAbout) {
  for (const std::string title : {"Watts Building", "North WH", "North WH consumption", "KW Motors", "Megawatt Park",
                                  "Gal Hall", "Site,KW", "Block (W)", "Consumption March 25 Wh", "Meter 3 kW", "Watts",
                                  "Unit 5: W", "Peak District demand in kW", "Power in kW and energy in Wh"}) {
    SCOPED_TRACE(title);
    const std::string text = title + "\n\n" + table("a,b");
    EXPECT_THAT(refusal(text), HasSubstr("going by the file's title; set unit"));
    EXPECT_EQ(units(text, {{"unit", "kWh"}}), "kWh kWh");
    EXPECT_EQ(units(title + "\n\n" + table("a (Wh),b (Wh)")), "Wh Wh");
  }
}

TEST_F(MeterFileNamesTest, NameThatLooksLikeAUnitIsAskedAbout) {
  for (const std::string name : {"Pump kW house", "Block (W)", "North WH", "North WH usage", "Flat 3 MW", "Solar 50 kW",
                                 "Watts Building", "Mary Watts", "Battery 5MWh", "Unit 4 WH"}) {
    SCOPED_TRACE(name);
    for (const std::string& text : {table(name), table("a,b," + name), table("a kWh,b kWh," + name),
                                    "meter,time,value\n" + rows(0, 3, 60, name + ",")}) {
      EXPECT_THAT(refusal(text), AllOf(HasSubstr(name), HasSubstr("set unit")));
      EXPECT_EQ(send(text, {{"unit", "kWh"}}).forms[name], "ENERGY kWh");
    }
    EXPECT_EQ(units(table("a,b," + name), {{"unit", "kWh"}}), "kWh kWh kWh");
  }
  for (const char* header : {"North WH,South WH", "a,Gal Hall", "a,AUD 1", "a,North (A)"}) {
    EXPECT_THAT(refusal(table(header)), HasSubstr("set unit")) << header;
    EXPECT_EQ(units(table(header), {{"unit", "kWh"}}), "kWh kWh") << header;
  }
}

TEST_F(MeterFileNamesTest, OtherWordsAndColumnsSettleAUnit) {
  for (const auto& [header, expected] : Given{{"Fridge (W),Oven (W)", "W W"},
                                              {"Chiller 1 kW,Chiller 2 kW", "kW kW"},
                                              {"Chiller 1 kWh,Chiller 1 kW", "kWh"},
                                              {"Block (E),Block (W)", "kWh kWh"},
                                              {"Block (A),Block (B)", "kWh kWh"},
                                              {"Gym (kW),Gym (A),Gym (V)", "kW"},
                                              {"a,Voltage (V)", "kWh"},
                                              {"Watts Building (Wh)", "Wh"},
                                              {"Wh delivered", "Wh"},
                                              {"a,outside (deg F)", "kWh deg F"},
                                              {"PJME_MW", "MW"},
                                              {"Gym demand KW", "kW"}}) {
    SCOPED_TRACE(header);
    EXPECT_EQ(units(table(header)), expected);
  }
}

TEST_F(MeterFileNamesTest, FewColumnsWithAUnitPushNoOthersOut) {
  const std::string text = table("a,b,c (Wh)");
  EXPECT_THAT(refusal(text), AllOf(HasSubstr("not 'a' and 'b'"), HasSubstr("set unit")));
  EXPECT_EQ(units(text, {{"unit", "kWh"}}), "kWh kWh Wh");
  EXPECT_EQ(units(table("A (Wh),B (Wh),North WH"), {{"unit", "kWh"}}), "Wh Wh kWh");
  EXPECT_EQ(units("Units: MWh\n\n" + text), "MWh MWh Wh");
  EXPECT_EQ(units(text, {{"exclude", "a"}, {"exclude", "b"}}), "Wh");
  EXPECT_EQ(units(text, {{"meters", "c (Wh)"}}), "Wh");
  EXPECT_EQ(send(table("kWh,visitors"), {{"exclude", "visitors"}, {"meter_name", "m"}}).names(), Lines{"m"});
}

TEST_F(MeterFileNamesTest, OneWordOfANameLeavesNoMeterOut) {
  for (const std::string name : {"Solar", "Press", "Radiation Oncology", "Cloud Suite", "X Factor Gym",
                                 "Pressure Washer", "Kelvin Building", "Wind Tunnel"}) {
    EXPECT_TRUE(send(table("a,temp_c," + name)).forms.contains(name)) << name;
  }
  EXPECT_EQ(send(table("Radiation Oncology,Cloud Suite,temp_c,humidity,wind_speed")).names(),
            (Lines{"Cloud Suite", "Radiation Oncology", "temp_c"}));
  const auto sent = send(table("Solar,Wind,temp_c"));
  EXPECT_EQ(sent.survey.meters, 2);
  EXPECT_THAT(sent.notes, HasSubstr("Exclude any that is weather"));
  EXPECT_EQ(send(table("Price Building kWh,Day rate kWh,Shop/kWh,Cost Centre kWh")).survey.meters, 4);
  EXPECT_EQ(send(table("a kWh,Price (p/kWh),EUR/MWh,price_per_kWh,Unit rate kWh,kWh/m2,Power Factor")).names(),
            Lines{"a kWh"});
}

TEST_F(MeterFileNamesTest, WhatMayBeWeatherIsAskedAbout) {
  const std::string text = table("a,Solar,temp_c,humidity");
  EXPECT_THAT(refusal(text), HasSubstr("'Solar' may be weather or a meter; exclude"));
  EXPECT_EQ(send(text, {{"exclude", "Solar"}}).survey.meters, 1);
  EXPECT_EQ(send(text, {{"meters", "Solar"}, {"meters", "a"}}).survey.meters, 2);
  for (const std::string name : {"Gym", "Solar"}) {
    EXPECT_THAT(refusal(table(name + ",temp,dwpt,rhum,wspd,pres")), HasSubstr(name + "' may be weather"));
  }
  EXPECT_THAT(refusal(table("a,Temp Office")), HasSubstr("may be a temperature or a meter"));
  EXPECT_EQ(send(table("a,Temp Office"), {{"meters", "a"}, {"meters", "Temp Office"}}).survey.meters, 2);
}

TEST_F(MeterFileNamesTest, ZoneInATitleKeepsItsSummerTime) {
  const Given london = {{"zone", "Europe/London"}};
  for (const char* title : {"Europe/London (GMT)", "Time zone: Europe/London (GMT)", "Timezone,Europe/London"}) {
    EXPECT_EQ(noon(title, london), "11:00") << title;
    EXPECT_EQ(noon(title, {}), "11:00") << title;
  }
  for (const char* title :
       {"(UTC+00:00) Dublin, Edinburgh, Lisbon, London", "Time zone: (UTC+00:00) Dublin, Edinburgh, Lisbon, London",
        "Time zone,\"(UTC) Dublin, Edinburgh, Lisbon, London\"", "Time zone: GMT Standard Time"}) {
    SCOPED_TRACE(title);
    EXPECT_EQ(noon(title, london), "11:00");
    EXPECT_THAT(refusal_in([&] { noon(title, {}); }), HasSubstr("set file_zone"));
    EXPECT_THAT(refusal_in([&] { noon(title, {{"zone", "Europe/Berlin"}}); }), HasSubstr("set file_zone"));
  }
  EXPECT_EQ(noon("Time zone: (GMT-05:00) Eastern Time (US & Canada)", {{"zone", "America/New_York"}}), "16:00");
  EXPECT_EQ(noon("Report", london, "Time Europe/London (GMT)"), "11:00");
  EXPECT_EQ(noon("Time zone: Europe/London", london, "Time (UTC)"), "12:00");
}

TEST_F(MeterFileNamesTest, OffsetInATitleMayBeThatOfALocalClock) {
  const Given london = {{"zone", "Europe/London"}};
  for (const char* title : {"Time zone: GMT", "Time zone: UTC+01:00", "Time zone: London (UTC)",
                            "Time zone: Berlin (GMT+2)", "Times are UTC (site: Europe/London)"}) {
    SCOPED_TRACE(title);
    EXPECT_THAT(refusal_in([&] { noon(title, london); }), HasSubstr("set file_zone"));
    EXPECT_EQ(noon(title, {{"zone", "Europe/London"}, {"file_zone", "Etc/GMT-1"}}), "11:00");
  }
  for (const char* title : {"All times are UTC", "Time zone: (UTC) Coordinated Universal Time"}) {
    EXPECT_EQ(noon(title, london), "12:00") << title;
  }
  EXPECT_EQ(noon("Time zone: UTC+10", london), "02:00");
}

TEST_F(MeterFileNamesTest, PlainZoneCountsAnywhereInTheTitles) {
  for (const char* title :
       {"All times are UTC (not local time)", "All times are GMT (not BST)", "Note: timestamps are UTC, not local time",
        "All times are GMT and are not adjusted for BST", "Times are in GMT (no daylight saving)",
        "Times are GMT, not BST", "Site,Leeds,Time zone,UTC", "Site,Time zone,Unit\nLeeds,UTC,kWh", "All data in UTC",
        "Time: UTC", "Half-hourly data (UTC)", "Generated 2024-08-01 10:00 BST; all times UTC"}) {
    EXPECT_EQ(noon(title, {{"zone", "Europe/London"}}), "12:00") << title;
  }
  EXPECT_EQ(noon("Report", {{"zone", "Europe/London"}}, "Time (UTC not local)"), "12:00");
  EXPECT_EQ(noon("Time zone: Europe/Berlin", {}, "Local time"), "10:00");
  EXPECT_THAT(send("Site,Time zone\nLeeds,UTC\ntime,kWh\n" + rows(0, 3, 60), {{"zone", "Asia/Tokyo"}}).notes,
              HasSubstr("were read as UTC"));
}

TEST_F(MeterFileNamesTest, WhatMayBeAnotherZoneIsAskedAbout) {
  const auto check = [&](const char* title, const char* zone, const char* heading) {
    SCOPED_TRACE(fmt::format("{} / {} in {}", title, heading, zone));
    EXPECT_THAT(refusal_in([&] { noon(title, {{"zone", zone}}, heading); }), HasSubstr("set file_zone"));
    EXPECT_EQ(noon(title, {{"zone", zone}, {"file_zone", "Etc/GMT-3"}}, heading), "09:00");
  };
  for (const char* title :
       {"Time zone: CET", "All times are AEST", "Half-hourly data (EST)", "Time zone: Central European Time",
        "Time zone: Eastern Standard Time", "Time zone,Romance", "Times are in Berlin time",
        "Library electricity (UTC)", "UTC Sheffield", "UTC offset,60", "Times are +10:00",
        "Times are UTC, add an hour for local time", "Times are not adjusted for daylight saving",
        "Period: 2024-07-13 00:00 UTC to 2024-07-14 00:00 UTC", "Time zone: Europe/London\nAll data in UTC"}) {
    check(title, "Europe/London", "time");
  }
  check("Time zone: CET", "UTC", "time");
  check("Time zone: CET", "Europe/Berlin", "time");
  check("Report", "Australia/Adelaide", "Time (AEST)");
  check("Report", "Europe/London", "time_cet");
  check("Report", "UTC", "Local time (UTC+1)");
  check("All times are UTC", "Europe/London", "Local time");
}

TEST_F(MeterFileNamesTest, WhatMakesNoDifferenceToTheZoneIsNotAskedAbout) {
  for (const char* title :
       {"Exported 2024-08-01 10:00 UTC,Zone 3", "Created,2024-08-01T10:00:00+01:00", "WEST WING", "Block (WEST)",
        "Dutch Barn 2024-07", "Mgmt report", "EST. ANNUAL USE", "CT ratio,200", "Time of use report", "Meter No 5",
        "All times are local", "Times are local, not UTC", "Time zone: GMT/BST", "Time zone: London",
        "All times are UK time", "Site,Time zone,Unit\nLeeds,Local,kWh", "Time zone:", "Times are local (GMT+1)"}) {
    EXPECT_EQ(noon(title, {{"zone", "Europe/London"}}), "11:00") << title;
  }
  EXPECT_EQ(noon("UTC Sheffield", {}), "12:00");
  EXPECT_EQ(noon("Report", {{"zone", "Australia/Brisbane"}}, "Time (AEST)"), "02:00");
  EXPECT_EQ(noon("Report", {{"zone", "Europe/Berlin"}}, "Time (CET/CEST)"), "10:00");
  EXPECT_EQ(noon("Time zone: CST/CDT", {{"zone", "America/Chicago"}}), "17:00");
  EXPECT_EQ(noon("Time zone: Eastern Time", {{"zone", "America/New_York"}}), "16:00");
}

TEST_F(MeterFileNamesTest, UnitOfAFigureIsNotThatOfTheTable) {
  for (const std::string title :
       {"Site,MPAN,Annual use (MWh)\nLeeds,1200012345678,350", "Total consumption (MWh),3.4,,Total cost,500",
        "Site,Leeds,Agreed supply (kW),250", "Site,Leeds,PV size (kW),50", "Site,Leeds,PV (kW),,50",
        "Site,Leeds,PV (kW),n/a", "Site,Leeds,Annual use,350,MWh", "Contract volume,350 MWh"}) {
    EXPECT_EQ(units(title + "\n" + table("a")), "kWh") << title;
  }
  for (const std::string title :
       {"Interval data (kW),30", "Interval,30,kW", "Electricity (kW)\n1200012345678", "Consumption (Wh),2024",
        "PV (kW),about 50", "PV (kW) 50", "Annual use (MWh),not known"}) {
    const std::string text = title + "\n\n" + table("a");
    EXPECT_THAT(refusal(text), HasSubstr("set unit")) << title;
    EXPECT_EQ(units(text, {{"unit", "kWh"}}), "kWh") << title;
  }
  EXPECT_EQ(units("Site,12,Consumption (Wh)\n\n" + table("a")), "Wh");
}

TEST_F(MeterFileNamesTest, LetterWIsWattsOrANameOrAskedAbout) {
  for (const std::string title : {"All values in W per half hour", "All values in W (average)",
                                  "Power in W per circuit", "Unit: W per circuit"}) {
    EXPECT_EQ(units(title + "\n\n" + table("a")), "W") << title;
  }
  for (const auto& [header, expected] : Given{{"Grid W,Solar W,House W", "W W W"},
                                              {"Grid W avg,PV W avg", "W W"},
                                              {"Mains W,Mains V,Mains A", "W"},
                                              {"Wing W,Wing E", "kWh kWh"},
                                              {"Unit W,Unit E,Unit N", "kWh kWh kWh"},
                                              {"Unit A,Unit B,Unit W", "kWh kWh kWh"},
                                              {"W Wing,John W Smith Hall", "kWh kWh"}}) {
    EXPECT_EQ(units(table(header)), expected) << header;
  }
  for (const char* header : {"Fridge W", "W", "Unit W", "Hall W,Block W", "Gym W,Lab W,Annex E", "Heat W,Heat E",
                             "Room W 12,Room W 13", "Gym (W),Gym (Status)"}) {
    EXPECT_THAT(refusal(table(header)), HasSubstr("set unit")) << header;
    EXPECT_THAT(units(table(header), {{"unit", "kWh"}}), ::testing::MatchesRegex("(kWh ?)+")) << header;
  }
  EXPECT_EQ(units(table("Fridge W"), {{"unit", "W"}}), "W");
  EXPECT_EQ(units(table("Gym W,Lab W"), {{"unit", "kWh"}}), "kWh kWh");
  EXPECT_EQ(units("meter,time,value\n" + rows(0, 3, 60, "Wing W,") + rows(0, 3, 60, "Wing E,")), "kWh kWh");
}

TEST_F(MeterFileNamesTest, ColumnWithoutAUnitCanBeGivenOne) {
  const std::string text = table("a Wh,b,c Wh");
  Given listed = {{"meters", "a Wh"}, {"meters", "b"}, {"meters", "c Wh"}};
  EXPECT_THAT(refusal(text, listed), HasSubstr("'b' states no unit, but other columns do; set unit"));
  EXPECT_EQ(units("Unit: kW\n\n" + text), "Wh kW Wh");
  EXPECT_EQ(units("Unit: kW\n\n" + text, listed), "Wh kW Wh");
  listed.emplace_back("unit", "kWh");
  EXPECT_EQ(units(text, listed), "Wh kWh Wh");
  EXPECT_EQ(units(table("a kWh,b,c kWh"), {{"meters", "b"}}), "kWh");
}

}  // namespace
}  // namespace millwatch::test
