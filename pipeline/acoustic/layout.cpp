#include "pipeline/acoustic/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>
#include <ranges>

#include "pipeline/acoustic/acoustic_settings.hpp"
#include "pipeline/acoustic/amounts.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::acoustic {
namespace {

constexpr double kUsualStep = 0.005;
constexpr double kUsualNodes = 1e6;
constexpr double kMostNodes = 5e7;
constexpr double kFurthest = 1e6;

template <class... Args>
InputError table_error(const Settings& settings, fmt::format_string<Args...> problem, Args&&... args) {
  return settings.error(kSensors, fmt::format("sensors {}: {}", printable(settings.text(kSensors), 400),
                                              fmt::format(problem, std::forward<Args>(args)...)));
}

void read_sensors(const Settings& settings, Layout& layout) {
  const std::vector<double> table = settings.measured(kSensors);
  const std::vector<int> excluded = channels_of(settings, kExclude);
  for (std::size_t row = 0; row < table.size(); row += 4) {
    const auto channel = static_cast<int>(table[row]);
    if (std::ranges::count(excluded, channel) > 0) continue;
    Sensor sensor{{layout.search.surface.wrap(table[row + 1]), table[row + 2]}, table[row + 3]};
    if (layout.geometry == Geometry::kCylinder && sensor.height != 0) {
      throw table_error(
          settings,
          "channel {} has a z; give a cylinder unrolled, with x as the arc round the shell and y along its axis",
          channel);
    }
    if (layout.geometry == Geometry::kCylinder &&
        std::abs(table[row + 1]) > 1.001 * layout.search.surface.circumference) {
      throw table_error(
          settings,
          "channel {} has x = {}, but the shell is only {:.3f} m round; give x as the arc in metres, and check radius",
          channel, table[row + 1], layout.search.surface.circumference);
    }
    if (layout.geometry == Geometry::kLine) {
      if (std::pair(sensor.place.y, sensor.height) != std::pair(table[2], table[3]))
        throw table_error(settings, "the sensors differ in y or z; for a line, give each one's way along it as x");
      sensor = {{sensor.place.x, 0}};
    }
    layout.sensors[channel] = sensor;
  }
  if (std::ssize(layout.sensors) < layout.least()) {
    throw table_error(settings, "a {} takes {} sensors, and it has {} in use{}", settings.text(kGeometry),
                      layout.least(), layout.sensors.size(), layout.sensors.size() == 2 ? "; use geometry: line" : "");
  }
}

/// Sets the span. Returns how far a sensor can be from its nearest neighbour.
double measure_spacing(const Settings& settings, Layout& layout) {
  double spacing = 0;
  for (const auto& [channel, sensor] : layout.sensors) {
    double nearest = INFINITY;
    for (const auto& [other_channel, other] : layout.sensors) {
      if (other_channel == channel) continue;
      const double distance =
          std::hypot(layout.search.surface.distance(sensor.place, other.place), sensor.height - other.height);
      if (distance < 1e-6)
        throw table_error(settings, "channels {} and {} are in the same place", channel, other_channel);
      nearest = std::min(nearest, distance);
      layout.span = std::max(layout.span, distance);
    }
    spacing = std::max(spacing, nearest);
  }
  return spacing;
}

/// A source and its mirror image in a row of sensors have the same arrivals.
void refuse_one_row(const Settings& settings, const Layout& layout) {
  const auto places = layout.sensors | std::views::values | std::views::transform(&Sensor::place);
  const auto furthest = [&](Point from) {
    return std::ranges::max(places, {}, [&](Point p) { return Surface{}.distance(from, p); });
  };
  const Point a = furthest(places.front());
  const Point b = furthest(a);
  const double length = Surface{}.distance(a, b);
  const auto in_row = [&](Point p) {
    return std::abs((p.x - a.x) * (b.y - a.y) - (p.y - a.y) * (b.x - a.x)) <=
           std::min(layout.search.gate, length / 100) * length;
  };
  if (!std::ranges::all_of(places, in_row)) return;
  throw table_error(settings, "the sensors are in one row, and cannot tell on which side of it a source is; {}",
                    layout.geometry == Geometry::kPlane ? "use geometry: line, or add a sensor off the row"
                                                        : "add a sensor off the row");
}

void set_box(const Settings& settings, double margin, Layout& layout) {
  Search& search = layout.search;
  if (layout.geometry == Geometry::kLine) margin = 0;
  search.low = {INFINITY, INFINITY};
  search.high = {-INFINITY, -INFINITY};
  for (const auto& [channel, sensor] : layout.sensors) {
    search.low = {std::min(search.low.x, sensor.place.x - margin), std::min(search.low.y, sensor.place.y - margin)};
    search.high = {std::max(search.high.x, sensor.place.x + margin), std::max(search.high.y, sensor.place.y + margin)};
  }
  layout.extent = {search.high.x - search.low.x - 2 * margin, search.high.y - search.low.y - 2 * margin};
  std::vector<double*> sides{&search.low.x, &search.high.x, &search.low.y, &search.high.y};
  if (layout.geometry == Geometry::kLine) sides.resize(2);
  if (layout.geometry == Geometry::kCylinder) {
    search.low.x = 0;
    search.high.x = layout.extent.x = search.surface.circumference;
    sides.erase(sides.begin(), sides.begin() + 2);
  }
  if (!settings.has(kBox)) return;
  const std::vector<std::string> words = settings.list(kBox);
  bool fits = words.size() == sides.size();
  for (std::size_t i = 0; fits && i < sides.size(); ++i) {
    *sides[i] = parse_number(words[i]).value_or(INFINITY);
    fits = std::abs(*sides[i]) <= kFurthest && (i % 2 == 0 || *sides[i] > *sides[i - 1]);
  }
  if (!fits) {
    throw settings.error(
        kBox, fmt::format("box is [{}]; use {}", printable(fmt::to_string(fmt::join(words, ", "))), kBox.takes));
  }
  layout.extent = {std::min(layout.extent.x, search.high.x - search.low.x),
                   std::min(layout.extent.y, search.high.y - search.low.y)};
}

void set_step(const Settings& settings, Search& search) {
  const auto nodes = [&](double step) {
    return ((search.high.x - search.low.x) / step + 1) * ((search.high.y - search.low.y) / step + 1);
  };
  search.step = kUsualStep;
  while (nodes(search.step) > kUsualNodes) search.step *= 2;
  search.step = length_of(settings, kGridStep).value_or(search.step);
  if (nodes(search.step) > kMostNodes) {
    throw settings.error(kGridStep, fmt::format("grid_step gives {:.0f} nodes; use a larger one, for up to {:.0f}",
                                                nodes(search.step), kMostNodes));
  }
}

}  // namespace

Layout::Layout(const Settings& settings) {
  const std::string shape = settings.text(kGeometry);
  geometry = shape == "line" ? Geometry::kLine : shape == "cylinder" ? Geometry::kCylinder : Geometry::kPlane;
  const auto radius = length_of(settings, kRadius);
  if (radius.has_value() != (geometry == Geometry::kCylinder))
    throw settings.error(radius ? kRadius : kGeometry,
                         "geometry: cylinder and radius go together; set both, or neither");
  search.surface.circumference = 2 * std::numbers::pi * radius.value_or(0);
  const auto gate = length_of(settings, kGate);
  if (!settings.has(kSensors)) return;
  if (!settings.has(kSpeed))
    throw settings.error(
        kSensors,
        "sensors needs the wave's speed in m/s too, as measured with pencil-lead breaks; steel has about 5000");
  speed = settings.number(kSpeed);

  read_sensors(settings, *this);
  const double spacing = measure_spacing(settings, *this);
  search.gate = gate.value_or(std::max(kUsualStep, spacing / 100));
  if (geometry != Geometry::kLine) refuse_one_row(settings, *this);
  set_box(settings, spacing / 2, *this);
  set_step(settings, search);
}

std::string Layout::describe(Point point) const {
  for (double* value : {&point.x, &point.y}) *value = std::abs(*value) < 0.0005 ? 0 : *value;  // not "-0.000"
  if (geometry == Geometry::kLine) return fmt::format("x = {:.3f} m", point.x);
  if (geometry == Geometry::kPlane) return fmt::format("x = {:.3f} m, y = {:.3f} m", point.x, point.y);
  return fmt::format("x = {:.3f} m ({:.0f} degrees), y = {:.3f} m", point.x,
                     360 * point.x / search.surface.circumference, point.y);
}

}  // namespace millwatch::acoustic
