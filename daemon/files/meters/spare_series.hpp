#pragma once

#include "daemon/files/meters/meter_file.hpp"

/// Columns and series that are no meters of their own.
namespace millwatch::files {

/// Marks the weather, the total, and a power beside its energy among the columns of a wide table.
void mark_spare_columns(std::span<const std::string_view> headings, std::span<Form* const> forms,
                        MeterContext& context);
/// Leaves out a power or a register whose supply also has its energy by the interval in the same file.
void leave_out_doubles(MeterContext& context);
/// Notes the names that may stand for more meters than one, or fewer.
void note_doubtful_names(MeterContext& context);

}  // namespace millwatch::files
