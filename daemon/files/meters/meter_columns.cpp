#include "daemon/files/meters/meter_columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "daemon/files/free_columns.hpp"
#include "daemon/files/headings.hpp"
#include "daemon/files/meters/meter_quality.hpp"
#include "daemon/files/meters/meter_times.hpp"
#include "daemon/files/meters/stated_units.hpp"
#include "daemon/files/numbers.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::files {
namespace {

// The earlier list wins. Only the first is sure to name meters, whatever the column holds.
constexpr std::string_view kMeterHeadings[] = {
    "meterid meterno meternumber metername meterref meterserial meterserialnumber meterpoint meteringpoint nmi mpan "
    "mpancore mprn mpxn lclid icp esiid ean cups pod zählpunkt zählernummer",
    "meter zähler tag tagname serial serialnumber",
    "buildingid siteid householdid houseid homeid customerid accountid accountno accountnumber consumerid premiseid "
    "deviceid sensorid dataid uniqueid",
    "building buildingname site sitename household house home customer account consumer premise property device "
    "sensor point series variable name id"};
constexpr std::string_view kChannelHeadings[] = {
    "channel channelid suffix nmisuffix consumptioncategory direction flowdirection fuel"};
constexpr std::string_view kMultiplierHeadings[] = {
    "multiplier mult metermultiplier billingmultiplier ctmultiplier ctratio scalefactor scalingfactor meterconstant "
    "wandlerfaktor"};
constexpr std::string_view kQualityHeadings =
    "quality qual qualityflag qualitycode qualitymethod dataquality status statuscode flag validity estimated estimate "
    "isestimated isgood questionable qualität";

bool may_hold_numbers(const Column& column) {
  return column.kind == CellKind::kNumber || column.kind == CellKind::kEmpty || is_missing_word(column.example);
}

bool holds_grades(const Column& column) {
  if (is_among(heading_key(column.name), kQualityHeadings)) {
    return column.kind != CellKind::kNumber || is_among(column.example, "0 1 192");
  }
  // Other headings are not enough, as "WeekStatus" shows. Nor is a single letter, which may be a tariff or a phase.
  const bool graded = column.kind == CellKind::kText && parse_grade(column.example);
  if (has_word(column.name, "quality qual q status flag flags validity")) {
    return graded || column.kind == CellKind::kEmpty || column.example == "192";
  }
  return graded && !is_missing_word(column.example) &&
         (column.example.size() > 3 || has_word(column.name, "read reading"));
}

class ColumnFinder {
 public:
  ColumnFinder(const TableShape& shape, const Sample& sample, const TimeFormat& time, const TableOptions& options,
               Place header, Notes& notes)
      : shape_(shape),
        sample_(sample),
        time_(time),
        options_(options),
        header_(header),
        notes_(notes),
        free_(shape, time) {}

  MeterColumns find(const std::optional<DayColumns>& day, std::span<const std::size_t> taken,
                    std::string_view temperature) {
    for (const std::size_t column : taken) free_.take(column);
    found_.multiplier = free_.take_headed(kMultiplierHeadings);
    if (day) {
      for (const std::size_t column : day->columns) found_.values.push_back({free_.take(column)});
    }
    if (options_.layout != "wide") take_names(day.has_value());
    found_.unit = free_.take_headed(kUnitHeadings);
    if (found_.unit && at(*found_.unit).kind == CellKind::kNumber) spare_.push_back(*std::exchange(found_.unit, {}));
    for (const std::size_t i : free_.indices()) (holds_grades(at(i)) ? grades_ : spare_).push_back(i);
    std::ranges::sort(spare_);
    if (!found_.unit) take_unit_by_cells();
    found_.names_carry = names_carry();

    if (day) {
      note_unused(shape_, spare_, "since a day's row has only date, meter, periods, quality and unit", notes_);
    } else if (found_.names.empty()) {
      take_wide_values();
    } else {
      take_long_values(lower_case(temperature));
    }
    if (options_.quality != "ignore") pair_with_grades();
    return found_;
  }

 private:
  const Column& at(std::size_t index) const { return shape_.columns[index]; }

  /// As under "Parameter" or "Read Type", where the readings' own headings give no unit.
  void take_unit_by_cells() {
    const auto has_unit = [&](std::size_t i) { return may_hold_numbers(at(i)) && form_of(at(i)).unit.is_metered(); };
    if (std::ranges::any_of(spare_, has_unit)) return;
    const auto column = std::ranges::find_if(spare_, [&](std::size_t i) {
      if (at(i).kind != CellKind::kText) return false;
      const auto states = [&](const SampleRow& row) {
        const std::string& cell = row[i].text;
        return !has_digit(cell.substr(0, 1)) && (cell == "W" || is_supply_unit(unit_in_heading(cell)));
      };
      const auto suggests = [&](const SampleRow& row) {
        const UnitMention mention = find_unit(row[i].text);
        return states(row) ||
               (mention.trust == UnitMention::kPossible && mention.figure.empty() && mention.unit.is_metered());
      };
      return has_word(at(i).name, "type parameter measure measurement metric quantity variable unit units uom")
                 ? std::ranges::any_of(sample_.rows, suggests)
                 : !sample_.rows.empty() && !has_digit(at(i).example) && std::ranges::all_of(sample_.rows, states);
    });
    if (column == spare_.end()) return;
    found_.unit = *column;
    spare_.erase(column);
  }

  /// As merged cells of a spreadsheet leave it.
  bool names_carry() const {
    const auto& rows = sample_.rows;
    if (found_.names.empty() || rows.empty()) return false;
    const auto name = [&](const SampleRow& row) -> const std::string& { return row[found_.names[0]].text; };
    const auto repeated = [&](auto& a, auto& b) { return !name(a).empty() && name(a) == name(b); };
    const auto blanks = std::ranges::count_if(rows, [&](auto& row) { return name(row).empty(); });
    return !name(rows[0]).empty() && 2 * blanks >= std::ssize(rows) &&
           std::ranges::adjacent_find(rows, repeated) == rows.end();
  }

  void take_names(bool day_rows) {
    found_.names = take_tag_columns(free_, options_.tag_column, header_);
    if (!found_.names.empty()) return;
    if (const auto meter = find_meter_column(day_rows)) found_.names.push_back(free_.take(*meter));
    if (found_.names.empty() && options_.layout == "long" && !day_rows) {
      refuse(header_, "layout is long, but it is not clear which column names the meters; set tag_column");
    }
    for (const std::size_t i : free_.indices()) {
      const std::string key = heading_key(at(i).name);
      const bool text = at(i).kind == CellKind::kText;
      if (!(is_among(key, kChannelHeadings[0]) || (text && key == "register"))) continue;
      if (!text && found_.names.empty() && !day_rows) continue;
      found_.names.push_back(free_.take(i));
      return;
    }
  }

  std::optional<std::size_t> find_meter_column(bool day_rows) const {
    const auto& free = free_.indices();
    for (const std::string_view list : kMeterHeadings) {
      for (const std::size_t i : free) {
        if (is_among(heading_key(at(i).name), list) && names_meters(i, day_rows || list == kMeterHeadings[0])) return i;
      }
    }
    if (shape_.header_line > 0 && options_.layout != "long") return std::nullopt;
    const auto text = std::ranges::find_if(free, [&](std::size_t i) {
      return at(i).kind == CellKind::kText && !may_hold_numbers(at(i)) && !holds_grades(at(i));
    });
    if (text != free.end()) return *text;
    return options_.layout == "long" && free.size() >= 2 ? std::optional(free[0]) : std::nullopt;
  }

  /// A column of numbers called "building" may as well hold that building's readings.
  bool names_meters(std::size_t index, bool sure) const {
    const Column& column = at(index);
    if (!may_hold_numbers(column)) return true;
    // A name that is written once leaves the usual rows empty.
    if (column.kind == CellKind::kEmpty && !sample_.rows.empty()) {
      const SampleCell& first = sample_.rows[0][index];
      return (first.kind == CellKind::kText && !is_missing_word(first.text)) || (sure && !first.text.empty());
    }
    if (column.kind != CellKind::kNumber) return false;
    if (sure) return true;
    const auto is_whole = [&](const SampleRow& row) {
      return row[index].text.find_first_of(".,") == std::string::npos;
    };
    if (unit_in_heading(column.name).kind != StatedUnit::kNone || !column.unit.empty() ||
        !std::ranges::all_of(sample_.rows, is_whole)) {
      return false;
    }
    const std::size_t clock = time_.clock_columns.empty() ? time_.column : time_.clock_columns[0];
    const auto same_time = [&](auto& a, auto& b) { return a[clock].text == b[clock].text; };
    const auto same_name = [&](auto& a, auto& b) { return a[index].text == b[index].text; };
    // A meter has many times, or a time many meters.
    std::size_t repeats = 0;
    for (std::size_t row = 1; row < sample_.rows.size(); ++row) {
      const auto& [a, b] = std::tie(sample_.rows[row - 1], sample_.rows[row]);
      repeats += same_name(a, b) || same_time(a, b) ? 1 : 0;
    }
    const auto beside = [&](auto test) {
      return std::ranges::any_of(free_.indices(), [&](std::size_t i) { return i != index && test(at(i)); });
    };
    if (!is_index_heading(column.name)) {
      if (heading_key(column.name).ends_with("id")) return free_.indices().size() >= 2;
      if (beside([](const Column& other) { return form_of(other).unit.is_metered(); })) return true;
    }
    const bool beside_value =
        beside([](auto& other) { return says_reading(other.name) || form_of(other).unit.is_metered(); });
    return (beside_value || index < time_.column) && 2 * repeats + 1 >= sample_.rows.size();
  }

  void take_wide_values() {
    std::vector<std::size_t> unused;
    for (const std::size_t i : spare_) {
      const bool index =
          spare_.size() > 1 && is_index_or_time(shape_, sample_, i) && (!says_register(at(i).name) || i < time_.column);
      const bool time = is_dated(at(i)) || at(i).kind == CellKind::kClock;
      if (index || time) {
        unused.push_back(i);
      } else {
        found_.values.push_back({i});
      }
    }
    note_unused(shape_, unused, "as an index or a time rather than a meter", notes_);
  }

  void take_long_values(const std::string& temperature) {
    if (time_.form == TimeFormat::Form::kNone) {
      refuse(header_, "a table of meters and values needs a column of times; set time_column, or set layout to wide");
    }
    // The columns that are likeliest to hold readings are taken, and no others.
    std::map<int, std::vector<std::size_t>> ranks;
    std::vector<std::size_t> unused;
    for (const std::size_t i : spare_) {
      const Form form = form_of(at(i));
      const bool told = form.unit.is_metered() || find_unit(at(i).name).unit.is_metered() || says_reading(at(i).name);
      const bool usable =
          at(i).kind == CellKind::kNumber || form.unit.is_metered() || (told && may_hold_numbers(at(i)));
      if (lower_case(at(i).name) == temperature || form.temperature) {
        found_.temperatures.push_back(i);
      } else if (!usable || (spare_.size() > 1 && !told && is_index_or_time(shape_, sample_, i))) {
        unused.push_back(i);
      } else {
        const bool other = form.doubted || form.unit.kind == StatedUnit::kForeign;
        ranks[form.unit.kind == StatedUnit::kEnergy ? 0
              : form.unit.is_metered()              ? 1
              : other                               ? 4
              : told                                ? 2
                                                    : 3]
            .push_back(i);
      }
    }
    if (ranks.empty() && found_.temperatures.empty()) {
      refuse(header_, fmt::format("column {} names meters, but no column holds their readings; head one kWh, or set "
                                  "layout to wide",
                                  in_quotes(at(found_.names[0]).name)));
    }
    for (const auto& [rank, columns] : ranks) {
      for (const std::size_t i : columns) {
        if (rank == ranks.begin()->first) {
          found_.values.push_back({i});
        } else {
          unused.push_back(i);
        }
      }
    }
    std::ranges::sort(unused);
    note_unused(shape_, unused, "since a long table has only meter, time, reading, temperature, quality and unit",
                notes_);
  }

  /// The only one is for the whole row, unless it names a column. Of several, each is for the value before it.
  void pair_with_grades() {
    std::vector<ValueColumn>& values = found_.values;
    if (grades_.size() == 1) {
      const std::string key = heading_key(at(grades_[0]).name);
      const auto is_named = [&](const ValueColumn& value) {
        const std::string own = heading_key(at(value.column).name);
        return key.starts_with(own) && has_word(key.substr(own.size()), "quality qual status flag q estimated");
      };
      const bool whole_row = std::ranges::none_of(values, is_named);
      for (ValueColumn& value : values) {
        if (whole_row || is_named(value)) value.quality = grades_[0];
      }
      return;
    }
    for (const std::size_t grade : grades_) {
      auto after = std::ranges::upper_bound(values, grade, {}, &ValueColumn::column);
      if (after == values.begin() && values.size() == 1) ++after;
      if (after != values.begin() && !after[-1].quality) after[-1].quality = grade;
    }
  }

  const TableShape& shape_;
  const Sample& sample_;
  const TimeFormat& time_;
  const TableOptions& options_;
  Place header_;
  Notes& notes_;
  FreeColumns free_;
  std::vector<std::size_t> spare_;
  std::vector<std::size_t> grades_;
  MeterColumns found_;
};

}  // namespace

Form form_of(const Column& column) {
  Form form{.unit = column.unit.empty() ? unit_in_heading(column.name) : unit_in_cell(column.unit),
            .power = says_power(column.name),
            .cumulative = says_register(column.name),
            .reading = has_word(column.name, "reading read reads")};
  // "Watts Hall temperature".
  if (form.unit.kind == StatedUnit::kUnclear && is_plainly_temperature(column.name)) form.unit = {};
  const bool plain = form.unit.kind == StatedUnit::kNone;
  form.temperature = form.unit.kind == StatedUnit::kTemperature || (plain && says_temperature(column.name));
  form.doubted = plain && says_other_quantity(column.name);
  return form;
}

MeterColumns find_meter_columns(const TableShape& shape, const Sample& sample, const TimeFormat& time,
                                const std::optional<DayColumns>& day, std::span<const std::size_t> taken,
                                const TableOptions& options, std::string_view temperature, std::string_view file,
                                Notes& notes) {
  return ColumnFinder(shape, sample, time, options, {file, shape.header_line}, notes).find(day, taken, temperature);
}

}  // namespace millwatch::files
