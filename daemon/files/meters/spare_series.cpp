#include "daemon/files/meters/spare_series.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "pipeline/core/text.hpp"

namespace millwatch::files {
namespace {

constexpr std::string_view kWeatherWords =
    "dwpt dewpoint dew rhum rh hum humidity prcp precip precipitation rain rainfall wspd wdir wpgt windspeed winddir "
    "windgust gust gusts pres pressure tsun sunshine coco cloudcover visibility ghi dni dhi irradiance snow snowfall";
/// Meters are called so too.
constexpr std::string_view kLooseWeatherWords = "wind sun solar press cloud clouds radiation";
/// These make weather of a loose word, as in "wind speed".
constexpr std::string_view kWeatherDetails =
    "speed direction dir bearing cover point relative rel depth duration global direct diffuse normal horizontal "
    "shortwave surface sea level msl air atmospheric barometric outside outdoor";

bool is_plain(const Form& form) { return form.unit.kind == StatedUnit::kNone && !form.temperature; }

bool may_be_metered(const Form& form) { return form.unit.is_metered() || form.unit.kind == StatedUnit::kUnclear; }

/// All of its words must fit, since one alone may be a part of a meter's name.
bool is_weather(std::string_view heading) {
  static const std::string kAll = fmt::format("{} {} {}", kWeatherWords, kLooseWeatherWords, kWeatherDetails);
  const std::string_view name = heading.substr(0, heading.find_first_of("([", 1));
  if (is_among(heading_key(name), kWeatherWords)) return true;
  if (!has_only_words(name, kAll) || says_reading(name)) return false;
  return has_word(name, kWeatherWords) || (has_word(name, kLooseWeatherWords) && has_word(name, kWeatherDetails)) ||
         (has_word(name, "solar") && has_word(name, "radiation"));
}

void mark_weather(std::span<const std::string_view> headings, std::span<Form* const> forms, MeterContext& context) {
  if (std::ranges::none_of(forms, &Form::temperature)) return;
  std::size_t sure = 0;
  std::size_t loose = 0;
  std::vector<std::size_t> rest;
  const auto is_loose = [&](std::size_t i) { return is_among(heading_key(headings[i]), kLooseWeatherWords); };
  for (std::size_t i = 0; i < forms.size(); ++i) {
    if (!is_plain(*forms[i])) continue;
    if (is_weather(headings[i])) {
      forms[i]->doubted = true;
      ++sure;
    } else if (!forms[i]->doubted) {
      rest.push_back(i);
      loose += is_loose(i) ? 1 : 0;
    }
  }
  const bool only_weather = sure >= 3 && loose == rest.size();
  // A file of weather may have more columns than any list knows.
  const bool mostly_weather = sure >= 2 && sure + loose > 3 * (rest.size() - loose);
  const MeterOptions& options = context.options;
  std::vector<std::string> kept;
  for (const std::size_t i : rest) {
    if (says_reading(headings[i])) continue;
    if (only_weather && !has_word(headings[i], "solar press")) {
      forms[i]->doubted = true;
    } else if (mostly_weather || (sure > 0 && is_loose(i))) {
      forms[i]->question = Form::kLikeWeather;
    } else if (is_loose(i) && options.meters.empty() && std::ranges::count(options.exclude, headings[i]) == 0) {
      kept.emplace_back(headings[i]);
    }
  }
  if (kept.empty() || std::ranges::any_of(forms, [](Form* form) { return form->unit.is_metered(); })) return;
  context.notes.add(fmt::format("Read as meters: {}. Exclude any that is weather.", list_in_quotes(kept)));
}

void mark_total(std::span<const std::string_view> headings, std::span<Form* const> forms) {
  std::vector<Form*> totals;
  std::vector<Form*> parts;
  for (std::size_t i = 0; i < forms.size(); ++i) {
    if (forms[i]->doubted || !(is_plain(*forms[i]) || may_be_metered(*forms[i]))) continue;
    const std::string supply = supply_of(headings[i]);
    if (is_among(supply, "total totals sum grandtotal summe gesamt")) {
      totals.push_back(forms[i]);
    } else if (!supply.empty()) {
      parts.push_back(forms[i]);
    }
  }
  if (parts.size() < 2 || totals.empty()) return;
  for (Form* total : totals) total->spare = true;
  // "Total kWh" gives the unit of its parts away.
  if (std::ranges::all_of(parts, [](Form* part) { return is_plain(*part); }) && may_be_metered(*totals[0])) {
    for (Form* part : parts) part->unit = totals[0]->unit;
  }
}

void mark_powers(std::span<const std::string_view> headings, std::span<Form* const> forms) {
  const auto is_power = [](Form* form) { return form->unit.kind == StatedUnit::kPower; };
  if (std::ranges::none_of(forms, is_power)) return;
  std::unordered_set<std::string> energies;
  for (std::size_t i = 0; i < forms.size(); ++i) {
    if (forms[i]->unit.kind == StatedUnit::kEnergy) energies.insert(supply_of(headings[i]));
  }
  for (std::size_t i = 0; i < forms.size(); ++i) {
    if (is_power(forms[i]) && energies.contains(supply_of(headings[i]))) forms[i]->spare = true;
  }
}

}  // namespace

void mark_spare_columns(std::span<const std::string_view> headings, std::span<Form* const> forms,
                        MeterContext& context) {
  mark_weather(headings, forms, context);
  mark_total(headings, forms);
  mark_powers(headings, forms);
}

void leave_out_doubles(MeterContext& context) {
  SeriesList& list = context.series;
  const auto is_register = [&](const Series& series) {
    const Form& form = list.form(series);
    const History& history = series.history;
    return series.measure == Measure::kEnergy && (form.cumulative || form.reading) && history.rises > 0 &&
           history.rises >= 50 * std::uint64_t{history.falls};
  };
  const auto may_be_double = [&](const Series& s) { return s.measure == Measure::kPower || is_register(s); };
  if (std::ranges::none_of(list.all(), may_be_double)) return;
  const auto key_of = [&](const Series& s) { return fmt::format("{}\n{}", s.place.file, supply_of(list.name(s))); };
  std::unordered_map<std::string, const History*> energies;
  for (const Series& series : list.all()) {
    if (series.measure == Measure::kEnergy && !is_register(series)) energies.emplace(key_of(series), &series.history);
  }
  const std::unordered_set<std::string_view> wanted(context.options.meters.begin(), context.options.meters.end());
  std::vector<std::string> names;
  for (Series& series : list.all()) {
    const auto energy = may_be_double(series) ? energies.find(key_of(series)) : energies.end();
    if (energy == energies.end() || energy->second->first >= series.history.last ||
        energy->second->last <= series.history.first || wanted.contains(list.name(series))) {
      continue;
    }
    names.push_back(
        fmt::format("{} ({})", in_quotes(list.name(series)), series.measure == Measure::kPower ? "power" : "register"));
    series.measure = Measure::kLeftOut;
  }
  if (names.empty()) return;
  context.notes.add(fmt::format("Left out, since the energy of the same supply is there too: {}.", list_some(names)));
}

void note_doubtful_names(MeterContext& context) {
  const SeriesList& list = context.series;
  std::unordered_map<std::string, std::uint32_t> spellings;
  Tally alike;
  for (const Series& series : list.all()) {
    if (series.measure == Measure::kLeftOut || series.measure == Measure::kTemperature) continue;
    const std::string& name = list.name(series);
    const std::uint32_t first = spellings.try_emplace(lower_case(name), series.name).first->second;
    if (first != series.name) alike.add([&] { return in_quotes(list.name(first)) + " and " + in_quotes(name); });
    if (list.form(series).lone && series.in_several_files && context.options.meter_name.empty() &&
        supply_of(name).empty()) {
      context.notes.add("merged",
                        fmt::format("Several files that name no meter were read as one, {}. Set meter_name to "
                                    "file if each is a meter of its own, or to a name if all are one.",
                                    in_quotes(name)));
    }
  }
  if (alike.count() == 0) return;
  context.notes.add(
      fmt::format("Names that differ only in letter case were read as different meters: {}.", alike.examples()));
}

}  // namespace millwatch::files
