// Real meters, against values that were worked out apart from this code, in float64.
#include "tests/support/meters.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <set>

#include "daemon/files/line_reader.hpp"
#include "daemon/files/stamps.hpp"
#include "pipeline/core/text.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/program.hpp"
#include "tests/support/waves.hpp"

namespace millwatch::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

fs::path data(const std::string& file) { return data_dir() / "meters" / file; }

std::vector<std::string> lines_of(const fs::path& file) {
  files::TextFile text(file, "UTF-8");
  std::vector<std::string> lines;
  for (files::LineReader reader(text); reader.next();) lines.emplace_back(reader.line());
  return lines;
}

TimePoint time_in(const std::string& cell) {
  const files::Stamp stamp = files::parse_stamp(cell).value();
  return stamp.midnight(files::DateOrder::kDayFirst).value() + stamp.clock;
}

/// Rows by the cells of some columns.
using Table = std::map<std::string, CsvRow>;

class RealMeters : public DeviceTest {
 protected:
  std::vector<CsvRow> rows_of(const fs::path& file) const {
    return read_csv(folder.write("unzipped.csv", fmt::format("{}\n", fmt::join(lines_of(file), "\n"))));
  }

  Table table_of(const fs::path& file, const std::string& second = "meter") const {
    Table table;
    for (const CsvRow& row : rows_of(file)) table[row.at("meter") + " " + row.at(second)] = row;
    return table;
  }

  fs::path out(const std::string& table) const { return folder.path() / "out" / (table + ".csv"); }

  void analyze(const fs::path& file, std::vector<std::string> flags = {}) {
    flags.insert(flags.begin(), {"analyze", "meters", file, "--device", GetParam(), "--export", folder.path() / "out",
                                 "--hours", out("hours")});
    const Finished run = millwatch(flags);
    ASSERT_EQ(run.status, 0) << run.err;
  }

  /// Calls `check` with each row that was exported and its golden one, after seeing that there are the same.
  void each_row(const std::string& golden, const std::string& table, const std::string& second,
                const std::function<void(const CsvRow&, const CsvRow&)>& check) const {
    const Table found = table_of(out(table), second);
    const Table expected = table_of(data(golden + table + ".csv"), second);
    ASSERT_EQ(found.size(), expected.size()) << table;
    for (const auto& [key, row] : expected) {
      SCOPED_TRACE(fmt::format("{} of {}", table, key));
      check(found.at(key), row);
    }
  }

  void expect_golden(const std::string& golden, bool weather) const {
    each_row(golden, "histogram", "meter", [](const CsvRow& found, const CsvRow& row) {
      for (const char* column : {"min", "max", "total"}) EXPECT_NEAR(found(column), row(column), 1e-4 * row(column));
      for (int bin = 0; bin < 10; ++bin) EXPECT_EQ(found(fmt::format("n{}", bin)), row(fmt::format("n{}", bin)));
    });
    // No two of these cosines are so near that their meters could change places.
    each_row(golden, "top10", "rank", [](const CsvRow& found, const CsvRow& row) {
      EXPECT_EQ(found.at("neighbour"), row.at("neighbour"));
      EXPECT_NEAR(found("cosine"), row("cosine"), 5e-5);
    });
    expect_parx(golden, "parx", {"a1", "a2", "a3"});
    if (!weather) return;
    expect_parx(golden, "parx_temp", {"a1", "a2", "a3", "c", "heat", "cool"});
    expect_thermal(golden);
  }

  /// The rmse is held to its own size, which is stricter than to that of the readings.
  void expect_parx(const std::string& golden, const std::string& table, const std::vector<std::string>& columns) const {
    each_row(golden, table, "hour", [&](const CsvRow& found, const CsvRow& row) {
      for (const std::string& column : columns)
        EXPECT_NEAR(found(column), row(column), 1e-4 * (1 + std::abs(row(column))));
      EXPECT_NEAR(found("rmse"), row("rmse"), 1e-4 * row("rmse") + 1e-7);
      EXPECT_EQ(found("kept"), row("kept"));
    });
  }

  void expect_thermal(const std::string& golden) const {
    std::map<std::string, double> sizes;
    std::map<std::string, std::vector<double>> centres;
    for (const CsvRow& row : rows_of(data(golden + "percentiles.csv"))) {
      centres[row.at("meter")].push_back(row("centre_c"));
      for (const char* curve : {"p10", "p90"})
        sizes[row.at("meter") + curve] = std::max(sizes[row.at("meter") + curve], std::abs(row(curve)));
    }
    each_row(golden, "percentiles", "bin", [&](const CsvRow& found, const CsvRow& row) {
      EXPECT_EQ(found("n"), row("n"));
      EXPECT_EQ(found("centre_c"), row("centre_c"));
      for (const char* curve : {"p10", "p90"})
        EXPECT_NEAR(found(curve), row(curve), 1e-4 * sizes[row.at("meter") + curve]);
    });
    each_row(golden, "thermal_fits", "curve", [&](const CsvRow& found, const CsvRow& row) {
      const double size = sizes[row.at("meter") + row.at("curve")];
      for (const double x : centres[row.at("meter")]) {
        const auto cubic = [&](const CsvRow& of) { return of("c0") + x * (of("c1") + x * (of("c2") + x * of("c3"))); };
        EXPECT_NEAR(cubic(found), cubic(row), 1e-4 * size);
      }
      for (const char* column : {"cubic_slope_cold", "cubic_slope_hot"})
        EXPECT_NEAR(found(column), row(column), 1e-4 * size);
      for (const char* column : {"cubic_sse", "line_sse"}) EXPECT_NEAR(found(column), row(column), 1e-6 * size * size);
      if (row("runner_up_sse") - row("line_sse") <= 1e-6 * size * size) return;
      for (const char* column : {"knot1_c", "knot2_c"}) EXPECT_EQ(found(column), row(column));
      for (const char* column : {"value_at_knot1", "slope_cold", "slope_mid", "slope_hot"})
        EXPECT_NEAR(found(column), row(column), 1e-4 * size);
    });
  }

  TempDir folder;
};

TEST_P(RealMeters, AYearOfElectricityAfterAnother) {
  REQUIRE_DATA();
  analyze(data("cambridge/electricity.csv.gz"));
  expect_golden("cambridge/golden/electricity_", true);
}

TEST_P(RealMeters, Gas) {
  REQUIRE_DATA();
  analyze(data("cambridge/gas.csv.gz"));
  expect_golden("cambridge/golden/gas_", true);
}

TEST_P(RealMeters, Homes) {
  REQUIRE_DATA();
  analyze(data("california-homes/electricity.csv.gz"));
  expect_golden("california-homes/golden/", false);
}

TEST_P(RealMeters, Gaps) {
  REQUIRE_DATA();
  std::vector<std::string> lines = lines_of(data("cambridge/electricity.csv.gz"));
  std::erase_if(lines, [](const std::string& line) { return line >= "2019-07-01 07:00" && line < "time"; });
  analyze(folder.write("part.csv", fmt::to_string(fmt::join(lines, "\n"))),
          {"--set", "zero_is_missing=true", "--set", "meters=[b0, b1, b3, b4, b6, b7, b9, b11, b13, b14, b16, b19]"});
  expect_golden("cambridge/golden/gaps_", true);
}

TEST_P(RealMeters, AlarmsAndScores) {
  REQUIRE_DATA();
  analyze(data("cambridge/electricity.csv.gz"),
          {"--set", "zero_is_missing=true", "--set", "holidays=" + data("cambridge/holidays.csv").string(), "--days",
           out("days")});
  std::vector<std::string> raised{"meter,alarm,time"};
  std::map<std::string, std::set<std::string>> incidents;
  for (const CsvRow& row : rows_of(out("alarms"))) {
    if (row.at("transition") != "RAISED") continue;
    const std::string& time = row.at("time");
    raised.push_back(fmt::format("{},{},{} {}", row.at("meter"), lower_case(row.at("kind")), time.substr(0, 10),
                                 time.substr(11, 5)));
    incidents[row.at("incident")].insert(row.at("meter"));
    EXPECT_GT(row("kwh"), 0);
  }
  EXPECT_THAT(raised, testing::UnorderedElementsAreArray(lines_of(data("cambridge/golden/alarm_events.csv"))));
  EXPECT_EQ(incidents["meters/incident-silent-2019-10-05T01"].size(), 9);

  Table days = table_of(out("days"), "date");
  for (const auto& [key, row] : table_of(data("cambridge/golden/alarm_scores.csv"), "date")) {
    for (const std::string series : {"day", "night"}) {
      const std::string expected = series + "_expected";
      ASSERT_EQ(days[key][expected].empty(), !row.contains(expected) || row.at(expected).empty()) << key;
      if (days[key][expected].empty()) continue;
      for (const std::string& column : {series, expected, series + "_spread"})
        EXPECT_NEAR(days[key](column), row(column), 1e-4 * std::abs(row(expected))) << key;
    }
  }
}

TEST_P(RealMeters, InjectedFaultsAreFoundAsByTheReference) {
  REQUIRE_DATA();
  const std::vector<CsvRow> hours = rows_of(data("cambridge/electricity.csv.gz"));
  std::map<std::string, std::vector<double>> columns;
  for (const CsvRow& row : hours) {
    for (const auto& [name, cell] : row)
      columns[name].push_back(name == "time" || row(name) == 0 ? (name == "temp_c" ? 0 : NAN) : row(name));
  }
  std::map<std::string, std::vector<CsvRow>> faults;
  for (const CsvRow& row : rows_of(data("cambridge/golden/alarm_faults.csv.gz")))
    faults[row.at("meter")].push_back(row);
  const StreamConfig config =
      meter_config({"temperature=temp_c", "holidays=" + data("cambridge/holidays.csv").string()});
  const std::map<std::string, std::pair<std::string, int>> kinds{{"base+30", {"night_high", 168}},
                                                                 {"use+50", {"day_high", 72}},
                                                                 {"use-50", {"day_low", 72}},
                                                                 {"stuck", {"stuck", 24}},
                                                                 {"silent", {"silent", 24}}};
  const TimePoint start = time_in(hours[0].at("time"));

  // Each of a meter's faults goes into a copy of its own.
  for (const auto& [meter, list] : faults) {
    DenseMessage message;
    v1::DenseRows& dense = *message.header.mutable_dense();
    dense.set_type(v1::FLOAT64);
    dense.set_rows(hours.size());
    dense.set_columns(list.size() + 1);
    dense.set_start_ns(to_ns(start));
    dense.set_step_ns(Duration{1h}.count());
    dense.add_tags("temp_c");
    for (std::size_t hour = 0; hour < hours.size(); ++hour) {
      message.values.push_back(columns["temp_c"][hour]);
      message.values.insert(message.values.end(), list.size(), columns[meter][hour]);
    }
    for (std::size_t i = 0; i < list.size(); ++i) {
      dense.add_tags(std::to_string(i));
      const std::string& fault = list[i].at("fault");
      const double amount = list[i].at("amount").empty() ? NAN : list[i]("amount");
      for (int k = 0; k < kinds.at(fault).second; ++k) {
        double& kwh = message.values.at(((time_in(list[i].at("start")) - start) / 1h + k) * dense.columns() + i + 1);
        kwh = fault == "base+30" ? kwh + amount : fault.starts_with("use") ? kwh * amount : amount;
      }
    }
    Rig rig(config, kernels());
    rig.feed(message);
    const std::vector<std::string> raised = meter_alarms(rig.events());
    for (std::size_t i = 0; i < list.size(); ++i) {
      const auto& [alarm, length] = kinds.at(list[i].at("fault"));
      bool detected = false;
      for (int k = 0; k < length; ++k) {
        const std::string when =
            fmt::format("{},{}", alarm, format_time(time_in(list[i].at("start")) + k * 1h).substr(0, 16));
        detected = detected || std::ranges::count(raised, fmt::format("{},{}", i, when)) > 0;
      }
      const std::string name = fmt::format("{} {} {}", meter, list[i].at("fault"), list[i].at("start"));
      // The reference misses this one, as it learns from the 129 days for which that meter was stuck.
      EXPECT_EQ(detected, list[i]("detected") == 1 || name == "b78 use+50 2019-04-13 00:00") << name;
    }
  }
}

TEST_P(RealMeters, EachLayoutGivesItsHours) {
  REQUIRE_DATA();
  const std::map<std::string, std::vector<std::string>> flags{
      {"long_30min_local.csv", {"--set", "zone=Europe/London"}},
      {"register_15min.csv", {"--set", "modulus=10000", "--set", "max_power=1000"}}};
  const std::vector<CsvRow> golden_hours = rows_of(data("layouts/golden_hours.csv.gz"));
  for (const CsvRow& series : rows_of(data("layouts/golden_totals.csv"))) {
    const std::string& file = series.at("file");
    SCOPED_TRACE(file + " " + series.at("series"));
    ASSERT_NO_FATAL_FAILURE(
        analyze(data("layouts/" + file), flags.contains(file) ? flags.at(file) : std::vector<std::string>()));
    const Table ranking = table_of(out("ranking"));
    // Two files do not name their meter.
    const CsvRow& meter = series.at("series") == "plant" && ranking.size() == 1
                              ? ranking.begin()->second
                              : ranking.at(series.at("series") + " " + series.at("series"));
    EXPECT_EQ(meter("readings"), series("readings"));
    EXPECT_NEAR(meter("metered_kwh"), series("total_kwh"), 0.002);
    EXPECT_EQ(meter("valid_hours"), series("valid_hours"));
    const Table hours = table_of(out("hours"), "time");
    for (const CsvRow& row : golden_hours) {
      if (row.at("file") != file || row.at("series") != series.at("series")) continue;
      const std::string& time = row.at("time");
      const CsvRow& found =
          hours.at(fmt::format("{} {}T{}:00Z", meter.at("meter"), time.substr(0, 10), time.substr(11)));
      ASSERT_EQ(found.at("kwh").empty(), row.at("kwh").empty()) << row.at("time");
      EXPECT_TRUE(row.at("kwh").empty() || std::abs(found("kwh") - row("kwh")) <= 0.0005) << row.at("time");
    }
    if (file != "register_15min.csv") continue;
    EXPECT_THAT(lines_of(out("alarms")),
                testing::ElementsAre(testing::_, testing::HasSubstr("REGISTER,2018-01-05T10:00:00Z,RAISED"),
                                     testing::HasSubstr("CLEARED")));
  }
}

ON_EACH_DEVICE(RealMeters);

}  // namespace
}  // namespace millwatch::test
