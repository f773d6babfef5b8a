#include <date/tz.h>
#include <fmt/format.h>

#include <random>

#include "tests/unit/table_fixture.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;

/// A random table over the night when Berlin's clocks went back, saved in a random way.
class RandomExport {
 public:
  explicit RandomExport(unsigned seed) : random_(seed) {
    const auto step = pick({10min, 15min, 60min});
    const int rows = pick({14, 200, 1500});
    const TimePoint change = std::chrono::sys_days{2024y / 10 / 27} + 1h;
    for (int row = 0; row < rows; ++row) times.push_back(change + (row - rows / 2) * step);
    for (int tag = pick({1, 2, 9}); tag > 0; --tag) {
      std::vector<double>& series = values[fmt::format("TI-{}", tag)];
      for (int row = 0; row < rows; ++row) series.push_back(row > 0 && one_in(20) ? WholeTable::kGap : any_value());
    }
  }

  std::string text() {
    const bool is_long = one_in(2);
    std::vector<std::string> lines = is_long ? long_lines() : wide_lines();
    if (one_in(3)) std::ranges::reverse(lines);
    if (time_format_.ends_with("z") && one_in(2)) std::ranges::shuffle(lines, random_);

    std::vector<std::string> header = {"Timestamp"};
    for (const auto& [tag, series] : values) header.push_back(tag);
    if (is_long) header = {"Tag", "Timestamp", "Value", "Quality"};
    lines.insert(lines.begin(), line(header));
    if (one_in(3)) lines.insert(lines.begin(), {"Export of mill 2", ""});
    return fmt::format("{}{}", pick({"", "\xEF\xBB\xBF"}), fmt::join(lines, pick({"\n", "\r\n", "\r"})));
  }

  std::vector<TimePoint> times;
  std::map<std::string, std::vector<double>> values;

 private:
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }
  bool one_in(unsigned count) { return random_() % count == 0; }
  double any_value() { return (static_cast<double>(random_() % 2'000'000) - 1e6) / pick({1.0, 100.0, 1e4, 1e9}); }

  std::string time_cell(TimePoint time) const {
    return date::format(time_format_, date::make_zoned("Europe/Berlin", floor<std::chrono::seconds>(time)));
  }

  std::string value_cell(double value) {
    if (value == WholeTable::kGap) return pick({"", "Bad", "I/O Timeout", "NaN"});
    std::string cell = fmt::format("{}", value);
    if (decimal_comma_) std::ranges::replace(cell, '.', ',');
    return cell;
  }

  std::string line(std::vector<std::string> cells) const {
    if (reverse_columns_) std::ranges::reverse(cells);
    for (std::string& cell : cells) {
      if (quote_all_ || cell.find(delimiter_[0]) != std::string::npos) cell = fmt::format("\"{}\"", cell);
    }
    return fmt::format("{}{}", fmt::join(cells, delimiter_), trailing_delimiter_ ? delimiter_ : "");
  }

  std::vector<std::string> wide_lines() {
    std::vector<std::string> lines;
    for (std::size_t row = 0; row < times.size(); ++row) {
      std::vector<std::string> cells = {time_cell(times[row])};
      for (const auto& [tag, series] : values) cells.push_back(value_cell(series[row]));
      lines.push_back(line(cells));
    }
    return lines;
  }

  std::vector<std::string> long_lines() {
    const bool by_tag = one_in(2);
    std::vector<std::string> lines(times.size() * values.size());
    for (std::size_t column = 0; const auto& [tag, series] : values) {
      for (std::size_t row = 0; row < times.size(); ++row) {
        const bool bad = series[row] == WholeTable::kGap;
        lines[by_tag ? column * times.size() + row : row * values.size() + column] =
            line({tag, time_cell(times[row]), value_cell(bad ? 0 : series[row]), bad ? "0" : "192"});
      }
      ++column;
    }
    return lines;
  }

  std::mt19937 random_;
  std::string delimiter_ = pick({",", ", ", ";", "\t"});
  std::string time_format_ = pick({"%F %T", "%FT%T%Ez", "%d.%m.%Y %R", "%m/%d/%y %I:%M:%S %p", "%d-%b-%Y %T"});
  bool decimal_comma_ = one_in(2);
  bool quote_all_ = one_in(4);
  bool reverse_columns_ = one_in(3);
  bool trailing_delimiter_ = one_in(4);
};

using TableRoundTrip = TableTest;

TEST_F(TableRoundTrip, EveryDialectGivesBackTheSameTimesAndValues) {
  for (unsigned seed = 0; seed < 400; ++seed) {
    RandomExport saved(seed);
    const std::string text = saved.text();
    SCOPED_TRACE(fmt::format("seed {}:\n{}", seed, text.substr(0, 400)));
    const WholeTable table = read(text, {.zone = "Europe/Berlin"});
    ASSERT_EQ(table.values, saved.values);
    for (const auto& [tag, times] : table.times) ASSERT_EQ(times, saved.times) << tag;
    ASSERT_EQ(table.survey.step, saved.times[1] - saved.times[0]);
  }
}

}  // namespace
}  // namespace millwatch::test
