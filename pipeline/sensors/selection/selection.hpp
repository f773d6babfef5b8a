#pragma once

#include <functional>
#include <optional>

#include "millwatch/v1/faults.pb.h"
#include "pipeline/core/backend.hpp"
#include "pipeline/core/settings.hpp"
#include "pipeline/sensors/selection/problem.hpp"

namespace millwatch::sensors::selection {

/// Each table has a column for each tag.
struct Evidence {
  std::vector<std::string> tags;
  Table training;
  /// At least two rows in each table.
  TestRows test;
};

/// Is told the share that is done after each generation. False calls the search off.
using Watcher = std::function<bool(double)>;

/// Searches all of the test rows for the front. Since that fits itself to the faults that it sees, it searches each
/// half of them too, and tries the results on the other half.
std::optional<v1::Selection> select_tags(const Evidence& evidence, const Settings& settings, Kernels& kernels,
                                         const Watcher& watcher);

}  // namespace millwatch::sensors::selection
