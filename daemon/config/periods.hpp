#pragma once

#include "pipeline/core/settings.hpp"

namespace millwatch {

/// Works out what each setting of periods means, with the stream's `zone` and `date_order`. Throws InputError.
void resolve_periods(Settings& settings);

/// One time from the command line, in the same way.
TimePoint read_time(const Settings& settings, std::string_view flag, std::string_view text);

}  // namespace millwatch
