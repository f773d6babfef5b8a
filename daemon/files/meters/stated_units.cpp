#include "daemon/files/meters/stated_units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "daemon/files/headings.hpp"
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

/// The cells around one of a title, since titles may be a small table of their own.
struct Neighbours {
  const SampleCell& far_left;
  const SampleCell& left;
  const SampleCell& right;
  const SampleCell& above;
  const SampleCell& below;
};

/// A figure, or what stands in for one.
bool is_figure(const SampleCell& cell) {
  return cell.kind == CellKind::kNumber || (!cell.text.empty() && is_missing_word(cell.text));
}

/// Of a clause in a cell.
StatedUnit unit_in_title(std::string_view text, const Neighbours& near) {
  const std::size_t colon = text.find_last_of(":=");
  const std::string_view value = trim(text.substr(colon + 1));
  const std::string_view left = near.left.text;
  const bool labelled = colon != std::string_view::npos ? is_unit_label(text.substr(0, colon))
                                                        : is_unit_label(left) || is_unit_label(near.above.text);
  if (labelled && value == "m3") return unit_in_cell(value);

  const UnitMention mention = labelled ? find_unit(fmt::format("values in {}", value)) : find_unit(text);
  const StatedUnit& unit = mention.unit;
  if (!is_supply_unit(unit)) return {};
  const StatedUnit doubt = unit.text == "kWh" ? StatedUnit{} : StatedUnit{StatedUnit::kUnclear, mention.written};
  const bool bare = mention.written == text;
  const std::string_view name = is_figure(near.left) ? near.far_left.text : near.left.text;
  const std::string label = bare ? fmt::format("{} {}", name, near.above.text) : std::string(text);
  bool plain = mention.trust == UnitMention::kSure;
  if (!plain && mention.written.size() == 1 && !text.ends_with(')') && says_place(label)) return {};

  const bool of_table = has_word(label, "values data readings interval hourly profile");
  const bool summary = has_word(label,
                                "capacity rated rating peak max maximum contract contracted subscribed agreed size "
                                "installed limit target budget baseline total annual yearly");
  if (!labelled) {
    // The unit is that of the figure, unless the words are about the table too.
    if (is_number(value) || is_figure(near.right) || is_figure(near.below) || (bare && is_figure(near.left))) {
      // A line of its own may be a title over a meter's number.
      const bool alone = is_figure(near.below) && left.empty() && near.right.text.empty();
      const bool unsure = alone || is_year(near.right.text) || (bare && says_reading(label));
      return of_table || (unsure && !summary) ? doubt : StatedUnit{};
    }
    // It may label a figure that is not written as a number, or not in a cell of its own.
    const std::string_view last = words_of(text).back();
    const bool valued =
        !near.right.text.empty() || (!near.below.text.empty() && !left.empty()) || (is_number(last) && !is_year(last));
    if (valued && !bare && !of_table && !says_reading(text) && text.find(" in ") == std::string_view::npos) {
      plain = false;
    }
  }
  if (!mention.figure.empty()) {
    const bool of_readings = says_reading(text) || has_word(text, "meter readings values data");
    // A rating such as "Solar 50 kW" says nothing of the readings.
    const bool amount =
        summary || value.starts_with(mention.figure) || (!of_readings && unit.kind != StatedUnit::kEnergy);
    if (amount && !of_table && !is_year(mention.figure)) return {};
    plain = plain && of_readings && is_year(mention.figure);
  } else if (!labelled && bare) {
    // As in "Site,KW".
    plain = unit.text == "kWh" || is_among(mention.written, "Wh MWh kW") || says_reading(left);
  }
  return plain && (labelled || !summary) ? unit : doubt;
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

/// "block *" of "Block E", for a word of it.
std::string with_gap(std::string_view name, std::string_view word) {
  const std::size_t at = word.data() - name.data();
  return lower_case(fmt::format("{}*{}", name.substr(0, at), name.substr(at + word.size())));
}

/// Empty if the name lacks the word.
std::string with_gap_for(std::string_view name, std::string_view text) {
  const std::vector<std::string_view> words = words_of(name);
  const auto word = std::ranges::find(words.rbegin(), words.rend(), text);
  return word == words.rend() ? "" : with_gap(name, *word);
}

/// Names such as "Wing E", which show that the letter of "Wing W" is no unit.
class LetteredNames {
 public:
  void add(std::string_view name) {
    for (const std::string_view word : words_of(name)) {
      const std::string lower = lower_case(word);
      const bool bracketed = word.size() == 1 && word.data() != name.data() &&
                             is_among(name.substr(word.data() - name.data() - 1, 1), "( [") &&
                             !is_among(lower, "w v a");
      if (bracketed || is_among(lower, "b e n s ne nw se sw east north south")) patterns_.insert(with_gap(name, word));
    }
  }

  bool empty() const { return patterns_.empty(); }

  bool explain(std::string_view name) const {
    if (empty()) return false;
    const std::string written = find_unit(name).written;
    return written.size() == 1 && patterns_.contains(with_gap_for(name, written));
  }

 private:
  std::set<std::string> patterns_;
};

/// The columns "Mains V" and "Mains A" that go with a "Mains W".
struct VoltsAndAmps {
  Form* volts = nullptr;
  Form* amps = nullptr;
};

/// By the heading with a gap for the letter.
std::map<std::string, VoltsAndAmps> find_volts_and_amps(std::span<const std::string_view> headings,
                                                        std::span<Form* const> forms) {
  std::map<std::string, VoltsAndAmps> found;
  for (std::size_t i = 0; i < forms.size(); ++i) {
    if (!lacks_unit(*forms[i])) continue;
    if (const std::string key = with_gap_for(headings[i], "V"); !key.empty()) found[key].volts = forms[i];
    if (const std::string key = with_gap_for(headings[i], "A"); !key.empty()) found[key].amps = forms[i];
  }
  return found;
}

/// A bare W is also west and a letter, so it takes more to bear it out than other units do.
void settle_letters(std::span<const std::string_view> headings, std::span<Form* const> forms,
                    const LetteredNames& lettered) {
  std::vector<std::size_t> watts;
  std::size_t stated = 0;
  for (std::size_t i = 0; i < forms.size(); ++i) {
    StatedUnit& unit = forms[i]->unit;
    if (unit.kind == StatedUnit::kUnclear && lettered.explain(headings[i])) unit = {};
    if (unit.text != "W") continue;
    // "Heat W" beside "Heat E".
    if (lettered.explain(headings[i])) unit.kind = StatedUnit::kUnclear;
    stated += unit.is_metered() ? 1 : 0;
    watts.push_back(i);
  }
  if (watts.empty()) return;
  auto others = find_volts_and_amps(headings, forms);
  const auto others_of = [&](std::size_t i) {
    const auto found = others.find(with_gap_for(headings[i], "W"));
    return found == others.end() ? VoltsAndAmps{} : found->second;
  };
  std::size_t possible = 0;
  auto plain = std::ranges::count_if(forms, [](Form* form) { return lacks_unit(*form); });
  for (const std::size_t i : watts) {
    const auto [volts, amps] = others_of(i);
    if (volts != nullptr) plain -= amps != nullptr ? 2 : 1;
    possible += find_unit(headings[i]).trust == UnitMention::kPossible ? 1 : 0;
  }
  const bool usual = plain == 0 && possible + stated > 1;
  for (const std::size_t i : watts) {
    const auto [volts, amps] = others_of(i);
    if (find_unit(headings[i]).trust == UnitMention::kPossible && (usual || (volts != nullptr && amps != nullptr))) {
      forms[i]->unit.kind = StatedUnit::kPower;
    }
    const auto kind = forms[i]->unit.is_metered() ? StatedUnit::kForeign : StatedUnit::kUnclear;
    if (volts != nullptr) volts->unit = {kind, "V"};
    if (amps != nullptr) amps->unit = {kind, "A"};
  }
}

/// Gives a column that has no unit back its place among the meters, if meters lists it or a title has a unit for it.
/// True in the latter case.
bool admit(Form& form, bool listed) {
  const bool titled = form.doubted && form.question == Form::kLacksUnit && form.title.is_metered();
  if (titled) form.question = Form::kNoQuestion;
  if (titled || listed) form.doubted = false;
  return titled && !listed;
}

}  // namespace

bool is_supply_unit(const StatedUnit& unit) {
  return unit.is_metered() || unit.kind == StatedUnit::kVolume ||
         (unit.kind == StatedUnit::kForeign && lower_case(unit.text).find("va") != std::string::npos);
}

StatedUnit unit_in_titles(std::span<const SampleRow> titles) {
  StatedUnit found;
  StatedUnit doubt;
  const SampleRow none;
  for (std::size_t at = 0; at < titles.size(); ++at) {
    const SampleRow& row = titles[at];
    const SampleRow& above = at > 0 ? titles[at - 1] : none;
    // A line of its own is not the heading of a row of values.
    const bool heads =
        at + 1 < titles.size() && titles[at + 1].line == row.line + 1 && (row.used() > 1 || titles[at + 1].used() == 1);
    const SampleRow& below = heads ? titles[at + 1] : none;
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      const std::size_t next = row.next_used(i);
      const SampleCell& right = is_figure(row[next]) ? row[next] : row[i + 1];
      const Neighbours near{i > 1 ? row[i - 2] : none[0], i > 0 ? row[i - 1] : none[0], right, above[i], below[i]};
      for (const std::string_view clause : clauses_of(row[i].text)) {
        const StatedUnit unit = unit_in_title(clause, near);
        if (unit.kind == StatedUnit::kUnclear) doubt = unit;
        if (unit.kind == StatedUnit::kNone || unit.kind == StatedUnit::kUnclear || unit == found) continue;
        if (found.kind != StatedUnit::kNone) return {StatedUnit::kUnclear, found.text + " or " + unit.text};
        found = unit;
      }
    }
  }
  return found.kind != StatedUnit::kNone ? found : doubt;
}

void settle_unclear_units(std::span<const std::string_view> headings, std::span<Form* const> forms) {
  LetteredNames lettered;
  for (std::size_t i = 0; i < forms.size(); ++i) {
    if (lacks_unit(*forms[i])) lettered.add(headings[i]);
  }
  settle_letters(headings, forms, lettered);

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
    if (unit.text == "W" && (!lettered.empty() || headings[i].find_first_of("([") == std::string_view::npos)) continue;
    if (unit.is_metered() ? usual || beside_energy : some_stated && !some_plain) {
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
      if (form->question == Form::kNoQuestion) form->question = Form::kLacksUnit;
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
  std::vector<std::string> admitted;
  const std::set<std::string_view> listed(options.meters.begin(), options.meters.end());
  std::optional<LetteredNames> lettered;
  const auto is_lettered = [&](const std::string& name) {
    if (!lettered) {
      lettered.emplace();
      for (const Series& series : list.all()) lettered->add(list.name(series));
    }
    return lettered->explain(name);
  };
  bool answered = false;
  for (Series& series : list.all()) {
    Form form = list.form(series);
    const std::string& name = list.name(series);
    if (admit(form, listed.contains(name))) {
      series.form = list.add_form(form);
      if (listed.empty() && series.history.readings > 0 && std::ranges::count(options.exclude, name) == 0) {
        admitted.push_back(name);
      }
    }
    const bool open = form.unit.kind == StatedUnit::kNone || form.unit.kind == StatedUnit::kUnclear;
    if (!open || form.temperature || form.doubted || lower_case(name) == temperature ||
        (form.unit.kind == StatedUnit::kNone && says_temperature(name))) {
      continue;
    }
    if (form.unit.kind == StatedUnit::kNone && !form.column && !form.lone) {
      const std::string_view channel = std::string_view(name).substr(name.rfind('/') + 1);
      form.unit = unit_in_name(name);
      if (form.unit.kind == StatedUnit::kUnclear && is_lettered(name)) form.unit = {};
      form.doubted = form.unit.kind == StatedUnit::kNone && says_other_quantity(channel) && !listed.contains(name);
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
  if (!admitted.empty()) {
    context.notes.add(
        fmt::format("Read as meters, though only the title has a unit for them: {}. Exclude any that is none.",
                    list_in_quotes(admitted)));
  }
  if (overruled.empty()) return;
  context.notes.add(fmt::format("Since unit is {}, what looks like another unit was taken as a part of the name in {}.",
                                options.unit, list_in_quotes(overruled)));
}

}  // namespace millwatch::files
