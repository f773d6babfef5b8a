#include "daemon/files/meters/stated_units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "daemon/files/numbers.hpp"
#include "pipeline/core/text.hpp"
#include "pipeline/meters/units.hpp"

namespace millwatch::files {
namespace {

bool is_year(std::string_view figure) { return figure.size() == 4 && figure > "2000" && figure < "2050"; }

bool is_unit_label(std::string_view text) {
  return !has_digit(text) && has_word(text, "unit units uom einheit") &&
         has_only_words(text, "unit units uom einheit measure measurement");
}

/// "Use in Wh and cost in £" makes two statements.
std::vector<std::string_view> clauses_of(std::string_view text) {
  std::vector<std::string_view> clauses;
  while (!text.empty()) {
    const std::size_t end = std::min({text.find(" and "), text.find(", "), text.find_first_of(";|"), text.size()});
    clauses.push_back(trim(text.substr(0, end)));
    text.remove_prefix(std::min(end + (text.substr(end).starts_with(" and ") ? 5 : 1), text.size()));
  }
  return clauses;
}

/// Of a clause in a cell. `above` is the cell over it, since titles may be a small table of their own.
StatedUnit unit_in_title(std::string_view text, const SampleRow& row, std::size_t column, std::string_view above) {
  const std::size_t colon = text.find_last_of(":=");
  const std::string_view value = trim(text.substr(colon + 1));
  const std::string_view left = column > 0 ? std::string_view(row[column - 1].text) : "";
  const bool labelled = colon != std::string_view::npos ? is_unit_label(text.substr(0, colon))
                                                        : is_unit_label(left) || is_unit_label(above);
  if (labelled && (value == "W" || value == "m3")) return unit_in_cell(value);

  const UnitMention mention = find_unit(labelled ? value : text);
  const StatedUnit& unit = mention.unit;
  const bool beside_number =
      row[column + 1].kind == CellKind::kNumber || (column > 0 && row[column - 1].kind == CellKind::kNumber);
  if (!is_supply_unit(unit) || is_number(value) || (!labelled && beside_number && row.used() <= 3)) return {};
  const bool rating = has_word(text, "capacity rated rating peak max maximum contracted subscribed");
  if (rating && !mention.figure.empty() && !is_year(mention.figure)) return {};
  bool plain = mention.trust == UnitMention::kSure;
  if (!mention.figure.empty()) {
    const bool of_readings = says_reading(text) || has_word(text, "meter readings values data");
    // A rating such as "Solar 50 kW" says nothing of the readings.
    if (!of_readings && unit.kind != StatedUnit::kEnergy && !is_year(mention.figure)) return {};
    plain = plain && of_readings && is_year(mention.figure);
  } else if (!labelled && mention.written == trim(text)) {
    // As in "Site,KW".
    plain = unit.text == "kWh" || is_among(mention.written, "Wh MWh kW") || says_reading(left);
  }
  if (plain && !rating) return unit;
  return unit.text == "kWh" ? StatedUnit{} : StatedUnit{StatedUnit::kUnclear, mention.written};
}

/// Other units than those of a supply are not looked for: "Block (A)" is no current.
StatedUnit unit_in_name(std::string_view name) {
  if (name.ends_with("/W")) return unit_in_cell("W");
  if (name.ends_with("/V") || name.ends_with("(V)")) return unit_in_cell("V");
  return is_supply_unit(find_unit(name).unit) && !name.ends_with("/m3") ? unit_in_heading(name) : StatedUnit{};
}

bool lacks_unit(const Form& form) {
  return form.unit.kind == StatedUnit::kNone && !form.temperature && !form.doubted && !form.spare;
}

/// "Block " of "Block (E)". Empty without brackets.
std::string_view before_brackets(std::string_view heading) {
  const std::size_t open = heading.find_last_of("([");
  return open == std::string_view::npos ? "" : heading.substr(0, open);
}

}  // namespace

bool is_supply_unit(const StatedUnit& unit) {
  return unit.is_metered() || unit.kind == StatedUnit::kVolume ||
         (unit.kind == StatedUnit::kForeign && lower_case(unit.text).find("va") != std::string::npos);
}

StatedUnit unit_in_titles(std::span<const SampleRow> titles) {
  StatedUnit found;
  StatedUnit doubt;
  const SampleRow* above = nullptr;
  for (const SampleRow& row : titles) {
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      const std::string_view over = above != nullptr ? std::string_view((*above)[i].text) : "";
      for (const std::string_view clause : clauses_of(row[i].text)) {
        const StatedUnit unit = unit_in_title(clause, row, i, over);
        if (unit.kind == StatedUnit::kUnclear) doubt = unit;
        if (unit.kind == StatedUnit::kNone || unit.kind == StatedUnit::kUnclear || unit == found) continue;
        if (found.kind != StatedUnit::kNone) return {StatedUnit::kUnclear, found.text + " or " + unit.text};
        found = unit;
      }
    }
    above = &row;
  }
  return found.kind != StatedUnit::kNone ? found : doubt;
}

void settle_unclear_units(std::span<const std::string_view> headings, std::span<Form* const> forms) {
  std::set<std::string_view> named_in_brackets;
  std::set<std::string> energies;
  std::map<std::string, std::size_t> votes;
  std::vector<std::pair<std::size_t, StatedUnit>> possible;
  std::size_t meters = 0;
  bool some_stated = false;
  bool some_plain = false;
  for (std::size_t i = 0; i < forms.size(); ++i) {
    const StatedUnit& unit = forms[i]->unit;
    if (lacks_unit(*forms[i])) {
      some_plain = true;
      ++meters;
      if (!before_brackets(headings[i]).empty()) named_in_brackets.insert(before_brackets(headings[i]));
    } else if (unit.is_metered()) {
      some_stated = true;
      ++meters;
      ++votes[unit.text];
      if (unit.kind == StatedUnit::kEnergy) energies.insert(supply_of(headings[i]));
    } else if (unit.kind == StatedUnit::kUnclear) {
      const UnitMention mention = find_unit(headings[i]);
      meters += mention.unit.is_metered() ? 1 : 0;
      if (mention.trust != UnitMention::kPossible) continue;
      ++votes[unit.text];
      possible.emplace_back(i, mention.unit);
    }
  }
  for (const auto& [i, unit] : possible) {
    const bool usual = votes[unit.text] > 1 && 2 * votes[unit.text] > meters;
    const bool beside_energy = unit.kind == StatedUnit::kPower && energies.contains(supply_of(headings[i]));
    if (named_in_brackets.contains(before_brackets(headings[i]))) {
      forms[i]->unit = {};
    } else if (unit.is_metered() ? usual || beside_energy : some_stated && !some_plain) {
      forms[i]->unit = unit;
    }
  }
}

void mark_columns_without_unit(std::span<Form* const> forms, bool unit_given) {
  const auto count = [&](auto test) { return std::ranges::count_if(forms, [&](Form* form) { return test(*form); }); };
  const auto plain = count(lacks_unit);
  if (plain == 0 || count([](const Form& form) { return form.unit.is_metered(); }) == 0) return;
  const auto stated = count([](const Form& form) { return is_supply_unit(form.unit); });
  for (Form* form : forms) {
    if (!lacks_unit(*form)) {
      form->keeps_unit = stated <= plain && form->unit.is_metered();
    } else if (stated > plain) {
      form->doubted = true;
    } else if (!unit_given && form->question == Form::kNoQuestion) {
      form->question = Form::kLacksUnit;
    }
  }
}

void take_units_from_labels(MeterContext& context) {
  SeriesList& list = context.series;
  const MeterOptions& options = context.options;
  const std::string temperature = lower_case(options.temperature);
  std::vector<std::string> overruled;
  bool answered = false;
  for (Series& series : list.all()) {
    Form form = list.form(series);
    const std::string& name = list.name(series);
    const bool open = form.unit.kind == StatedUnit::kNone || form.unit.kind == StatedUnit::kUnclear;
    if (!open || form.temperature || form.doubted || lower_case(name) == temperature ||
        (form.unit.kind == StatedUnit::kNone && says_temperature(name))) {
      continue;
    }
    if (form.unit.kind == StatedUnit::kNone && !form.column && !form.lone) {
      const std::string_view channel = std::string_view(name).substr(name.rfind('/') + 1);
      form.unit = unit_in_name(name);
      form.doubted = form.unit.kind == StatedUnit::kNone && says_other_quantity(channel);
      form.power = form.power || is_among(heading_key(channel), "power demand activepower");
    }
    if (form.unit.kind == StatedUnit::kUnclear && (options.unit != "auto" || form.unit.text == form.title.text)) {
      if (options.unit != "auto" &&
          meters::parse_energy_unit(options.unit) != meters::parse_energy_unit(form.unit.text) &&
          std::ranges::find(options.exclude, name) == options.exclude.end()) {
        overruled.push_back(name);
      }
      answered = true;
      form.unit = {};
    }
    if (form.unit.kind == StatedUnit::kNone && form.title.kind != StatedUnit::kNone && !form.doubted) {
      // A title may be about something else, so the setting overrules it.
      const bool used = options.unit == "auto";
      if (used) form.unit = form.title;
      if (form.title.is_metered() &&
          meters::parse_energy_unit(options.unit) != meters::parse_energy_unit(form.title.text)) {
        context.notes.add("title unit",
                          fmt::format("The lines above the header of {} give the unit as {}{}.", series.place.file,
                                      form.title.text, used ? "" : ", but unit is " + options.unit));
      }
    }
    series.form = list.add_form(form);
  }
  // A setting that was asked for must not clash with the meters that left no doubt.
  for (Series& series : answered ? list.all() : std::span<Series>()) {
    Form form = list.form(series);
    form.keeps_unit = form.unit.is_metered();
    series.form = list.add_form(form);
  }
  if (overruled.empty()) return;
  context.notes.add(fmt::format("Since unit is {}, what looks like another unit was taken as a part of the name in {}.",
                                options.unit, list_in_quotes(overruled)));
}

}  // namespace millwatch::files
