#include "gpu/core/card_meter.hpp"

#include <dlfcn.h>

#include <array>

#include "gpu/core/errors.hpp"

namespace millwatch::gpu {
namespace {

// As nvml.h has them. That header is a package of its own, which a CUDA compiler does not bring.
struct Memory {
  unsigned long long total;
  unsigned long long free;
  unsigned long long used;
};
struct Utilisation {
  unsigned gpu;
  unsigned memory;
};

/// Whether the function is there, and succeeds.
template <class... Arguments>
bool nvml(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  return function != nullptr && reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
}

}  // namespace

CardMeter::CardMeter(int card) {
  // The two number the cards differently.
  std::array<char, 96> text{};
  check(cudaDeviceGetPCIBusId(text.data(), text.size(), card), "find a card");
  if (nvml("nvmlInit_v2") && nvml("nvmlDeviceGetHandleByPciBusId_v2", text.data(), &handle_) &&
      nvml("nvmlDeviceGetUUID", handle_, text.data(), static_cast<unsigned>(text.size()))) {
    uuid_ = text.data();
  }
}

CardUse CardMeter::read() const {
  CardUse use{uuid_};
  if (uuid_.empty()) return use;
  if (Memory memory{}; nvml("nvmlDeviceGetMemoryInfo", handle_, &memory)) {
    use.memory_used_bytes = memory.used;
    use.memory_bytes = memory.total;
  }
  if (Utilisation percent{}; nvml("nvmlDeviceGetUtilizationRates", handle_, &percent))
    use.busy_share = percent.gpu / 100.0;
  if (unsigned long long millijoules = 0; nvml("nvmlDeviceGetTotalEnergyConsumption", handle_, &millijoules))
    use.joules = static_cast<double>(millijoules) / 1000;
  return use;
}

}  // namespace millwatch::gpu
