#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "millwatch/v1/meters.pb.h"

namespace millwatch {

/// What the three lines through a meter's 10th percentile say, in kW and kW for each degree. The 90th follows the
/// working day more than the weather.
struct LoadShape {
  /// Their lowest point.
  double base;
  /// Their rise towards the cold end and towards the hot one.
  double heating;
  double cooling;
};

std::optional<LoadShape> load_shape(const v1::Meter& meter);

/// A few sentences, a line each.
std::vector<std::string> describe_meter(const v1::Meter& meter);
std::string meter_day_text(const v1::MeterDay& day);
/// A table, with a line for its header.
std::vector<std::string> ranking_lines(std::span<const v1::Meter> meters);

}  // namespace millwatch
