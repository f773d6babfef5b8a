#pragma once

#include "daemon/config/config.hpp"
#include "daemon/files/sensor_table.hpp"

namespace millwatch::cli {

/// Sets `interval`, `window` and `baseline` to suit the table that will be learned from, unless they are given.
void fit_settings_to(const files::TableSurvey& table, Settings& settings);

/// The same for `hop` and `baseline`, from the number of a camera's frames.
void fit_settings_to_frames(std::uint64_t frames, Settings& settings);

/// Throws InputError if `tags` or `exclude` names a tag that the table does not have.
void check_tag_names(const files::TableSurvey& table, const Settings& settings);

/// "interval 1m, window 1d, hop 6h, baseline 14d".
std::string describe_settings(const StreamConfig& stream);

}  // namespace millwatch::cli
