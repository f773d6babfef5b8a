#pragma once

#include "pipeline/core/settings.hpp"

namespace millwatch {

/// Throws InputError unless the settings say all that a search for tags needs. It opens no file.
void check_selection(const Settings& settings);

}  // namespace millwatch
