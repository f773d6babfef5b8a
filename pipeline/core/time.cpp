#include "pipeline/core/time.hpp"

#include <fmt/chrono.h>

#include <array>
#include <cmath>

#include "pipeline/core/quantity.hpp"

namespace millwatch {
namespace {

constexpr std::array<Unit, 6> kUnits{
    {{"d", 86400e9}, {"h", 3600e9}, {"m", 60e9}, {"s", 1e9}, {"ms", 1e6}, {"us", 1e3}}};

}  // namespace

std::optional<Duration> parse_duration(std::string_view text) {
  constexpr double kLongest = 30 * 366 * 86400e9;
  const auto ns = parse_quantity(text, kUnits);
  if (!ns || *ns > kLongest) return std::nullopt;
  return Duration{std::llround(*ns)};
}

std::string format_duration(Duration duration) { return format_quantity(duration.count(), std::span(kUnits).first(5)); }

std::string format_time(TimePoint time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
  const std::tm fields = fmt::gmtime(static_cast<std::time_t>(seconds));
  return fields.tm_sec == 0 ? fmt::format("{:%F %R} UTC", fields) : fmt::format("{:%F %T} UTC", fields);
}

}  // namespace millwatch
