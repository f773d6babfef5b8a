#include <cblas.h>
#include <hwy/targets.h>

#include "pipeline/acoustic/kernels/comparer.hpp"
#include "pipeline/acoustic/kernels/examiner.hpp"
#include "pipeline/acoustic/kernels/locator.hpp"
#include "pipeline/acoustic/kernels/scanner.hpp"
#include "pipeline/core/backend.hpp"
#include "pipeline/images/sizer.hpp"
#include "pipeline/meters/kernels/window.hpp"
#include "pipeline/sensors/birch.hpp"
#include "pipeline/sensors/faults/projector.hpp"
#include "pipeline/sensors/map/som.hpp"
#include "pipeline/sensors/selection/subset_scorer.hpp"

namespace millwatch {
namespace {

class CpuKernels final : public Kernels {
 public:
  std::shared_ptr<std::byte[]> host_memory(std::size_t bytes) override {
    return std::make_unique_for_overwrite<std::byte[]>(bytes);
  }

  std::unique_ptr<sensors::Birch> birch(const sensors::BirchShape& shape) override { return sensors::cpu_birch(shape); }
  std::unique_ptr<sensors::Projector> projector() override { return sensors::cpu_projector(); }
  std::unique_ptr<sensors::SubsetScorer> subset_scorer() override { return sensors::cpu_subset_scorer(); }
  std::unique_ptr<sensors::Som> som() override { return sensors::cpu_som(); }
  std::unique_ptr<images::Sizer> sizer() override { return images::cpu_sizer(); }
  std::unique_ptr<acoustic::Scanner> scanner() override { return acoustic::cpu_scanner(); }
  std::unique_ptr<acoustic::Examiner> examiner() override { return acoustic::cpu_examiner(); }
  std::unique_ptr<acoustic::Locator> locator() override { return acoustic::cpu_locator(); }
  std::unique_ptr<acoustic::Comparer> comparer() override { return acoustic::cpu_comparer(); }
  std::unique_ptr<meters::Window> meter_window(int hours) override { return meters::cpu_window(hours); }
};

class CpuBackend final : public Backend {
 public:
  std::string kind() const override { return "cpu"; }
  std::string description() const override { return hwy::TargetName(hwy::SupportedAndGeneratedTargets().front()); }
  std::unique_ptr<Kernels> open() const override { return std::make_unique<CpuKernels>(); }
};

}  // namespace

std::unique_ptr<Backend> cpu_backend() {
  // Each stream has a thread of its own, and sums must have one order whatever the number of cores.
  openblas_set_num_threads(1);
  return std::make_unique<CpuBackend>();
}

}  // namespace millwatch

/// OpenBLAS asks this for OPENBLAS_NUM_THREADS while it is loaded, before any code of ours could set that. Else it
/// starts a thread for each core, and they all spin for 0.1 s: every command would hold up the alarms of a daemon
/// beside it.
extern "C" int openblas_num_threads_env() { return 1; }
