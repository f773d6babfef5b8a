#pragma once

#include <string>
#include <string_view>

namespace millwatch::web {

/// The console: one HTML file, which loads nothing.
std::string_view console_page();

/// The same, showing this JSON in place of a daemon's answers.
std::string report_page(std::string_view json);

}  // namespace millwatch::web
