#pragma once

#include <string>
#include <vector>

#include "millwatch/v1/faults.pb.h"

namespace millwatch {

/// A table, with all tags in its last line.
std::vector<std::string> describe_front(const v1::Selection& selection);
/// "tags: [A, B]", as YAML reads it back.
std::string tags_line(const v1::Selection::Subset& subset);
/// Of a scheduled search, in one line.
std::string describe_proposal(const v1::Selection& selection);

}  // namespace millwatch
