#pragma once

#include <string>
#include <vector>

#include "millwatch/v1/events.pb.h"

namespace millwatch {

/// "812 particles in 100 frames; by number, D10 is ...".
std::string describe_sizes(const v1::Distribution& sizes);

/// The baseline's extent and states, its verdict and any warnings, a sentence or two each.
std::vector<std::string> describe_baseline(const v1::Baseline& baseline);

/// A table of what is watched and how closely, and a line on each kind of tag that is not. Unless `all` is set, long
/// lists are cut.
std::vector<std::string> describe_tags(const v1::Baseline& baseline, bool all);

}  // namespace millwatch
