#include "daemon/files/meters/spare_series.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "pipeline/core/text.hpp"

namespace millwatch::files {
namespace {

constexpr std::string_view kWeatherWords =
    "dwpt dewpoint dew rhum rh humidity prcp precip precipitation rainfall wspd wdir wpgt windspeed winddir gust gusts "
    "pres pressure tsun coco cloud cloudcover clouds visibility ghi dni dhi irradiance radiation snowfall";
/// Meters are called so too.
constexpr std::string_view kLooseWeatherWords = "wind rain snow sun sunshine solar hum press";

bool is_plain(const Form& form) { return form.unit.kind == StatedUnit::kNone && !form.temperature; }

bool says_weather(std::string_view heading) {
  return has_word(heading, kWeatherWords) && !has_word(heading, "lab labs room building hall centre center pump pumps");
}

void mark_weather(std::span<const std::string_view> headings, std::span<Form* const> forms) {
  if (std::ranges::none_of(forms, &Form::temperature)) return;
  std::size_t plain = 0;
  std::size_t sure = 0;
  std::size_t loose = 0;
  for (std::size_t i = 0; i < forms.size(); ++i) {
    if (!is_plain(*forms[i])) continue;
    ++plain;
    if (says_weather(headings[i])) {
      ++sure;
    } else if (has_word(headings[i], kLooseWeatherWords)) {
      ++loose;
    }
  }
  // A file of weather may have more columns than any list knows.
  const bool all = sure >= 2 && 4 * (sure + loose) > 3 * plain;
  for (std::size_t i = 0; i < forms.size(); ++i) {
    if (!is_plain(*forms[i]) || says_reading(headings[i])) continue;
    // One word alone may be a part of a meter's name.
    const std::string key = heading_key(headings[i]);
    const bool others = sure > 0 || (loose == plain && loose > 1);
    if (all || is_among(key, kWeatherWords) || (sure > 1 && says_weather(headings[i])) ||
        (others && is_among(key, kLooseWeatherWords))) {
      forms[i]->doubted = true;
    }
  }
}

void mark_total(std::span<const std::string_view> headings, std::span<Form* const> forms) {
  std::vector<Form*> totals;
  std::vector<Form*> parts;
  for (std::size_t i = 0; i < forms.size(); ++i) {
    if (forms[i]->doubted || !(is_plain(*forms[i]) || forms[i]->unit.is_metered())) continue;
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
  if (std::ranges::all_of(parts, [](Form* part) { return is_plain(*part); }) && totals[0]->unit.is_metered()) {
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

void mark_spare_columns(std::span<const std::string_view> headings, std::span<Form* const> forms) {
  mark_weather(headings, forms);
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
