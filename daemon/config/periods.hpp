#pragma once

#include "pipeline/core/settings.hpp"

namespace millwatch {

/// Works out what each setting of periods means, with the stream's `zone` and `date_order`. Throws InputError.
void resolve_periods(Settings& settings);

}  // namespace millwatch
