#pragma once

#include "pipeline/sensors/baseline/tag_survey.hpp"

namespace millwatch::sensors {

/// Placeholders such as -9999: up to two values at either end that recur, far from all others.
/// Without `guess`, only kUsualSentinel is found.
std::vector<double> find_sentinels(const TagSurvey& seen, bool guess);

/// From a survey without the sentinels. `varies` says whether its 1st and 99th percentiles differ.
Role guess_role(const TagSurvey& seen, bool varies);

}  // namespace millwatch::sensors
