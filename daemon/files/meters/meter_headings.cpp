#include "daemon/files/meters/meter_headings.hpp"

#include <algorithm>
#include <ranges>
#include <span>
#include <tuple>
#include <vector>

#include "daemon/files/numbers.hpp"
#include "daemon/files/wording.hpp"
#include "pipeline/core/text.hpp"
#include "pipeline/meters/units.hpp"

namespace millwatch::files {
namespace {

constexpr std::string_view kVolumes = "m3 m³ nm3 nm³ sm3 ft3 ft³ ccf hcf mcf litres liters gal gallons";
/// Too long to be a part of a meter's name by chance.
constexpr std::string_view kForeignWords =
    "varh kvarh mvarh kvar mvar kva mva kvah mvah kv hz tco2 tco2e kgco2 kgco2e % pct btu kbtu mmbtu kj gwh gw "
    "kcal gcal volts amps gbp eur usd aud £ € $";
constexpr std::string_view kForeignInBrackets = "v a ma va var pf l kg t p pence bar pa hpa mm m/s km/h m3/h m³/h w/m2";

/// Also names and initials, as are most units of one or two letters.
constexpr std::string_view kLikeNames =
    "watt watts kilowatt kilowatts megawatt megawatts therm therms gal ccf hcf mcf amps volts kva mva btu pct gbp eur "
    "usd aud bar var kelvin";
/// After one of these, a unit is no part of a name.
constexpr std::string_view kQuantities =
    "energy power demand consumption usage use load value values reading readings register volume "
    "electricity gas heat water flow generation production verbrauch leistung wert voltage current frequency cost "
    "price pressure rain rainfall precipitation";
/// These say more of a quantity, and nothing of whose it is.
constexpr std::string_view kQualifiers =
    "total sum net gross avg average mean min max peak import imported export exported delivered received del rec used "
    "consumed generated active reactive apparent real interval cumulative delta per half hour hourly daily hh in out "
    "of the all are is data meter read main mains phase";

/// None for what is no known unit.
StatedUnit known_unit(std::string_view text) {
  const std::string lower = lower_case(text);
  const auto energy = has_digit(text) ? std::nullopt : meters::parse_energy_unit(text);
  const StatedUnit::Kind kind = energy ? (energy->power ? StatedUnit::kPower : StatedUnit::kEnergy)
                                : meters::parse_temperature_unit(text) ? StatedUnit::kTemperature
                                : is_among(lower, kVolumes)            ? StatedUnit::kVolume
                                : is_among(lower, kForeignWords)       ? StatedUnit::kForeign
                                                                       : StatedUnit::kNone;
  if (kind == StatedUnit::kNone) return {};
  // One spelling, so that files which differ only in that hold the same series.
  for (const char* usual : {"Wh", "kWh", "MWh", "W", "kW", "MW"}) {
    if (lower == lower_case(usual)) return {kind, usual};
  }
  return {kind, std::string(text)};
}

bool is_filler(std::string_view word) {
  const std::string lower = lower_case(word);
  return has_digit(word) || is_among(lower, kQualifiers) || is_among(lower, kQuantities);
}

/// A unit that takes up the words from `begin` to before `end`.
struct Match {
  StatedUnit unit;
  std::size_t begin = 0;
  std::size_t end = 0;
  /// Within the text.
  std::string_view written;
  bool bracketed = false;
};

class UnitFinder {
 public:
  explicit UnitFinder(std::string_view text) : text_(text), words_(words_of(text)) {}

  /// The most trusted, and of those the last.
  UnitMention find() const {
    UnitMention best;
    bool bracketed = false;
    for (std::size_t i = 0; i < words_.size(); ++i) {
      const Match match = match_at(i);
      if (match.unit.kind == StatedUnit::kNone) continue;
      i = match.end - 1;
      if (match.unit.is_metered() && is_rate(match)) return {{StatedUnit::kForeign, "a rate"}};
      if (is_mere_name(match)) continue;
      const UnitMention::Trust trust = trust_in(match);
      if (best.unit.kind != StatedUnit::kNone && std::tie(trust, match.bracketed) < std::tie(best.trust, bracketed)) {
        continue;
      }
      best = {match.unit, trust, std::string(match.written), std::string(figure_before(match))};
      bracketed = match.bracketed;
    }
    return best;
  }

 private:
  std::string word(std::size_t at) const { return at < words_.size() ? lower_case(words_[at]) : ""; }
  std::size_t offset(std::string_view part) const { return part.data() - text_.data(); }
  std::string_view before(const Match& match) const { return text_.substr(0, offset(match.written)); }
  std::string_view after(const Match& match) const {
    return text_.substr(offset(match.written) + match.written.size());
  }

  Match match_of(StatedUnit unit, std::size_t begin, std::size_t end) const {
    const std::size_t from = offset(words_[begin]);
    Match match{std::move(unit), begin, end,
                text_.substr(from, offset(words_[end - 1]) + words_[end - 1].size() - from)};
    const std::string_view left = trim(before(match));
    const std::string_view right = trim(after(match));
    match.bracketed =
        (left.ends_with('(') && right.starts_with(')')) || (left.ends_with('[') && right.starts_with(']'));
    return match;
  }

  Match match_at(std::size_t at) const {
    for (std::size_t end = std::min(at + 2, words_.size()); end > at; --end) {
      Match match = match_of({}, at, end);
      // "deg F".
      if (end == at + 2 && meters::parse_temperature_unit(match.written)) {
        return match_of(known_unit(match.written), at, end);
      }
      if (!match.bracketed || !is_among(lower_case(match.written), kForeignInBrackets)) continue;
      match.unit = {StatedUnit::kForeign, std::string(match.written)};
      return match;
    }
    // "K Wh", "kW h" and "kilowatt hours", of which one word alone would be another unit.
    std::size_t end = at + 1;
    std::string name = word(at);
    if (is_among(name, "k m") && is_among(word(end), "w wh") && text_[offset(words_[end]) - 1] != '/')
      name += word(end++);
    if (is_among(name, "watt watts kilowatt kilowatts megawatt megawatts")) {
      name = name[0] == 'w' ? "w" : name.substr(0, 1) + "w";
    }
    if (is_among(name, "w kw mw") && is_among(word(end), "h hr hrs hour hours")) {
      name += 'h';
      ++end;
    }
    Match match = match_of(known_unit(name == word(at) ? words_[at] : name), at, end);
    for (const std::string_view joined : {"kwh", "mwh", "Wh"}) {
      if (match.unit.kind != StatedUnit::kNone || !(name.ends_with(joined) || words_[at].ends_with(joined))) continue;
      match.written.remove_prefix(match.written.size() - joined.size());
      match.unit = known_unit(joined);
    }
    return match;
  }

  std::string_view figure_before(const Match& match) const {
    const std::string_view left = trim(before(match));
    const std::size_t last_other = left.find_last_not_of("0123456789.,");
    const std::string_view figure = left.substr(last_other + 1);
    // "Chiller1" is a name.
    const bool joined = last_other != std::string_view::npos && is_letter(left[last_other]);
    return figure.empty() || !is_digit(figure.back()) || joined ? "" : figure;
  }

  /// "p/kWh", "price_per_kWh" and "kWh/m2" are no energies, but "kWh/hh", "Shop/kWh" and "Price Hall kWh" are.
  bool is_rate(const Match& match) const {
    const std::string next = word(word(match.end) == "per" ? match.end + 1 : match.end);
    const bool divided = after(match).starts_with('/') || word(match.end) == "per";
    if (divided && is_among(next, "m2 m² m3 m³ sqm sqft ft2 t kg tonne")) return true;
    const std::string previous = word(match.begin - 1);
    if (previous == "per") return true;
    if (trim(before(match)).ends_with('/') && match.begin > 0 &&
        (is_among(words_[match.begin - 1], "p c g") ||
         is_among(previous, "ct cent cents pence kg co2 co2e gco2 gco2e gco2eq kgco2 kgco2e gbp eur usd aud £ € $"))) {
      return true;
    }
    const std::string last = match.end == words_.size() ? previous : word(words_.size() - 1);
    return is_among(last, "price cost intensity") ||
           (is_among(last, "rate tariff") && has_only_words(before(match), "rate tariff unit") &&
            has_only_words(after(match), "rate tariff"));
  }

  /// No more of a name follows it.
  bool is_last(const Match& match) const {
    for (std::size_t i = match.end; i < words_.size(); ++i) {
      if (!is_filler(words_[i]) && !(word(i - 1) == "per" && is_among(word(i), "circuit channel building site"))) {
        return false;
      }
    }
    return true;
  }

  bool before_number(const Match& match) const { return match.end < words_.size() && is_digit(words_[match.end][0]); }

  /// "W Wing", "Block C" and "M3", which are too common as names to ask about.
  bool is_mere_name(const Match& match) const {
    const bool ends = match.bracketed || match.end == words_.size();
    if (match.unit.kind == StatedUnit::kTemperature) {
      if (match.written.size() == 1) return !ends || !says_temperature(text_);
      return lower_case(match.written) == "kelvin" && !match.bracketed && !says_temperature(text_);
    }
    if (match.bracketed) return false;
    if (match.unit.kind == StatedUnit::kVolume && match.written.size() == 2) {
      return !ends || match.begin == 0 || match.written != "m3";
    }
    if (match.written.size() == 1 && match.unit.is_metered()) {
      const std::string previous = word(match.begin - 1);
      if (is_among(previous, kQuantities) || is_among(previous, "in unit units uom")) return false;
      return !is_last(match) || says_temperature(text_) || (match.begin == 0 && before_number(match));
    }
    return false;
  }

  UnitMention::Trust trust_in(const Match& match) const {
    const std::string lower = lower_case(match.written);
    const bool like_name = is_among(lower, kLikeNames) || (lower.size() <= 2 && std::ranges::all_of(lower, is_lower) &&
                                                           !is_among(match.written, "kW kw Wh Hz kV"));
    // kWh is assumed anyway.
    if (match.unit.text == "kWh" || (!match.unit.is_metered() && !like_name)) return UnitMention::kSure;
    const bool alone = words_.size() == match.end - match.begin;
    const bool letter = lower == "w" && !match.bracketed;
    if (match.unit.kind == StatedUnit::kTemperature || (alone && !letter)) return UnitMention::kSure;
    const std::span<const std::string_view> all(words_);
    if (!match.bracketed && !is_last(match)) return UnitMention::kDoubtful;

    const auto earlier = all.first(match.begin) | std::views::reverse;
    const auto owner = std::ranges::find_if_not(earlier, is_filler);
    const bool of_quantity =
        std::any_of(earlier.begin(), owner, [](auto w) { return is_among(lower_case(w), kQuantities); });
    const bool ownerless = owner == earlier.end();
    // "Unit: W" is labelled, but "Unit W" and "Unit 5 W" may be addresses.
    const std::string previous = word(match.begin - 1);
    const bool address = previous == "unit" && like_name && !match.bracketed && !trim(before(match)).ends_with(':');
    if (of_quantity || (is_among(previous, "unit units uom") && !address)) return UnitMention::kSure;
    if (letter) {
      const bool named = says_place(previous) || before_number(match) || (match.begin == 0 && !alone);
      return named || address ? UnitMention::kDoubtful : UnitMention::kPossible;
    }
    if (match.bracketed) return lower.size() > 1 || ownerless ? UnitMention::kSure : UnitMention::kPossible;
    if (!like_name) return ownerless || figure_before(match).empty() ? UnitMention::kSure : UnitMention::kPossible;
    // Several columns may all be warehouses.
    if (match.written == "WH" || match.end < words_.size()) return UnitMention::kDoubtful;
    const bool suffix = lower.size() > 1 && (before(match).ends_with('_') || before(match).ends_with('/'));
    return suffix ? UnitMention::kSure : UnitMention::kPossible;
  }

  std::string_view text_;
  std::vector<std::string_view> words_;
};

}  // namespace

std::vector<std::string_view> words_of(std::string_view heading) {
  std::vector<std::string_view> words;
  std::size_t begin = 0;
  for (std::size_t i = 0; i <= heading.size(); ++i) {
    const bool gap =
        i == heading.size() || std::string_view(" _-./,:;#()[]").find(heading[i]) != std::string_view::npos;
    const bool hump = !gap && i >= begin + 2 && is_upper(heading[i]) && is_lower(heading[i - 1]) &&
                      is_lower(heading[i - 2]) && heading.substr(i) != "Wh";
    if (!gap && !hump) continue;
    if (i > begin) words.push_back(heading.substr(begin, i - begin));
    begin = gap ? i + 1 : i;
  }
  return words;
}

UnitMention find_unit(std::string_view text) { return UnitFinder(text).find(); }

StatedUnit unit_in_cell(std::string_view cell) {
  if (cell.empty() || cell == "-") return {};
  StatedUnit unit = known_unit(cell);
  if (unit.kind == StatedUnit::kNone) {
    const UnitMention mention = find_unit(cell);
    unit = mention.unit;
    if (mention.written == "W" && mention.trust == UnitMention::kDoubtful && !has_only_words(cell, "w")) {
      unit.kind = StatedUnit::kUnclear;
    }
  }
  return unit.kind != StatedUnit::kNone ? unit : StatedUnit{StatedUnit::kForeign, as_valid_text(cell, 20)};
}

StatedUnit unit_in_heading(std::string_view heading) {
  UnitMention mention = find_unit(heading);
  if (mention.trust != UnitMention::kSure) mention.unit.kind = StatedUnit::kUnclear;
  return mention.unit;
}

bool has_only_words(std::string_view heading, std::string_view list) {
  return std::ranges::all_of(words_of(heading),
                             [&](auto word) { return is_filler(word) || is_among(lower_case(word), list); });
}

bool has_word(std::string_view heading, std::string_view list) {
  return std::ranges::any_of(words_of(heading), [&](auto word) { return is_among(lower_case(word), list); });
}

std::string supply_of(std::string_view heading) {
  std::string supply;
  for (const std::string_view word : words_of(heading)) {
    const std::string lower = lower_case(word);
    if (!is_among(lower,
                  "wh kwh mwh kw mw energy power demand consumption usage use load value active import average avg "
                  "mean max interval meter read reading register cumulative index")) {
      supply += lower;
    }
  }
  return supply;
}

bool says_place(std::string_view heading) {
  return has_word(heading, "wing block hall tower zone area floor side campus street st road rd avenue ave");
}

bool says_temperature(std::string_view heading) {
  return has_word(heading,
                  "temp temperature temperatur temperatura température tempc tempf oat drybulb airtemp "
                  "außentemperatur aussentemperatur") ||
         is_among(heading_key(heading), "tout toutdoor tair tamb t2m drybulb");
}

bool is_plainly_temperature(std::string_view heading) {
  const std::vector<std::string_view> words = words_of(heading);
  return says_temperature(heading) &&
         (is_among(heading_key(heading), "tout toutdoor tair tamb drybulb") || says_temperature(words.back()) ||
          has_only_words(heading,
                         "temp temperature temperatur oat air dry bulb outside outdoor outdoors ext external "
                         "ambient amb weather site sensor deg degrees"));
}

bool says_power(std::string_view heading) {
  return has_word(heading, "power demand leistung puissance") && !has_word(heading, "factor");
}

bool says_register(std::string_view heading) {
  return has_word(heading,
                  "register registers cumulative cumul cum accumulated index counter totaliser totalizer "
                  "zählerstand");
}

bool says_other_quantity(std::string_view heading) {
  return is_among(heading_key(heading),
                  "cost costs price tariff voltage current frequency pf powerfactor humidity relativehumidity "
                  "windspeed co2 year month day weekday dayofweek holiday latitude longitude duration "
                  "hour hourofday minute week weekend dayofyear dayofmonth quarter season isholiday isweekend") ||
         (has_word(heading, "factor") &&
          (lower_case(heading).find("power") != std::string::npos ||
           has_only_words(heading, "factor emission emissions carbon correction conversion capacity loss")));
}

bool says_reading(std::string_view heading) {
  return has_word(heading,
                  "value val reading read energy consumption usage use load quantity amount volume import "
                  "export electricity gas wert verbrauch") ||
         says_power(heading) || says_register(heading);
}

bool says_start(std::string_view heading) {
  return has_word(heading, "start starting begin beginning from von beginn") ||
         is_among(heading_key(heading), "starttime startdate intervalstart periodstart");
}

bool says_end(std::string_view heading) {
  return has_word(heading, "end ending ends to until till through bis ende") ||
         is_among(heading_key(heading), "endtime enddate intervalend periodend hourending");
}

}  // namespace millwatch::files
