#pragma once

#include <string>
#include <vector>

#include "millwatch/v1/bursts.pb.h"

// An acoustic stream's results, for people.
namespace millwatch {

std::string hit_text(const v1::Hit& hit);
std::string burst_text(const v1::Burst& burst);
std::string cluster_text(const v1::Cluster& cluster);
std::vector<std::string> flag_names(const v1::Burst& burst);

}  // namespace millwatch
