#pragma once

#include "pipeline/core/backend.hpp"

namespace millwatch::gpu {

/// Asks NVML, which comes with the driver, about the card that CUDA knows by this number.
class CardMeter {
 public:
  explicit CardMeter(int card);

  /// Without NVML, as in some containers, it has no figures.
  CardUse read() const;

 private:
  std::string uuid_;
  void* handle_ = nullptr;
};

}  // namespace millwatch::gpu
