#pragma once

#include <cstdint>

#include "millwatch/v1/commands.pb.h"
#include "pipeline/core/errors.hpp"

namespace millwatch {

/// How far a baseline has come that a console sends in parts.
struct UploadProgress {
  std::uint64_t id = 0;
  std::uint64_t parts = 0;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(id, parts);
  }
};

/// Throws InputError unless it is the next part of the upload under way, which is null if there is none.
inline void count_part(const v1::Upload& part, UploadProgress* upload) {
  if (upload == nullptr || upload->parts != part.part() || (part.part() > 0 && upload->id != part.id())) {
    throw InputError("the upload was interrupted, or another has taken its place; start it again");
  }
  *upload = {part.id(), upload->parts + 1};
}

}  // namespace millwatch
