#pragma once

#include "daemon/files/sensor_table.hpp"
#include "pipeline/core/settings.hpp"

namespace millwatch::cli {

/// Sets `interval`, `window` and `baseline` to suit the table that will be learned from, unless they are given.
void fit_settings_to(const files::TableSurvey& table, Settings& settings);

/// Throws InputError if `tags` or `exclude` names a tag that the table does not have.
void check_tag_names(const files::TableSurvey& table, const Settings& settings);

/// "interval 1m, window 1d, hop 6h, baseline 14d".
std::string describe_times(const Settings& settings);

}  // namespace millwatch::cli
