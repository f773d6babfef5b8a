// Units in unusual places, columns that are no meters, and doubtful names.
#include "tests/unit/meter_files_fixture.hpp"

namespace millwatch::test {
namespace {

using ::testing::HasSubstr;

class MeterColumnsTest : public MeterFilesTest {
 protected:
  /// The same cells for three hours.
  static std::string table(const std::string& header, const std::string& cells) {
    return "time," + header + "\n" + each(0, 3, [&](int i) { return stamp(60 * i) + "," + cells + "\n"; });
  }
};

TEST_F(MeterColumnsTest, UnitMayBeInAnyColumnOrInTheName) {
  EXPECT_EQ(send(table("meter,Read Type,value", "m,Active Import Interval (kW),1")).forms["m"], "POWER kW");
  auto sent = send("meter,parameter,time,value\n" + rows(0, 3, 60, "m,Wh,") + rows(0, 3, 60, "m,kVArh,") +
                   rows(0, 3, 60, "m,kW,"));
  EXPECT_EQ(sent.forms["m"], "ENERGY Wh");
  EXPECT_EQ(sent.readings["m"].size(), 3);
  sent = send("meter,channel,time,value\n" + rows(0, 3, 60, "m,kW,") + rows(0, 3, 60, "m,kVArh,") +
              rows(0, 3, 60, "m,Voltage,"));
  EXPECT_EQ(sent.names(), Lines{"m/kW"});
  for (const auto& [name, form] :
       Given{{"Library kW", "POWER kW"}, {"Gym (Wh)", "ENERGY Wh"}, {"Block (A)", "ENERGY kWh"}}) {
    EXPECT_EQ(send(table("tag,value", name + ",1")).forms[name], form);
  }
  const std::string rated = table("tag,value", "Solar 50 kW,1");
  EXPECT_THAT(refusal(rated), HasSubstr("set unit"));
  EXPECT_EQ(send(rated, {{"unit", "kWh"}}).forms["Solar 50 kW"], "ENERGY kWh");
}

TEST_F(MeterColumnsTest, UnitMayBeInATitle) {
  const std::string body = "\n\n" + table("a", "1");
  for (const auto& [title, form] : Given{{"Site: Library\nUnits: kW", "POWER kW"},
                                         {"Consumption (Wh)", "ENERGY Wh"},
                                         {"Id,Kind,Unit,Step\n12,Load,W,", "POWER W"},
                                         {"Solar array, 50 kW", "ENERGY kWh"},
                                         {"Peak (kW),45", "ENERGY kWh"}}) {
    EXPECT_EQ(send(title + body).forms["a"], form) << title;
  }
  EXPECT_THAT(refusal("Power in kW\nEnergy in Wh" + body), HasSubstr("set unit"));
  EXPECT_EQ(send("Power in kW\nEnergy in Wh" + body, {{"unit", "Wh"}}).forms["a"], "ENERGY Wh");
}

TEST_F(MeterColumnsTest, MeaningSaysWhatWasAssumed) {
  const std::string text = table("a,temp", "1,5");
  EXPECT_EQ(send(text).survey.meaning,
            "energy in kWh (assumed), 1h intervals, start stamps (assumed), degrees Celsius (assumed)");
  EXPECT_EQ(send(text, {{"unit", "kWh"}, {"stamps", "start"}, {"temperature_unit", "c"}}).survey.meaning,
            "energy in kWh, 1h intervals, start stamps");
}

TEST_F(MeterColumnsTest, SomeColumnsAreNoMeters) {
  const auto names = [&](const std::string& header, const Given& given = {}) {
    const std::string cells = each(0, std::ranges::count(header, ','), [](int) { return "1,"; }) + "1";
    return send(table(header, cells), given).names();
  };
  EXPECT_EQ(names("temp,dwpt,rhum,wind,pres"), Lines{"temp"});
  EXPECT_EQ(names("temp,solar,gym"), (Lines{"gym", "solar", "temp"}));
  EXPECT_EQ(names("temp,rhum,Radiation Lab"), (Lines{"Radiation Lab", "temp"}));
  EXPECT_EQ(names("Hour,a"), Lines{"a"});
  EXPECT_EQ(names("Energy (kWh),Demand (kW)", {{"meter_name", "a"}}), Lines{"a"});
  EXPECT_EQ(names("a kWh,b kW"), (Lines{"a kWh", "b kW"}));
  EXPECT_EQ(names("a,b,Total"), (Lines{"a", "b"}));
  EXPECT_EQ(names("a,b,Total", {{"meters", "Total"}}), Lines{"Total"});
  EXPECT_EQ(names("Total"), Lines{"Total"});
  EXPECT_EQ(send(table("a,b,Total (Wh)", "1,1,2")).forms["a"], "ENERGY Wh");

  const auto sent = send("meter,time,Meter Reading (kWh),Consumption (kWh)\n" + each(0, 30, [](int i) {
                           return fmt::format("m,{},{},{}\n", stamp(60 * i), 1000 + 2 * i, 1 + i % 3);
                         }));
  EXPECT_EQ(sent.names(), Lines{"m/Consumption (kWh)"});
  EXPECT_THAT(sent.notes, HasSubstr("(register)"));
}

TEST_F(MeterColumnsTest, MultiplierIsAskedAbout) {
  EXPECT_EQ(send(table("a,Multiplier", "5,1")).names(), Lines{"a"});
  const std::string text = table("meter,kWh,Multiplier", "m,5,40");
  EXPECT_THAT(refusal(text), HasSubstr("set unit"));
  EXPECT_EQ(send(text, {{"unit", "40kWh"}}).forms["m"], "ENERGY 40kWh");
  EXPECT_EQ(send(text, {{"unit", "kWh"}}).forms["m"], "ENERGY kWh");
}

TEST_F(MeterColumnsTest, AmountBesideVolumesIsForThemAlone) {
  auto sent =
      send("meter,unit,time,value\n" + rows(0, 3, 60, "a,kWh,") + rows(0, 3, 60, "b,m3,"), {{"unit", "11.2kWh"}});
  EXPECT_EQ(sent.forms["a"], "ENERGY kWh");
  EXPECT_EQ(sent.forms["b"], "ENERGY 11.2kWh");
}

TEST_F(MeterColumnsTest, NameMayBeInTheFirstOfItsRowsOnly) {
  auto sent = send("meter,time,kwh\na" + rows(0, 6, 60, ",") + "b" + rows(0, 30, 60, ","));
  EXPECT_EQ(sent.readings["a"].size(), 6);
  EXPECT_EQ(sent.readings["b"].size(), 30);
  EXPECT_THAT(send("meter,time,kwh\n" + rows(0, 6, 60, "a,") + rows(360, 1, 60, ",")).notes, HasSubstr("no meter"));
}

TEST_F(MeterColumnsTest, DoubtfulNamesAndReadings) {
  EXPECT_THAT(send("meter,time,kwh\n" + rows(0, 3, 60, "Gym,") + rows(180, 3, 60, "gym,")).notes,
              HasSubstr("letter case were read as different meters: 'Gym' and 'gym'"));
  EXPECT_THAT(send_all({folder_.write("1.csv", "time,kWh\n" + rows(0, 3, 60)),
                        folder_.write("2.csv", "time,kWh\n" + rows(180, 3, 60))})
                  .notes,
              HasSubstr("Set meter_name"));
  EXPECT_THAT(refusal("meter,time,Reading\n" +
                      each(0, 3, [](int i) { return fmt::format("c,{},{}\n", stamp(60 * i), 5000 + 3 * i); })),
              HasSubstr("set measure"));
}

}  // namespace
}  // namespace millwatch::test
