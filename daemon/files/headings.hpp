#pragma once

#include <string_view>

/// The words that tell the parts of a table apart. Letter case and punctuation do not matter.
namespace millwatch::files {

/// "Timestamp", "Date/Time (UTC)", "Zeit". Not "Cycle time", which is a measurement.
bool is_time_heading(std::string_view cell);
/// "Index", "Row", "No.".
bool is_index_heading(std::string_view cell);
/// "°C", "m3/h", or anything in brackets.
bool is_unit(std::string_view cell);
/// "NaN", "Bad", "#N/A". Other words are missing values too; these are the ones that are never a heading.
bool is_missing_word(std::string_view cell);
/// "Total", "Average:".
bool is_summary_label(std::string_view cell);

}  // namespace millwatch::files
