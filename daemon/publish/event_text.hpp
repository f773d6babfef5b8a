#pragma once

#include <string>

#include "millwatch/v1/events.pb.h"

namespace millwatch {

/// One line in protobuf's JSON form, with the proto field names and with zero values.
std::string to_json(const v1::Event& event);

/// One line for people.
std::string to_text(const v1::Event& event);

/// Sentences on what was learned, what is not watched, and any warnings.
std::vector<std::string> describe(const v1::Baseline& baseline);

}  // namespace millwatch
