#include "daemon/files/acoustic/sensor_places.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "daemon/files/numbers.hpp"
#include "daemon/files/sample.hpp"
#include "pipeline/acoustic/amounts.hpp"
#include "pipeline/acoustic/layout.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::files {
namespace {

constexpr std::string_view kAxes = "xyz";
constexpr std::string_view kChannelHeadings = "channel chan ch channelno channelnumber channelid kanal";
constexpr double kFurthest = 1e6;

struct Axis {
  std::size_t column = 0;
  /// None until a unit is found.
  std::optional<double> metres;
};

struct Columns {
  std::optional<std::size_t> channel;
  std::array<std::optional<Axis>, 3> axes;
};

/// "X [mm]" gives "xmm".
std::string letters_of(std::string_view cell) {
  std::string letters = lower_case(cell);
  std::erase_if(letters, [](char c) { return std::string_view(" _-./#()[]").find(c) != std::string_view::npos; });
  return letters;
}

std::optional<double> unit_named(const std::string& letters) {
  static const std::map<std::string, double> units{{"m", 1},       {"cm", 0.01},     {"mm", 0.001},
                                                   {"in", 0.0254}, {"inch", 0.0254}, {"ft", 0.3048}};
  return units.contains(letters) ? std::optional(units.at(letters)) : std::nullopt;
}

Columns columns_of(const SampleRow& row, std::string_view file) {
  Columns columns;
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    const std::string name = letters_of(row[column].text);
    const std::size_t axis = name.empty() ? std::string::npos : kAxes.find(name[0]);
    const bool is_axis = axis != std::string::npos && (name.size() == 1 || unit_named(name.substr(1)));
    const bool is_channel = is_among(name, kChannelHeadings);
    if ((is_axis && columns.axes.at(axis)) || (is_channel && columns.channel))
      refuse({file, row.line},
             fmt::format("{} is the second column of its kind; keep one", in_quotes(row[column].text)));
    if (is_axis) columns.axes.at(axis) = {column, unit_named(name.substr(1))};
    if (is_channel) columns.channel = column;
    // Passing over such a column would put all sensors on the surface.
    if (!is_axis && axis == 2 && name.size() <= 4 && !is_among(name, "zone zeit"))
      refuse({file, row.line},
             fmt::format("{} has no known unit; use m, cm, mm, in or ft", in_quotes(row[column].text)));
  }
  return columns;
}

/// True if it is a row of units, which then fill in those that the headings lack.
bool take_units(const SampleRow& row, Columns& columns) {
  if (!unit_named(letters_of(row[columns.axes[0]->column].text))) return false;
  for (std::optional<Axis>& axis : columns.axes) {
    if (axis && !axis->metres) axis->metres = unit_named(letters_of(row[axis->column].text));
  }
  return true;
}

void expect_complete(const Columns& columns, const PlaceOptions& options, Place place) {
  if (!columns.channel)
    refuse(place, "there is no column 'channel'; add one, with each sensor's channel number from 1");
  if (!columns.axes[1] && options.needs_y) refuse(place, "there is no column 'y_m'; add one, or use geometry: line");
  for (std::size_t i = 0; i < kAxes.size(); ++i) {
    if (columns.axes.at(i) && !columns.axes.at(i)->metres)
      refuse(place, fmt::format("column '{0}' has no unit; call it {0}_m or {0}_mm", kAxes[i]));
  }
}

char decimal_mark(std::span<const SampleRow> rows, const Columns& columns, char delimiter, const PlaceOptions& options,
                  std::string_view file) {
  if (options.decimal != "auto") return options.decimal == "comma" ? ',' : '.';
  DecimalVote vote(delimiter);
  for (const SampleRow& row : rows) {
    for (const std::optional<Axis>& axis : columns.axes) {
      if (axis) vote.add(row[axis->column].text, 0, {file, row.line});
    }
  }
  Notes doubts;
  const char mark = vote.result(file, doubts);
  if (!doubts.sentences().empty()) refuse({file}, doubts.sentences()[0]);
  return mark;
}

std::array<double, 4> read_row(const SampleRow& row, const Columns& columns, char mark, Place place) {
  const std::string& cell = row[*columns.channel].text;
  const std::size_t digits = std::min(cell.find_first_of("0123456789"), cell.size());
  const bool prefixed = is_among(letters_of(cell.substr(0, digits)), kChannelHeadings);
  const double channel = parse_number(prefixed ? cell.substr(digits) : cell, mark).value_or(0);
  if (channel < 1 || channel > acoustic::kLastChannel || channel != std::floor(channel))
    refuse(place,
           fmt::format("the channel is {}; use a whole number from 1 to {}", in_quotes(cell), acoustic::kLastChannel));
  std::array<double, 4> sensor{channel};
  for (std::size_t i = 0; i < kAxes.size(); ++i) {
    const std::optional<Axis>& axis = columns.axes.at(i);
    if (!axis || (i == 2 && row[axis->column].text.empty())) continue;
    const auto value = parse_number(row[axis->column].text, mark);
    if (!value || std::abs(*value * *axis->metres) > kFurthest)
      refuse(place, fmt::format("{} is {}; use a number, in the unit of its heading", kAxes[i],
                                in_quotes(row[axis->column].text)));
    sensor.at(i + 1) = *value * *axis->metres;
  }
  return sensor;
}

}  // namespace

std::vector<std::array<double, 4>> read_sensor_places(TextFile& file, const PlaceOptions& options) {
  const Sample sample = take_sample(file, options.delimiter);
  const std::string_view name = file.name();
  const auto header = std::ranges::find_if(sample.rows, [&](const SampleRow& row) {
    const Columns found = columns_of(row, name);
    return found.axes[0] && (found.channel || found.axes[1] || found.axes[0]->metres);
  });
  if (header == sample.rows.end())
    refuse({name},
           "it has no header with an x in m, cm, mm, in or ft; begin it with channel,x_m,y_m, and give an angle as its "
           "arc");
  Columns columns = columns_of(*header, name);
  std::span<const SampleRow> rows(header + 1, sample.rows.end());
  if (!rows.empty() && take_units(rows[0], columns)) rows = rows.subspan(1);
  expect_complete(columns, options, {name, header->line});
  const char mark = decimal_mark(rows, columns, sample.delimiter, options, name);

  std::map<double, std::array<double, 4>> sensors;
  for (const SampleRow& row : rows) {
    const Place place{name, row.line};
    const bool remark = row.used() == 1 && row[0].kind != CellKind::kNumber;
    if (remark || row[0].text.starts_with('#') ||
        std::ranges::equal(row.cells, header->cells, {}, &SampleCell::text, &SampleCell::text))
      continue;
    if (row.used() > header->used())
      refuse(place, fmt::format("the line has {}, and the header {}; write decimals with a point",
                                count_of(row.used(), "field"), header->used()));
    const std::array<double, 4> sensor = read_row(row, columns, mark, place);
    if (!sensors.emplace(sensor[0], sensor).second) refuse(place, fmt::format("channel {} is listed twice", sensor[0]));
  }
  if (sensors.empty() || sensors.size() > acoustic::kMostChannels)
    refuse({name}, fmt::format("it has {}; list up to {}, one to a line", count_of(sensors.size(), "sensor"),
                               acoustic::kMostChannels));
  std::vector<std::array<double, 4>> places;
  places.reserve(sensors.size());
  for (const auto& [channel, sensor] : sensors) places.push_back(sensor);
  return places;
}

}  // namespace millwatch::files
