#include <fmt/format.h>

#include "tests/unit/table_fixture.hpp"

namespace millwatch::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using TableLayout = TableTest;

TEST_F(TableLayout, ReadsTheSameTableHoweverItWasSaved) {
  for (const std::string_view text : {
           "time,flow,temp\n2024-03-13 09:30,1.5,-2\n2024-03-13 09:31,1234.5,4",
           "\xEF\xBB\xBFtime,flow,temp\r\n2024-03-13 09:30,1.5,-2\r\n\r\n2024-03-13 09:31,1234.5,4\r\n,,\r\n",
           "time,flow,temp\r2024-03-13 09:30,1.5,-2\r2024-03-13 09:31,1234.5,4\r",
           "sep=;\ntime;flow;temp;\n13.03.2024 09:30;1,5;-2;\n13.03.2024 09:31;1.234,5;4;\n",
           "time\tflow\ttemp\n2024-03-13 09:30\t1,5\t2-\t\n2024-03-13 09:31\t1\u00A0234,5\t4\t\n",
           "Tag,flow,temp\nAbout,Feed,Inlet\nTime,Value,Value\n2024-03-13 09:30,1.5,-2\n2024-03-13 09:31,1234.5,4\n",
           "time|flow|temp\n2024-03-13 09:30|1.5|(2)\n2024-03-13 09:31|1234.5|+4\n",
           "# time flow temp\n  2024-03-13 09:30   1.5 -2\n  2024-03-13 09:31 1.2345e3  4\n",
           "\"time\", \"flow\", \"temp\"\n\"2024-03-13 09:30\", 1.5, \u22122\n2024-03-13 09:31, \"1,234.5\", 4\n",
           "flow,Date,Time,temp\n1.5,3/13/24,9:30 AM,-2\n1234.5,3/13/24,9:31 AM,4\n",
           ("Mill report,,\nExported,2024-04-01 10:00,\n\n,Pump,\ntime,flow,temp\nUTC,m3/h,degC\n"
            "2024-03-13 09:30,1.5,-2\n2024-03-13 09:31,1234.5,4\nTotal,1236,2\n"),
           ",time,flow,note,temp\n0,2024-03-13 09:30,1.5,\"one,\ntwo\",-2\n1,2024-03-13 09:31,1234.5,,4\n2,x,,,\n",
           "time,flow,temp\n2024-03-13 09:31,1234.5,4\ntime,flow,temp\n2024-03-13 09:30,1.5,-2\n",
           ("Value;TagName;Timestamp\n1,5;flow;1710322200\n1234,5;flow;1710322260\n"
            "-2;temp;1710322200\n4;temp;1710322260"),
       }) {
    SCOPED_TRACE(text);
    WholeTable table = read(text);
    EXPECT_EQ(table.survey.tags, (Names{"flow", "temp"}));
    EXPECT_EQ(table.times["temp"], (Times{at(3, 13, 9, 30), at(3, 13, 9, 31)}));
    EXPECT_EQ(table.values["flow"], (Values{1.5, 1234.5}));
    EXPECT_EQ(table.values["temp"], (Values{-2, 4}));
    EXPECT_EQ(table.survey.step, std::chrono::minutes{1});
  }
}

TEST_F(TableLayout, TakesUnitsFromTheirRowAndLeavesNamesAlone) {
  const WholeTable table = read("time,T1 [°C],\"Pipe 2\"\"\nflow\",n\n,°C,[m3/h],-\n2024-03-13,1,2,3\n");
  EXPECT_EQ(table.survey.tags, (Names{"T1 [°C]", "Pipe 2\" flow", "n"}));
  EXPECT_EQ(table.survey.units, (Names{"°C", "m3/h", ""}));
}

TEST_F(TableLayout, NumbersRowsAndColumnsThatHaveNoTimesOrNames) {
  WholeTable table = read("NaN 2\n3 4\n5\n7 8\nTotal 14\n", {.interval = std::chrono::minutes{3}});
  EXPECT_FALSE(table.survey.named);
  EXPECT_FALSE(table.survey.timed);
  EXPECT_EQ(table.values["1"], (Values{kGap, 3, 7}));
  EXPECT_EQ(table.times["2"], (Times{from_ns(0), from_ns(180'000'000'000), from_ns(540'000'000'000)}));
}

TEST_F(TableLayout, KnowsNumbersAsHeadings) {
  EXPECT_EQ(read("time,101,102\n2024-03-13,1,2\n").survey.tags, (Names{"101", "102"}));
  EXPECT_EQ(read(",101,102\n2024-03-13,1,2\n").survey.tags, (Names{"101", "102"}));
  WholeTable table = read(",0,1\n0,1.5,2\n1,2.5,7\n2,0.5,3\n");
  EXPECT_EQ(table.survey.tags, (Names{"0", "1"}));
  EXPECT_EQ(table.values["1"], (Values{2, 7, 3}));
}

TEST_F(TableLayout, CountsWordsAsMissingAndSaysWhatItLeftOut) {
  WholeTable table = read(
      "time,a,mode,load\n2024-03-13,Bad,Run,5%\n2024-03-14,#N/A,Run,6%\n2024-03-15,inf,Stop,7%\n"
      "2024-03-16,,Run,8%\n2024-03-17,about 3,Run,9%\n2024-03-18,2,Run,9%\n2024-03-19,Bad,Run,9%\n");
  EXPECT_EQ(table.survey.tags, Names{"a"});
  EXPECT_EQ(table.values["a"], (Values{kGap, kGap, kGap, kGap, kGap, 2, kGap}));
  EXPECT_THAT(table.notes, AllOf(HasSubstr("4 cells"), HasSubstr("'Bad' (2)"), HasSubstr("'about 3' for 'a'"),
                                 HasSubstr("plant.csv:6"), HasSubstr("'mode' ('Run')"), HasSubstr("'load' ('5%')")));
}

TEST_F(TableLayout, DecidesTagsAndTheDecimalMarkFromTheWholeFile) {
  std::string text = "time;early;late\n";
  for (int i = 0; i < 9000; ++i) text += fmt::format("{};7;Bad\n", 1'710'000'000 + i);
  WholeTable table = read(text + "1720000000;1.250;2,5\n");
  EXPECT_EQ(table.values["early"].back(), 1250);
  EXPECT_EQ(table.values["late"].back(), 2.5);
}

TEST_F(TableLayout, DoesNotGuessTheDecimalMarkInSilence) {
  const std::string text = "time\ta\n2024-03-13\t1,234\n2024-03-14\t987\n";
  EXPECT_THAT(refusal(text), AllOf(HasSubstr("plant.csv:2"), HasSubstr("set decimal")));
  EXPECT_EQ(read(text, {.decimal = "point"}).values["a"], (Values{1234, 987}));
  EXPECT_EQ(read(text, {.decimal = "comma"}).values["a"], (Values{1.234, 987}));
  EXPECT_THAT(refusal("time;a\n2024-03-13;958\n2024-03-14;1.001\n"), HasSubstr("may be over a thousand"));
  EXPECT_THAT(refusal("time;a;b\n2024-03-13;1,5;2.5\n"), HasSubstr("set decimal"));
  EXPECT_THAT(read("time;a\n2024-03-13;1.234\n").notes, HasSubstr("set decimal to comma"));
  EXPECT_THAT(refusal("time,a,b\n2024-03-13,1,5,2,5\n"), HasSubstr("the header has 3 fields"));
}

TEST_F(TableLayout, SkipsBrokenLinesAndNamesThem) {
  WholeTable table = read(
      "time,a,b\n2024-03-10,1,1\n2024-03-11,2\n2024-02-30,3,3\n2024-03-12,\x01\x93,4\n2024-03-13,\"5,5\n"
      "2024-03-14,6,6\n2024-03-15,7,7\n2024-03-16,8,8\n2024-03-17,9,9\n");
  EXPECT_EQ(table.values["a"], (Values{1, 6, 7, 8, 9}));
  EXPECT_EQ(table.survey.rows, 5);
  EXPECT_THAT(table.notes, AllOf(HasSubstr("Skipped 4 lines"), HasSubstr("plant.csv:3 (2 fields instead of 3)"),
                                 HasSubstr("plant.csv:4 ('2024-02-30' is not a time)"),
                                 HasSubstr("plant.csv:5 (binary noise)"), HasSubstr("plant.csv:6")));
}

TEST_F(TableLayout, RefusesWhatIsNoTableAndSaysWhy) {
  std::string many = "1";
  for (int i = 0; i < 2048; ++i) many += ",1";
  const std::pair<std::string, std::string> cases[] = {
      {"", "empty"},
      {"time,a,b\n", "no rows of data"},
      {"time,a,a\n2024-03-13,1,2\n", "column 3 is called 'a'"},
      {many, "more than 2048 tags"},
      {"PK\x03\x04 sheet", "save the sheet as CSV"},
      {std::string(1000, '\0'), "binary"},
      {std::string(5 << 20, '1'), "plant.csv:1: the line is longer"},
      {"time,T [\xB0]\n2024-03-13,1\n", "set encoding"},
      {"time,a\n2024-03-13,1\n2024-13-13,2\n2024-14-13,3\n", "2 of 3 lines are broken"},
      {"time,a\n2024-03-13,1 bar\n", "'a' ('1 bar')"},
      {"time,a,b\n2024-03-13,1,2\ntime,b,a\n2024-03-14,2,1\n", "plant.csv:3: a second table"},
  };
  for (const auto& [text, cause] : cases) EXPECT_THAT(refusal(text), HasSubstr(cause));
}

TEST_F(TableLayout, ReadsALongTableWithQualitiesAndUnits) {
  WholeTable table = read(
      "Unit,Tag,Time,Value,Quality\nbar,P,2024-03-13,1,Good\nbar,P,2024-03-14,0,Bad\nbar,P,2024-03-15,3,Uncertain\n"
      ",Pump,2024-03-01,Running,Good\nK,T,2024-03-13,4,\nK,,2024-03-13,5,Good\n");
  EXPECT_EQ(table.survey.tags, (Names{"P", "T"}));
  EXPECT_EQ(table.survey.units, (Names{"bar", "K"}));
  EXPECT_EQ(table.survey.rows, 4);
  EXPECT_EQ(table.values["P"], (Values{1, kGap, kGap}));
  EXPECT_EQ(table.values["T"], Values{4});
  EXPECT_THAT(table.notes, AllOf(HasSubstr("2 values"), HasSubstr("'Pump'"), HasSubstr("plant.csv:7 (no tag)")));
}

std::string with_qualities(std::string_view heading, std::string_view first, std::string_view second) {
  return fmt::format("tag,time,value,{}\nP,2024-03-13,1,{}\nP,2024-03-14,2,{}\n", heading, first, second);
}

TEST_F(TableLayout, TellsOpcQualityScalesApart) {
  EXPECT_EQ(read(with_qualities("quality", "0", "192")).values["P"], (Values{kGap, 2}));
  EXPECT_EQ(read(with_qualities("quality", "216", "64")).values["P"], (Values{1, kGap}));
  EXPECT_EQ(read(with_qualities("quality", "0", "0x80310000")).values["P"], (Values{1, kGap}));
  EXPECT_EQ(read(with_qualities("quality", "-2147483648", "0")).values["P"], (Values{kGap, 2}));
  EXPECT_EQ(read(with_qualities("StatusCode", "0", "0")).values["P"], (Values{1, 2}));
}

TEST_F(TableLayout, AsksAboutQualitiesThatCouldMeanEither) {
  EXPECT_THAT(refusal(with_qualities("quality", "0", "0")), HasSubstr("set quality"));
  EXPECT_THAT(refusal(with_qualities("quality", "0", "1")), HasSubstr("set quality"));
  EXPECT_THAT(refusal(with_qualities("status", "Run", "Stop")), HasSubstr("set quality"));
  EXPECT_EQ(read(with_qualities("quality", "0", "0"), {.quality = "opc_ua"}).values["P"], (Values{1, 2}));
  EXPECT_EQ(read(with_qualities("quality", "0", "1"), {.quality = "1"}).values["P"], (Values{kGap, 2}));
  EXPECT_EQ(read(with_qualities("status", "Run", "Stop"), {.quality = "ignore"}).values["P"], (Values{1, 2}));
}

TEST_F(TableLayout, AppliesQualitiesBesideTheColumnsOfAWideTable) {
  WholeTable table = read(
      "time,P,P Quality,T,Status,Steam,Steam quality\n2024-03-13,0,0,2,Good,5,0.9\n2024-03-14,1,192,0,Bad,6,0.8\n");
  EXPECT_EQ(table.survey.tags, (Names{"P", "T", "Steam", "Steam quality"}));
  EXPECT_EQ(table.values["P"], (Values{kGap, 1}));
  EXPECT_EQ(table.values["T"], (Values{2, kGap}));
}

TEST_F(TableLayout, AsksAboutALongTableWithUnknownHeadings) {
  const std::string text = "A,2024-03-13,1\nB,2024-03-13,2\nA,2024-03-14,3\nB,2024-03-14,4\n";
  EXPECT_THAT(refusal(text), HasSubstr("set layout"));
  EXPECT_THAT(refusal("time,kks,value\n2024-03-13,A,1\n2024-03-14,B,2\n"), HasSubstr("set layout"));
  EXPECT_EQ(read(text, {.layout = "long"}).values["B"], (Values{2, 4}));
}

TEST_F(TableLayout, FindsQualitiesByTheirHeadingsWhereverTheyStand) {
  for (const char* text :
       {"time,A,B,A Quality,B.Q\n2024-03-13,0,2,Bad,Good\n", "time,Status A,A,Status B,B\n2024-03-13,Bad,0,Good,2\n",
        "time,tag,value,IsGood\n2024-03-13,A,0,False\n2024-03-13,B,2,True\n",
        "time,tag,value,Questionable\n2024-03-13,A,0,TRUE\n2024-03-13,B,2,FALSE\n",
        "time,tag,value,Quality,QualityDetail\n2024-03-13,A,0,1,24\n2024-03-13,B,2,0,192\n"}) {
    EXPECT_EQ(read(text).values, (std::map<std::string, Values>{{"A", {kGap}}, {"B", {2}}})) << text;
  }
  EXPECT_EQ(read("time,P,Q\n2024-03-13,1,192\n").survey.tags, (Names{"P", "Q"}));
}

TEST_F(TableLayout, DoesNotMergeTagsWhoseNamesHaveTwoParts) {
  std::string text = "time,Asset,Tag,Value\n";
  for (int i = 0; i < 40; ++i) text += fmt::format("{},pump{},flow,{}\n", 1'710'000'000 + i % 20, i / 20, i);
  EXPECT_THAT(refusal(text), HasSubstr("set tag_column to such as 'Asset+Tag'"));
  EXPECT_EQ(read(text, {.tag_column = "Asset+Tag"}).survey.tags, (Names{"pump0.flow", "pump1.flow"}));
  EXPECT_THAT(read(text, {.tag_column = "Tag"}).notes, HasSubstr("the last one counts"));
  EXPECT_THAT(refusal(text, {.tag_column = "Site+Tag"}), HasSubstr("'Site'"));
  EXPECT_EQ(read("_time,_measurement,_field,_value\n2024-03-13,mill,A,1\n2024-03-13,mill,B,2\n").survey.tags,
            (Names{"A", "B"}));
}

TEST_F(TableLayout, RefusesATwelveHourClockWithoutAmAndPm) {
  std::string text = "time,a\n";
  for (int hour = 0; hour < 24; ++hour) text += fmt::format("2024-03-13 {:02}:00,{}\n", (hour + 11) % 12 + 1, hour);
  EXPECT_THAT(refusal(text), HasSubstr("AM and PM"));
}

}  // namespace
}  // namespace millwatch::test
