#pragma once

#include "daemon/config/config.hpp"

namespace millwatch::demo {

struct CampusOptions {
  std::uint64_t seed = 1;
  int buildings = 40;
  /// Those that are listed in Campus.
  bool faults = true;
};

/// Hourly meters of buildings with a base load, working days, heating and cooling, and their weather. Their curves are
/// nearly parallel, as those of real ones are.
class Campus {
 public:
  /// A Monday.
  static constexpr TimePoint kStart = std::chrono::sys_days{std::chrono::year{2025} / 1 / 6};
  static constexpr const char* kTemperature = "temp_c";
  static constexpr int kDays = 182;

  struct Trouble {
    int first_building;
    int buildings;
    int first_day;
    int days;
    const char* what;
  };
  static constexpr Trouble kLeftOn{1, 1, 100, 82, "leaves its fans on at night"};
  static constexpr Trouble kStuck{2, 1, 121, 3, "repeats its last reading"};
  static constexpr Trouble kOutage{8, 12, 142, 2, "and 11 more lose their data link"};
  static constexpr Trouble kChiller{4, 1, 156, 9, "runs a chiller against its heating"};

  explicit Campus(const CampusOptions& options);

  static StreamConfig stream();
  static std::string name_of(int building);
  static double temperature(int hour, std::uint64_t seed);

  /// In kWh, or NaN. It depends on nothing but the options.
  float reading(int building, int hour) const;
  /// So many hours of some buildings, with the temperature as the first column.
  v1::Header message(int first_hour, int hours, std::vector<float>& values, int first_building = 0,
                     int buildings = INT32_MAX) const;

 private:
  struct Building {
    float base;
    float work;
    float weekend;
    float heating;
    float cooling;
    float noise;
    int opens;
    int closes;
  };

  float healthy(int building, int hour, float outdoor) const;
  float reading(int building, int hour, float outdoor) const;

  CampusOptions options_;
  std::vector<Building> buildings_;
};

}  // namespace millwatch::demo
