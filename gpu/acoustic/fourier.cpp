#include "gpu/acoustic/fourier.hpp"

#include <algorithm>

namespace millwatch::gpu {
namespace {

void check(cufftResult status, const char* action) {
  if (status != CUFFT_SUCCESS)
    throw DeviceError(std::string("cuFFT cannot ") + action + ": error " + std::to_string(status));
}

}  // namespace

Fourier::Plan::Plan() { check(cufftCreate(&handle), "start"); }

Fourier::Fourier(const Stream& stream, int length, int traces) : length_(length) {
  std::size_t most = 0;
  for (const auto& [plan, type] : {std::pair(forward_.handle, CUFFT_R2C), std::pair(inverse_.handle, CUFFT_C2R)}) {
    std::size_t bytes = 0;
    // Its own allocations would stall other streams.
    check(cufftSetAutoAllocation(plan, 0), "plan");
    check(cufftMakePlan1d(plan, length, type, traces, &bytes), "plan");
    check(cufftSetStream(plan, stream.get()), "plan");
    most = std::max(most, bytes);
  }
  work_.emplace(stream, most);
  if (most == 0) return;
  for (const cufftHandle plan : {forward_.handle, inverse_.handle})
    check(cufftSetWorkArea(plan, work_->data()), "plan");
}

void Fourier::forward(float* samples, float2* bins) const {
  check(cufftExecR2C(forward_.handle, samples, bins), "transform");
}

void Fourier::inverse(float2* bins, float* samples) const {
  check(cufftExecC2R(inverse_.handle, bins, samples), "transform");
}

}  // namespace millwatch::gpu
