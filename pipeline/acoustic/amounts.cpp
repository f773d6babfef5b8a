#include "pipeline/acoustic/amounts.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <set>

#include "pipeline/core/quantity.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::acoustic {
namespace {

constexpr std::array<Unit, 3> kLengths{{{"m", 1}, {"cm", 1e-2}, {"mm", 1e-3}}};
constexpr std::array<Unit, 3> kFrequencies{{{"MHz", 1e6}, {"kHz", 1e3}, {"Hz", 1}}};
constexpr std::array<Unit, 4> kVoltages{{{"V", 1}, {"mV", 1e-3}, {"uV", 1e-6}, {"nV", 1e-9}}};
constexpr std::array<Unit, 2> kDecibels{{{"dB", 1}, {"dBAE", 1}}};

InputError refusal(const Settings& settings, const Setting& setting, std::string_view found,
                   std::string_view range = "") {
  return settings.error(setting,
                        fmt::format("{} has '{}'; use {}{}", setting.key, printable(found), setting.takes, range));
}

std::optional<double> amount_of(const Settings& settings, const Setting& setting, std::span<const Unit> units,
                                std::string_view least, std::string_view most) {
  if (!settings.has(setting)) return std::nullopt;
  std::string text = settings.text(setting);
  if (const auto micro = text.find("µ"); micro != std::string::npos) text.replace(micro, 2, 1, 'u');
  const auto amount = parse_number(text) ? parse_number(text) : parse_quantity(text, units);
  if (amount && amount >= parse_quantity(least, units) && amount <= parse_quantity(most, units)) return amount;
  throw refusal(settings, setting, settings.text(setting), fmt::format(", from {} to {}", least, most));
}

}  // namespace

std::optional<double> length_of(const Settings& settings, const Setting& setting) {
  return amount_of(settings, setting, kLengths, "0.01mm", "100m");
}

std::optional<double> frequency_of(const Settings& settings, const Setting& setting) {
  return amount_of(settings, setting, kFrequencies, "1Hz", "50MHz");
}

std::optional<double> voltage_of(const Settings& settings, const Setting& setting) {
  return amount_of(settings, setting, kVoltages, "0.001nV", "1000V");
}

std::optional<Level> level_of(const Settings& settings, const Setting& setting) {
  if (!settings.has(setting)) return std::nullopt;
  const std::string text = settings.text(setting);
  if (const auto number = parse_number(text)) {
    if (*number <= 0 || *number > 1e10) throw refusal(settings, setting, text, ", above 0 and up to 1e10");
    return Level{*number};
  }
  if (const auto decibels = parse_quantity(text, kDecibels); decibels && *decibels <= 180)
    return Level{1e-6 * std::pow(10, *decibels / 20), true};
  return Level{*voltage_of(settings, setting), true};
}

std::vector<int> channels_of(const Settings& settings, const Setting& setting) {
  std::vector<int> channels;
  std::set<double> seen;
  for (const std::string& word : settings.list(setting)) {
    const double number = parse_number(word).value_or(0);
    if (number < 1 || number > kLastChannel || number != std::floor(number) || !seen.insert(number).second)
      throw refusal(settings, setting, word, fmt::format(", each once, from 1 to {}", kLastChannel));
    channels.push_back(static_cast<int>(number));
  }
  return channels;
}

}  // namespace millwatch::acoustic
