#pragma once

#include "gpu/core/stream.hpp"
#include "pipeline/acoustic/kernels/comparer.hpp"
#include "pipeline/acoustic/kernels/examiner.hpp"
#include "pipeline/acoustic/kernels/locator.hpp"
#include "pipeline/acoustic/kernels/scanner.hpp"

// The stream must outlive each of them.
namespace millwatch::gpu {

std::unique_ptr<acoustic::Scanner> gpu_scanner(const Stream& stream);
std::unique_ptr<acoustic::Examiner> gpu_examiner(const Stream& stream);
std::unique_ptr<acoustic::Locator> gpu_locator(const Stream& stream);
std::unique_ptr<acoustic::Comparer> gpu_comparer(const Stream& stream);

}  // namespace millwatch::gpu
