#pragma once

#include <stop_token>

#include "pipeline/sensors/selection/selection.hpp"

namespace millwatch {

/// Reads the files that the `select` settings name, as the stream would: on its grid, with its rules for bad values and
/// suppression, and with its measurements as the tags. It adds to the notes. Throws InputError, also when stopped.
sensors::selection::Evidence read_evidence(const Settings& settings, std::vector<std::string>& notes,
                                           const std::stop_token& stop = {});

/// `select.healthy`, or else `baseline_file`.
std::string healthy_file(const Settings& settings);

}  // namespace millwatch
