#include "daemon/files/meters/zone_labels.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/files/local_clock.hpp"
#include "daemon/files/meters/meter_headings.hpp"
#include "daemon/files/numbers.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::files {
namespace {

using namespace std::chrono_literals;

constexpr std::pair<std::string_view, Duration> kAbbreviations[] = {{"wet", 0h},           {"bst west cet mez", 1h},
                                                                    {"cest eet mesz", 2h}, {"eest", 3h},
                                                                    {"awst", 8h},          {"acst", 570min},
                                                                    {"aest", 10h},         {"acdt", 630min},
                                                                    {"aedt", 11h},         {"nzst", 12h},
                                                                    {"nzdt", 13h},         {"edt", -4h},
                                                                    {"est cdt", -5h},      {"mdt", -6h},
                                                                    {"mst pdt", -7h},      {"pst", -8h}};

constexpr std::string_view kOtherAbbreviations = "cst akst akdt hst jst kst sgt hkt sast msk nzt aet";
/// These are zones only beside a word such as "time".
constexpr std::string_view kLikeWords = "wet west ist ast adt nst ndt gst cat eat wat ict pht brt et ct mt pt z";
/// Clocks with summer time, by their standard offset.
constexpr std::pair<std::string_view, Duration> kRegions[] = {
    {"uk time", 0h},       {"central european time", 1h}, {"eastern european time", 2h}, {"eastern time", -5h},
    {"central time", -6h}, {"mountain time", -7h},        {"pacific time", -8h}};
constexpr std::string_view kClockWords =
    "utc gmt time times timestamp timestamps timezone tz zone date dates and at as given shown stated expressed "
    "reported recorded offset fixed coordinated universal greenwich start end note this file report local";
constexpr std::string_view kSummerWords = "daylight dst summer winter";

/// The name from the tz database that is among its words, if any.
std::string zone_named_in(std::string_view label) {
  while (!label.empty()) {
    const std::string word(label.substr(0, label.find_first_of(" ()[],:;=.\"")));
    if (is_zone_name(word)) return word;
    label.remove_prefix(std::min(word.size() + 1, label.size()));
  }
  return "";
}

bool says_time(std::string_view text) { return has_word(text, "time times timestamp timestamps timezone tz zeitzone"); }

bool says_zone(std::string_view text) {
  const std::string key = heading_key(text);
  return has_word(text, "timezone tz zeitzone") || key.find("timezone") != std::string::npos ||
         (has_word(text, "offset") && has_word(text, "utc gmt"));
}

/// Where "UTC" or "GMT" is, but not in "Dutch" or "Mgmt". A heading may have it joined on, as "timeutc" does.
std::size_t find_utc(const std::string& lower, bool title) {
  for (std::size_t at = 0; at + 3 <= lower.size(); ++at) {
    if (!is_among(lower.substr(at, 3), "utc gmt")) continue;
    const bool starts = at == 0 || !is_letter(lower[at - 1]);
    const bool ends = !is_letter(lower[at + 3]);
    if (title ? starts && ends : starts || ends || lower.substr(at + 3, 4) == "time") return at;
  }
  return std::string::npos;
}

/// The offsets of the zones that it has in short, as "CET" or "+10:00". None stands for one that several share.
std::vector<std::optional<Duration>> short_zones_in(const ZoneLabel& label) {
  std::vector<std::optional<Duration>> found;
  const bool timely = !label.title || says_time(label.text);
  const std::vector<std::string_view> words = words_of(label.text);
  for (const std::string_view word : words) {
    const std::string lower = lower_case(word);
    const bool capitals = std::ranges::none_of(word, is_lower);
    const bool last = word.data() == words.back().data() || word.data()[word.size()] == ')';
    const bool known = is_among(lower, kOtherAbbreviations) ||
                       std::ranges::any_of(kAbbreviations, [&](auto& entry) { return is_among(lower, entry.first); });
    // "EST" is also short for estimated.
    const bool zone = is_among(lower, kLikeWords) ? timely && capitals && last
                      : lower == "est"            ? timely || (capitals && last)
                                                  : known && (timely || capitals);
    if (zone) found.push_back(known ? offset_named(word) : std::nullopt);
  }
  const std::size_t sign = label.text.find_last_of("+-");
  if (timely && sign != std::string::npos && sign > 1 && !is_digit(label.text[sign - 2]) &&
      (label.text[sign - 1] == ' ' || label.text[sign - 1] == '(') &&
      find_utc(lower_case(label.text), true) == std::string::npos) {
    if (const auto offset = offset_named(label.text.substr(sign, label.text.find(')', sign) - sign))) {
      found.push_back(offset);
    }
  }
  return found;
}

/// "Eastern Standard Time", or "Times are in Berlin time".
bool spells_zone(std::string_view text) {
  const std::vector<std::string_view> words = words_of(text);
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (lower_case(words[i]) != "time") continue;
    const std::string_view head = text.substr(0, words[i - 1].data() - text.data());
    if (has_word(words[i - 1],
                 "standard daylight saving savings summer winter prevailing universal european eastern "
                 "central mountain pacific atlantic uk market nem zulu") ||
        has_word(head, "greenwich") ||
        (has_word(head, "times timestamps") && is_upper(words[i - 1][0]) &&
         !has_only_words(words[i - 1], "local clock site start end date"))) {
      return true;
    }
  }
  return false;
}

bool mentions_zone(const std::string& title) {
  return !zone_named_in(title).empty() || find_utc(lower_case(title), true) != std::string::npos ||
         !short_zones_in({title, true}).empty() || spells_zone(title);
}

/// Less the zone of "Exported 2025-07-04 10:00 UTC", which says nothing of the readings.
std::string without_export_time(std::string text, const std::string& label) {
  const std::size_t colon = text.find_last_of(':');
  if (!has_word(label + " " + text, "exported generated created printed downloaded run issued updated produced")) {
    return text;
  }
  for (std::size_t at = 1; colon != std::string::npos && at <= colon; ++at) {
    if (text[at] != ':' || !is_digit(text[at - 1]) || !is_digit(text[at + 1])) continue;
    std::size_t end = std::min(text.find_first_not_of("0123456789:. ", at), text.size());
    if (is_among(lower_case(text.substr(end, 2)), "am pm") && text[end + 2] == ' ') end += 3;
    end = std::min(text.find(' ', end), text.size());
    return text.erase(at, end - at);
  }
  return text;
}

/// The standard one first.
std::pair<Duration, Duration> offsets_of(const std::string& zone) {
  LocalClock clock(zone, false);
  const auto offset_in = [&](std::chrono::month month) -> Duration {
    const TimePoint face = std::chrono::sys_days{2025y / month / 15};
    return face - clock.instants(face).earlier;
  };
  return std::minmax({offset_in(std::chrono::January), offset_in(std::chrono::July)});
}

/// What a heading or a title says with "UTC" or "GMT".
struct OffsetLabel {
  /// None if it cannot be read.
  std::optional<Duration> offset;
  bool shifted = false;
  /// "UTC" with no offset, which unlike "GMT" is not said of a local clock.
  bool universal = false;
  bool bracketed = false;
  /// "(UTC+01:00) Amsterdam, Berlin" is the standard time of a zone that may have summer time too.
  bool standard_time = false;
  /// Words that may name a place go with it.
  bool placed = false;
};

std::optional<OffsetLabel> find_offset(const std::string& label, bool title) {
  const std::string lower = lower_case(label);
  const std::size_t at = find_utc(lower, title);
  if (at == std::string::npos) return std::nullopt;
  const std::size_t end = std::min(lower.find_first_of(")]", at), lower.size());
  const std::string_view stated = std::string_view(lower).substr(at, end - at);
  const auto has_sign = [&](std::string_view sign) { return stated.find(sign) != std::string_view::npos; };
  OffsetLabel found;
  found.shifted = has_digit(stated) && (has_sign("+") || has_sign("-") || has_sign("−") || has_sign("–"));
  found.offset = found.shifted ? offset_named(stated) : Duration{};
  // "UTC offset: 60".
  if (!found.shifted && has_word(label, "offset") && stated.find_first_of("123456789") != std::string_view::npos) {
    found.offset.reset();
  }
  found.universal = !found.shifted && stated.starts_with("utc");
  found.bracketed = end < lower.size() && lower.find_first_of("([", at) > end;
  const std::string_view rest = std::string_view(lower).substr(end);
  found.standard_time = stated.starts_with("gmt standard time") || has_word(rest, "dublin london") ||
                        (found.shifted && has_sign(":") && !has_only_words(rest, kClockWords));
  // What comes before "times" or "zone" is about something else.
  const std::size_t subject = std::min(lower.find("time"), lower.find("zone"));
  found.placed = !has_only_words(std::string_view(lower).substr(subject < at ? subject : 0), kClockWords);
  return found;
}

/// Takes "(not local time)" or "and are not adjusted for BST" off its end, and returns that.
std::string cut_denial(std::string& text) {
  for (const std::string_view word : words_of(text)) {
    const std::size_t at = word.data() - text.data();
    std::string rest = text.substr(at);
    if (has_word(word, "not no without never") &&
        has_only_words(rest,
                       "not no without never adjusted adjustment corrected correction applied for to or local "
                       "time clock clocks change changes bst british dst daylight saving savings summer utc gmt")) {
      text.erase(at);
      return rest;
    }
  }
  return "";
}

/// Of a label without "UTC", "GMT" or a name from the tz database.
ZoneVerdict judge_other_names(const ZoneLabel& label, const std::string& zone) {
  const auto [standard, summer] = offsets_of(zone);
  const std::string lower = lower_case(label.text);
  const auto is_region = [&](auto& region) {
    return lower.find(region.first) != std::string::npos && region.second == standard;
  };
  std::string city = lower_case(zone.substr(zone.rfind('/') + 1));
  std::ranges::replace(city, '_', ' ');
  const bool of_summer = has_word(lower, kSummerWords) || has_word(lower, "standard");
  if ((standard != summer && std::ranges::any_of(kRegions, is_region)) ||
      (lower.find(city) != std::string::npos && !of_summer)) {
    return {};
  }
  const bool unknown = says_zone(lower) && !has_word(lower, "local");
  return {unknown || (spells_zone(label.text) && !(has_word(lower, "local") && standard == summer))
              ? ZoneVerdict::kDoubtful
              : ZoneVerdict::kSilent};
}

}  // namespace

bool is_zone_name(const std::string& text) {
  try {
    return text.find('/') != std::string::npos && is_letter(text[0]) && find_zone(text) != nullptr;
  } catch (const InputError&) {
    return false;
  }
}

std::optional<Duration> offset_named(std::string_view text) {
  std::string lower = lower_case(text);
  std::erase(lower, ' ');
  if (lower.empty()) return std::nullopt;
  for (const auto& [names, offset] : kAbbreviations) {
    if (is_among(lower, names)) return offset;
  }
  Stamp stamp;
  if (!parse_clock((is_digit(lower[0]) ? "00:00 +" : "00:00 ") + lower, stamp)) return std::nullopt;
  return stamp.offset;
}

std::vector<ZoneLabel> zone_labels_in(std::span<const SampleRow> titles, bool local) {
  const auto is_label = [](const std::string& text) {
    if (has_digit(text)) return false;
    if (has_word(text, "offset")) return says_zone(text) && has_only_words(text, "utc gmt offset time zone from hours");
    return says_time(text) &&
           has_only_words(text, "time times timestamp timestamps timezone tz zeitzone zone site id name");
  };
  const auto goes_on = [](const std::string& text) {
    return has_word(text, kSummerWords) || has_word(text, "local bst") || text.starts_with('+') ||
           (text.starts_with('-') && has_digit(text)) || lower_case(text).starts_with("not ");
  };
  std::vector<ZoneLabel> labels;
  const SampleRow none;
  for (std::size_t at = 0; at < titles.size(); ++at) {
    const SampleRow& row = titles[at];
    const SampleRow& above = at > 0 && titles[at - 1].used() > 1 ? titles[at - 1] : none;
    const SampleRow& below = at + 1 < titles.size() && row.used() > 1 ? titles[at + 1] : none;
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      const std::string& left = i > 0 ? row[i - 1].text : none[0].text;
      std::string text = without_export_time(row[i].text, fmt::format("{} {}", left, above[i].text));
      if (is_label(text)) {
        if (!says_zone(text)) continue;
        const std::size_t next = row.next_used(i);
        const bool across =
            next < row.cells.size() &&
            (mentions_zone(row[next].text) || !(mentions_zone(below[i].text) || has_word(below[i].text, "local")));
        if (!across && below[i].text.empty()) continue;
        text.append(" ").append(across ? row[next].text : below[i].text);
        if (across) i = next;
      } else if (is_label(left) || is_label(above[i].text)) {
        if (says_zone(above[i].text) || !mentions_zone("time " + text)) continue;
        text.insert(0, (is_label(left) ? left : above[i].text) + " ");
      }
      while (goes_on(row[i + 1].text)) text += ", " + row[++i].text;
      labels.push_back({text, true, local});
    }
  }
  return labels;
}

ZoneVerdict judge_zone(ZoneLabel label, const std::string& zone) {
  ZoneVerdict doubtful{ZoneVerdict::kDoubtful};
  const std::string denial = cut_denial(label.text);
  const std::string& text = label.text;
  const bool all_year = has_word(denial, kSummerWords) || has_word(denial, "local bst clock clocks");
  const bool about_clock = !label.title || says_time(text) || says_zone(text) || find_utc(lower_case(text), true) == 1;
  const auto [standard, summer] = offsets_of(zone);
  const std::optional<OffsetLabel> found = find_offset(text, label.title);

  if (const std::string named = zone_named_in(text); !named.empty()) {
    // "Times are UTC, the site is in Europe/London".
    if (all_year || (found && found->universal && !found->bracketed && !named.starts_with("Etc/"))) return doubtful;
    return about_clock || text.starts_with(named) || named == zone ? ZoneVerdict{ZoneVerdict::kStated, named}
                                                                   : doubtful;
  }
  if (auto offsets = short_zones_in(label); !offsets.empty()) {
    // "CET" may or may not include "CEST", but "CET/CEST" does.
    if (found) offsets.push_back(found->offset);
    const auto count = [&](Duration offset) { return std::ranges::count(offsets, std::optional(offset)); };
    const bool shared =
        std::ranges::count(offsets, std::optional<Duration>()) == 1 && has_word(text, "cst") && has_word(text, "cdt");
    const auto matched = count(standard) + (standard != summer ? count(summer) : 0) + (shared ? 1 : 0);
    const bool both = (count(standard) > 0 || shared) && count(summer) > 0;
    const bool local = has_word(text, "local") && !(found && found->universal);
    const bool paired = standard == summer || !found || text.find('/') != std::string::npos;
    const bool fits =
        matched == std::ssize(offsets) && ((both && paired) || local) && !(all_year && standard != summer);
    return fits ? ZoneVerdict{} : doubtful;
  }
  if (!found) {
    const bool denied = all_year ? standard != summer && (about_clock || has_word(denial, "daylight dst bst"))
                                 : has_word(denial, "utc gmt") && find_zone(zone) == nullptr;
    return denied ? doubtful : judge_other_names(label, zone);
  }
  if (!found->offset) return doubtful;
  const bool same = standard == summer && found->offset == standard;
  // A title often gives the offset that a local clock had on the day of the export.
  const bool like_zone = standard != summer && (found->offset == standard || found->offset == summer);
  const ZoneVerdict in_zone{ZoneVerdict::kStated, zone, std::nullopt, true};
  if (found->standard_time && !all_year) {
    return find_zone(zone) != nullptr && found->offset == standard ? in_zone : doubtful;
  }
  if (label.local || has_word(text, "local") || has_word(text, kSummerWords)) {
    // "Local time (UTC+1)".
    const bool local_first = label.local || lower_case(text).find("local") < find_utc(lower_case(text), label.title);
    if (same && !has_word(text, kSummerWords)) return {};
    return like_zone && local_first && !found->universal && !found->placed && !all_year ? in_zone : doubtful;
  }
  // "UTC Sheffield" is a college.
  if (!about_clock && found->placed) return same ? ZoneVerdict{} : doubtful;
  if (label.title &&
      (found->universal ? found->placed && found->bracketed && like_zone : found->placed || (like_zone && !all_year))) {
    return doubtful;
  }
  return {ZoneVerdict::kStated, "UTC", found->shifted ? found->offset : std::nullopt};
}

}  // namespace millwatch::files
