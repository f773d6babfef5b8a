#include <algorithm>

#include "pipeline/meters/kernels/parx.hpp"
#include "pipeline/meters/kernels/thermal.hpp"

namespace millwatch::meters {

ParxPlan::ParxPlan(int oldest, std::span<const int> hours_of_day, std::span<const double> temperatures)
    : weather(!temperatures.empty()) {
  constexpr double kHeatBelow = 15;
  constexpr double kCoolAbove = 20;
  const int hours = static_cast<int>(hours_of_day.size());
  for (int age = kLags; age < hours; ++age) {
    const int slot = (oldest + age) % hours;
    if (weather && std::isnan(temperatures[slot])) continue;
    const int hour = hours_of_day[slot];
    if (firsts.empty() || firsts.back() != slot - hour) {
      firsts.push_back(slot - hour);
      heat.resize(heat.size() + kDayHours, NAN);
      cool.resize(heat.size());
    }
    const std::size_t cell = heat.size() - kDayHours + hour;
    heat[cell] = weather ? static_cast<float>(std::max(0.0, kHeatBelow - temperatures[slot])) : 0;
    cool[cell] = weather ? static_cast<float>(std::max(0.0, temperatures[slot] - kCoolAbove)) : 0;
  }
}

ThermalPlan::ThermalPlan(std::span<const double> temperatures) : starts{0} {
  std::vector<std::vector<std::uint16_t>> bins(kTemperatureBins);
  for (std::size_t slot = 0; slot < temperatures.size(); ++slot) {
    const double bin = std::floor((temperatures[slot] - kColdest) / kBinWidth);
    if (bin >= 0 && bin < kTemperatureBins) bins[static_cast<int>(bin)].push_back(slot);
  }
  for (const auto& bin : bins) {
    slots.insert(slots.end(), bin.begin(), bin.end());
    starts.push_back(static_cast<int>(slots.size()));
  }
}

}  // namespace millwatch::meters
