#pragma once

#include "pipeline/core/settings.hpp"

namespace millwatch {

/// For a stream of meters, the daemon measures it: each time at which its offset changes and the new offset, in
/// seconds.
inline constexpr Setting kZone{
    .key = "zone", .fallback = "UTC", .help = "The time zone of times without an offset, such as `Europe/Berlin`."};

}  // namespace millwatch
