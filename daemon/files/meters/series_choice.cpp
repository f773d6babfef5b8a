// Which series are sent, and in what unit.
#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "daemon/files/meters/series_rules.hpp"
#include "pipeline/meters/units.hpp"

namespace millwatch::files {
namespace {

using NameSet = std::unordered_set<std::string_view>;

/// In a long table the name may be all that gives a temperature away.
bool looks_like_temperature(const std::string& name, const Form& form) {
  if (form.temperature) return true;
  if (form.column || form.market || !says_temperature(name)) return false;
  return form.unit.kind == StatedUnit::kNone || unit_in_heading(name).kind == StatedUnit::kTemperature;
}

class Chooser {
 public:
  Chooser(MeterContext& context, NameList& units)
      : context_(context),
        options_(context.options),
        list_(context.series),
        units_(units),
        wanted_(options_.meters.begin(), options_.meters.end()),
        excluded_(options_.exclude.begin(), options_.exclude.end()),
        temperature_(lower_case(options_.temperature)) {
    if (options_.unit == "auto") return;
    set_unit_ = meters::parse_energy_unit(options_.unit);
    if (!set_unit_) {
      throw InputError(
          fmt::format("unit is {}; use one such as kWh or kW, or an amount such as 11.2kWh", in_quotes(options_.unit)));
    }
    if (conflicts_with_readings(set_unit_->power)) {
      throw InputError(
          fmt::format("unit is {}, which is no unit for readings of {}", options_.unit, options_.readings));
    }
  }

  std::string choose() {
    note_unknown("meters", options_.meters);
    note_unknown("exclude", options_.exclude);
    if (list_.all().empty()) throw InputError("the files hold no readings");
    has_numbers_ = std::ranges::any_of(list_.all(), [](auto& series) { return series.history.readings > 0; });
    has_volumes_ =
        std::ranges::any_of(list_.all(), [&](auto& s) { return list_.form(s).unit.kind == StatedUnit::kVolume; });
    for (const Series& series : list_.all()) survey_column(series);
    for (Series& series : list_.all()) sort(series);
    ask_about_columns();
    const std::string temperature = choose_temperature();
    note_left_out();
    if (meters_ == 0 && (temperature.empty() || filtered_ > 0 || !volumes_.empty())) refuse_none_left();
    if (!options_.meter_name.empty() && !context_.used_meter_name) {
      context_.notes.add("meter_name was not used, since no file holds just one meter without a column to name it.");
    }
    return temperature;
  }

 private:
  bool conflicts_with_readings(bool power) const {
    return options_.readings != "auto" && (options_.readings == "power") != power;
  }

  void note_unknown(std::string_view setting, const std::vector<std::string>& names) {
    constexpr std::size_t kMostLookedUp = 5;
    if (names.empty() || list_.all().empty()) return;
    std::vector<std::string> known;
    for (const Series& series : list_.all()) known.push_back(list_.name(series));
    const NameSet present(known.begin(), known.end());
    std::vector<std::string> unknown;
    for (const std::string& name : names) {
      if (present.contains(name)) continue;
      unknown.push_back(unknown.size() < kMostLookedUp
                            ? fmt::format("{} (nearest: {})", in_quotes(name), in_quotes(nearest(name, known)))
                            : name);
    }
    if (unknown.empty()) return;
    unknown_ += fmt::format("; {} names {}, which the files lack", setting, list_some(unknown));
    context_.notes.add(fmt::format("The files lack what {} names: {}.", setting, list_some(unknown)));
  }

  void survey_column(const Series& series) {
    const Form& form = list_.form(series);
    if (!form.column || form.temperature) return;
    if (form.unit.is_metered() && form.unit.text != "kWh") not_in_kwh_.insert(series.place.file);
    if (form.unit.kind == StatedUnit::kNone && wanted_.contains(list_.name(series))) lists_unitless_ = true;
  }

  /// The W of "Hall W" is watts only by the look of the other columns.
  bool may_be_name(const Series& series) const {
    const UnitMention mention = find_unit(list_.name(series));
    return list_.form(series).column && mention.written == "W" && mention.trust != UnitMention::kSure;
  }

  void sort(Series& series) {
    const std::string& name = list_.name(series);
    const Form& form = list_.form(series);
    const bool wanted = wanted_.contains(name);
    const bool named = temperature_ != "none" && name.size() == temperature_.size() && lower_case(name) == temperature_;
    const bool like = looks_like_temperature(name, form);
    if (named) return named_.push_back(&series);
    if (excluded_.contains(name)) {
      filtered_ += like ? 0 : 1;
    } else if (like && (!wanted || form.unit.kind == StatedUnit::kTemperature)) {
      if (series.history.readings > 0) alike_.push_back(&series);
    } else if (!wanted_.empty() && !wanted) {
      ++filtered_;
    } else if (form.unit.kind == StatedUnit::kForeign || (form.unit.kind == StatedUnit::kVolume && !is_amount())) {
      (form.unit.kind == StatedUnit::kVolume ? volumes_ : foreign_)
          .push_back(fmt::format("{} ({})", in_quotes(name), form.unit.text));
    } else if (form.column && series.history.readings == 0 && has_numbers_ && !wanted) {
      empty_.push_back(name);
    } else if (form.doubted && !wanted) {
      doubted_.push_back(name);
    } else if (form.spare && !wanted) {
      spare_.push_back(name);
    } else if (form.question != Form::kNoQuestion && !wanted) {
      questioned_.push_back(&series);
    } else {
      take_meter(series);
    }
  }

  void ask_about_columns() const {
    if (questioned_.empty()) return;
    const Form::Question question = list_.form(*questioned_[0]).question;
    std::vector<std::string> names;
    NameSet seen;
    for (const Series* series : questioned_) {
      const std::string& name = list_.name(*series);
      if (list_.form(*series).question == question && seen.insert(name).second) names.push_back(name);
    }
    refuse(
        questioned_[0]->place,
        question == Form::kLikeWeather
            ? fmt::format("{} may be weather or a meter; exclude what is weather, or list all the meters in meters",
                          list_in_quotes(names))
            : fmt::format("some columns state a unit, but not {}; exclude any that is no meter, and set unit to that "
                          "of the rest, such as kWh",
                          list_in_quotes(names)));
  }

  bool is_amount() const { return set_unit_ && has_digit(options_.unit); }

  void take_meter(Series& series) {
    const Form& form = list_.form(series);
    const auto stop = [&](const std::string& problem) {
      refuse(series.place, in_quotes(list_.name(series)) + " " + problem);
    };
    std::string_view unit = options_.unit;
    bool power = set_unit_ ? set_unit_->power : options_.readings == "power";
    if (form.unit.kind == StatedUnit::kUnclear) {
      stop(form.unit == form.title
               ? fmt::format("may be in {}, going by the file's title; set unit to that of its readings, such as kWh",
                             form.unit.text)
               : fmt::format("may be in {}, or that may be a part of its name; set unit to that of its readings, such "
                             "as kWh, or exclude it",
                             form.unit.text));
    }
    if (form.unit.kind == StatedUnit::kVolume) converted_.push_back(list_.name(series));
    const bool multiplied = form.scaled && is_amount() && power == (form.unit.kind == StatedUnit::kPower);
    // Beside volumes an amount is for those alone, as any unit is for listed columns that have none.
    const bool clashes = form.unit.is_metered() && !multiplied && set_unit_ && !form.keeps_unit && !lists_unitless_ &&
                         !(is_amount() && has_volumes_) && set_unit_ != meters::parse_energy_unit(form.unit.text);
    if (clashes) {
      if (!may_be_name(series)) {
        stop(fmt::format("is in {}, but unit is {}; set unit to auto, or exclude it", form.unit.text, options_.unit));
      }
      context_.notes.add("letter W", fmt::format("Since unit is {}, the W of names such as {} was not read as watts.",
                                                 options_.unit, in_quotes(list_.name(series))));
    } else if (form.unit.is_metered() && !multiplied) {
      unit = form.unit.text;
      power = form.unit.kind == StatedUnit::kPower;
      if (conflicts_with_readings(power) || (form.market && options_.readings == "register")) {
        stop(fmt::format("is {} in {}, but measure is {}; set measure to auto, or exclude it",
                         power ? "a power" : "an energy", unit, options_.readings));
      }
    } else if (!set_unit_) {
      if (form.power && options_.readings == "auto") {
        stop("may be a power, but has no unit; set unit to W, kW or MW, or to kWh if it is each interval's energy");
      }
      if (form.column && not_in_kwh_.contains(series.place.file)) {
        stop("states no unit, but other columns do; set unit to its own, such as kWh, which leaves theirs as they are");
      }
      unit = power ? "kW" : "kWh";
      series.unit_assumed = true;
    }
    series.measure = power ? Measure::kPower : options_.readings == "register" ? Measure::kRegister : Measure::kEnergy;
    series.unit = units_.add(unit);
    ++meters_;
  }

  std::string choose_temperature() {
    std::vector<std::string> names;
    NameSet seen;
    for (const Series* series : alike_) {
      if (seen.insert(list_.name(*series)).second) names.push_back(list_.name(*series));
    }
    if (options_.pick_temperature && temperature_.empty() && !names.empty()) {
      if (names.size() > 1) {
        refuse(alike_[0]->place,
               fmt::format("{} all look like temperatures; set temperature to the outdoor one, or to none",
                           list_in_quotes(names)));
      }
      if (list_.form(*alike_[0]).unit.kind == StatedUnit::kNone && !is_plainly_temperature(names[0]) &&
          unit_in_heading(names[0]).kind != StatedUnit::kTemperature) {
        refuse(alike_[0]->place, fmt::format("{} may be a temperature or a meter; set temperature to it or to none, or "
                                             "list all the meters in meters",
                                             in_quotes(names[0])));
      }
      for (Series* series : alike_) take_temperature(*series);
      return names[0];
    }
    if (!names.empty()) {
      temperatures_ = list_in_quotes(names);
      context_.notes.add(fmt::format(
          "Left out for looking like a temperature: {}.{}", temperatures_,
          named_.empty() && temperature_ != "none" ? " Set temperature to the outdoor one to use it." : ""));
    }
    for (Series* series : named_) take_temperature(*series);
    return named_.empty() ? "" : options_.temperature;
  }

  void take_temperature(Series& series) {
    constexpr double kHottestCelsius = 62;
    const std::string& name = list_.name(series);
    const Form& form = list_.form(series);
    StatedUnit unit = form.unit;
    if (unit.kind != StatedUnit::kTemperature && !form.column) unit = unit_in_heading(name);
    const std::string& setting = options_.temperature_unit;
    if (unit.kind == StatedUnit::kTemperature) {
      if (setting != "auto" && meters::parse_temperature_unit(setting) != meters::parse_temperature_unit(unit.text)) {
        refuse(series.place, fmt::format("{} is in {}, but temperature_unit is {}; set it to auto", in_quotes(name),
                                         unit.text, setting));
      }
    } else if (unit.kind != StatedUnit::kNone && setting == "auto") {
      refuse(series.place, fmt::format("temperature names {}, which is in {}; name another, or set temperature_unit",
                                       in_quotes(name), unit.text));
    } else if (setting == "auto" && series.history.highest > kHottestCelsius) {
      refuse(series.place, fmt::format("{} reaches {}, which is too hot for Celsius; set temperature_unit to f, k or c",
                                       in_quotes(name), series.history.highest));
    } else {
      unit.text = setting == "f" ? "°F" : setting == "k" ? "K" : "°C";
      series.unit_assumed = setting == "auto";
    }
    series.measure = Measure::kTemperature;
    series.unit = units_.add(unit.text);
  }

  void note_left_out() {
    const auto note = [&](bool applies, std::string_view why, const std::string& which, std::string_view advice = "") {
      if (applies) context_.notes.add(fmt::format("Left out {}: {}.{}", why, which, advice));
    };
    note(!foreign_.empty(), "for a unit that is no energy or power", list_some(foreign_));
    note(!volumes_.empty(), "for being volumes", list_some(volumes_),
         " Set unit to the energy in one, such as 11.2kWh, to read them.");
    note(!doubted_.empty(), "for stating no unit of energy or power", list_in_quotes(doubted_),
         " List the meters in meters to read others.");
    note(!spare_.empty(), "for being a total of other columns, or the power of an energy that is there too",
         list_in_quotes(spare_), " List the meters in meters to read others.");
    if (converted_.size() > 1) {
      context_.notes.add(fmt::format("These volumes were all read at {} each: {}. Exclude any that is not that fuel.",
                                     options_.unit, list_in_quotes(converted_)));
    }
    note(!empty_.empty(), "for holding no numbers", list_in_quotes(empty_));
  }

  [[noreturn]] void refuse_none_left() const {
    const Place file{list_.all()[0].place.file};
    if (!volumes_.empty()) {
      refuse(file, fmt::format("there are only volumes, as {}; set unit to the energy in one, such as 11.2kWh",
                               list_some(volumes_)));
    }
    if (filtered_ > 0) refuse(file, "meters and exclude leave no meter" + unknown_);
    if (!foreign_.empty()) {
      refuse(file, fmt::format("nothing is in a unit of energy or power, such as kWh or kW: {}; convert the readings, "
                               "and state that unit or set unit",
                               list_some(foreign_)));
    }
    if (!temperatures_.empty()) {
      refuse(file, fmt::format("there is no meter, only {}; set temperature to send it as the outdoor temperature",
                               temperatures_));
    }
    refuse(file, fmt::format("no column looks like a meter; list those that are in meters, such as {}",
                             in_quotes(list_.name(list_.all()[0]))));
  }

  MeterContext& context_;
  const MeterOptions& options_;
  SeriesList& list_;
  NameList& units_;
  NameSet wanted_;
  NameSet excluded_;
  std::string temperature_;
  std::optional<meters::EnergyUnit> set_unit_;
  bool has_numbers_ = false;
  bool has_volumes_ = false;
  bool lists_unitless_ = false;
  /// The files with a column in another unit than the assumed one.
  NameSet not_in_kwh_;

  std::size_t meters_ = 0;
  std::size_t filtered_ = 0;
  // Temperatures, by the setting and by their looks.
  std::vector<Series*> named_;
  std::vector<Series*> alike_;
  // For the messages.
  std::vector<const Series*> questioned_;
  std::vector<std::string> foreign_;
  std::vector<std::string> volumes_;
  std::vector<std::string> doubted_;
  std::vector<std::string> spare_;
  std::vector<std::string> converted_;
  std::vector<std::string> empty_;
  std::string temperatures_;
  std::string unknown_;
};

}  // namespace

std::string choose_series(MeterContext& context, NameList& units) { return Chooser(context, units).choose(); }

}  // namespace millwatch::files
