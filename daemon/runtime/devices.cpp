#include "daemon/runtime/devices.hpp"

#include <dlfcn.h>
#include <spdlog/spdlog.h>

#include "pipeline/core/errors.hpp"

namespace millwatch {

std::unique_ptr<Backend> gpu_backend() {
  // Asked first because the module brings hundreds of megabytes of libraries with it.
  if (dlopen("libcuda.so.1", RTLD_LAZY) == nullptr) throw DeviceError("no NVIDIA driver is installed");
  // Never closed: the objects that it makes may live until the program ends.
  void* module = dlopen("libmillwatch-cuda.so", RTLD_NOW);
  void* entry = module != nullptr ? dlsym(module, "millwatch_open_gpu") : nullptr;
  if (entry == nullptr) {
    throw DeviceError(fmt::format(
        "the GPU module did not load ({}); it takes a build with nvcc, and CUDA's cuBLAS and cuFFT", dlerror()));
  }
  return std::unique_ptr<Backend>(reinterpret_cast<decltype(&millwatch_open_gpu)>(entry)());
}

std::unique_ptr<Backend> choose_backend(std::string_view device) {
  auto backend = cpu_backend();  // also sets up BLAS, which fitting uses on either device
  std::string why;
  if (device != "cpu") {
    try {
      backend = device == "gpu" ? gpu_backend() : mixed_backend(gpu_backend());
    } catch (const DeviceError& error) {
      if (device == "gpu") throw DeviceError(fmt::format("device is gpu, but {}; or use auto or cpu", error.what()));
      why = fmt::format(", as {}", error.what());
    }
  }
  spdlog::info("device: {} ({}){}", backend->kind(), backend->description(), why);
  return backend;
}

}  // namespace millwatch
