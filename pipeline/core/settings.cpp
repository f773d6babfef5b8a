#include "pipeline/core/settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ranges>

#include "pipeline/core/quantity.hpp"
#include "pipeline/core/state.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

constexpr StateFormat kFormat{"settings", 1};

constexpr std::array<Unit, 7> kByteUnits{
    {{"GiB", 1 << 30}, {"MiB", 1 << 20}, {"KiB", 1 << 10}, {"GB", 1e9}, {"MB", 1e6}, {"kB", 1e3}, {"B", 1}}};

std::optional<double> parse_amount(Setting::Type type, std::string_view text) {
  if (type == Setting::kBytes) return parse_quantity(text, kByteUnits);
  if (type == Setting::kDuration) {
    const auto duration = parse_duration(text);
    return duration ? std::optional(to_seconds(*duration)) : std::nullopt;
  }
  const auto number = parse_number(text);
  if (number && type == Setting::kInteger && number != std::floor(*number)) return std::nullopt;
  return number;
}

std::optional<bool> parse_flag(const std::string& text) {
  const std::string word = lower_case(text);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

bool accepts(const Setting& setting, const std::string& word) {
  switch (setting.type) {
    case Setting::kText:
    case Setting::kPath:
    case Setting::kPaths:
    case Setting::kList:
    case Setting::kByName:
    case Setting::kPeriods:
      return !word.empty();
    case Setting::kSection:
      return false;
    case Setting::kFlag:
      return parse_flag(word).has_value();
    case Setting::kChoice:
      return word.find(',') == std::string::npos &&
             fmt::format(" {},", setting.choices).find(" " + word + ",") != std::string::npos;
    default:
      const auto amount = parse_amount(setting.type, word);
      return amount && amount >= parse_amount(setting.type, setting.least) &&
             amount <= parse_amount(setting.type, setting.most);
  }
}

}  // namespace

std::string Setting::expectation() const {
  switch (type) {
    case kText:
      return takes.empty() ? "text" : std::string(takes);
    case kPath:
      return "a path";
    case kPaths:
      return "a list of paths";
    case kFlag:
      return "true or false";
    case kList:
    case kByName:
    case kPeriods:
      return takes.empty() ? "a list of names" : std::string(takes);
    case kChoice:
      return fmt::format("one of {}", choices);
    case kInteger:
      return fmt::format("a whole number from {} to {}", least, most);
    case kNumber:
      return fmt::format("a number from {} to {}", least, most);
    case kDuration:
      return fmt::format("a duration from {} to {}", least, most);
    case kBytes:
      return fmt::format("a size from {} to {}", least, most);
    case kSection:
      return "names, each with its settings indented below it";
  }
  return {};
}

const Setting& Settings::find(std::string_view key, const std::string& where) const {
  std::vector<std::string> keys;
  for (const Setting* setting : schema_) {
    if (setting->key == key) return *setting;
    keys.emplace_back(setting->key);
    keys.emplace_back(setting->key.substr(0, setting->key.find('.')));  // its group may be what was meant
  }
  throw InputError(
      fmt::format("{}: there is no setting '{}'; the nearest is '{}'", where, printable(key), nearest(key, keys)));
}

void Settings::set(const Setting& setting, std::vector<std::string> words, std::string where) {
  const auto refuse = [&](std::string_view found) {
    return InputError(fmt::format("{}: {} is {}; use {}{}", where, setting.key, found, setting.expectation(),
                                  setting.type == Setting::kDuration ? ", in us, ms, s, m, h or d" : ""));
  };
  const bool is_list =
      setting.type == Setting::kList || setting.type == Setting::kPaths || setting.type == Setting::kPeriods;
  if (!is_list && words.size() != 1) throw refuse(words.empty() ? "empty" : "a list");
  for (std::string& word : words) {
    if (setting.type == Setting::kChoice) word = lower_case(word);
    if (!accepts(setting, word)) throw refuse(fmt::format("'{}'", printable(word)));
  }
  given_[setting.key] = {std::move(words), std::move(where)};
}

void Settings::set_named(const Setting& setting, NamedWords line) {
  Given& given = given_[setting.key];
  given.where = line.where;
  std::erase_if(given.named, [&](const NamedWords& earlier) { return earlier.name == line.name; });
  given.named.push_back(std::move(line));
}

void Settings::set_periods(const Setting& setting, std::vector<Period> periods) {
  given_.at(setting.key).periods = std::move(periods);
}

void Settings::set_measured(const Setting& setting, std::vector<double> figures) {
  given_.at(setting.key).measured = std::move(figures);
}

std::string Settings::text(const Setting& setting) const {
  return has(setting) ? given_.at(setting.key).words.at(0) : std::string(setting.fallback);
}

std::vector<std::string> Settings::list(const Setting& setting) const {
  if (has(setting)) return given_.at(setting.key).words;
  std::vector<std::string> words;
  for (const auto word : std::views::split(setting.fallback, ',')) {
    words.emplace_back(trim({word.begin(), word.end()}));
  }
  return words;
}

std::vector<NamedWords> Settings::named(const Setting& setting) const {
  return has(setting) ? given_.at(setting.key).named : std::vector<NamedWords>{};
}

std::vector<Period> Settings::periods(const Setting& setting) const {
  return has(setting) ? given_.at(setting.key).periods.value() : std::vector<Period>{};
}

std::vector<double> Settings::measured(const Setting& setting) const {
  return has(setting) ? given_.at(setting.key).measured : std::vector<double>{};
}

bool Settings::flag(const Setting& setting) const { return parse_flag(text(setting)).value(); }

double Settings::number(const Setting& setting) const { return parse_amount(setting.type, text(setting)).value(); }

Duration Settings::duration(const Setting& setting) const { return parse_duration(text(setting)).value(); }

std::vector<std::string> Settings::differences(const Settings& other) const {
  const auto same = [](const NamedWords& a, const NamedWords& b) { return a.name == b.name && a.words == b.words; };
  std::vector<std::string> keys;
  for (const Setting* setting : schema_) {
    if (list(*setting) == other.list(*setting) && std::ranges::equal(named(*setting), other.named(*setting), same) &&
        measured(*setting) == other.measured(*setting))
      continue;
    keys.emplace_back(setting->key);
  }
  return keys;
}

std::string Settings::save() const {
  std::map<std::string, Given> given(given_.begin(), given_.end());
  // A store may move to another machine, and what a pipeline needs of a file has been measured.
  for (auto& [key, value] : given) {
    const Setting::Type type = find(key, where_).type;
    if (type != Setting::kPath && type != Setting::kPaths) continue;
    for (std::string& path : value.words) path.erase(0, path.rfind('/') + 1);
  }
  return pack(kFormat, given);
}

void Settings::restore(const std::string& saved) {
  std::map<std::string, Given> given;
  unpack(kFormat, saved, given);
  given_.clear();
  for (auto& [key, value] : given) given_[find(key, where_).key] = std::move(value);
}

InputError Settings::error(const Setting& setting, std::string_view problem) const {
  const std::string& where = has(setting) ? given_.at(setting.key).where : where_;
  return InputError(where.empty() ? std::string(problem) : fmt::format("{}: {}", where, problem));
}

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && rest == text.end() && !std::isnan(number) ? std::optional(number) : std::nullopt;
}

std::string format_bytes(std::int64_t bytes) { return format_quantity(bytes, kByteUnits); }

}  // namespace millwatch
