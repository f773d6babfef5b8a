#pragma once

#include <stdexcept>

namespace millwatch {

/// The user's settings or data are at fault. The message says where, what was found and what would work.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The GPU failed or ran out of memory. Only the daemon handles it; kernel objects are unusable afterwards.
class DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace millwatch
