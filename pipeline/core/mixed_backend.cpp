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

// The products of values that one core gets through while the launches and waits of a GPU would last.
constexpr double kSmallPane = 1 << 23;
constexpr std::size_t kSmallProjection = 1 << 22;
constexpr std::size_t kFewPoints = 256;
constexpr std::size_t kFewSpectra = 32;

/// Chooses for each call. Both give the same bits, so how the rows are cut still changes no result.
class MixedProjector final : public sensors::Projector {
 public:
  explicit MixedProjector(Kernels& gpu) : kernels_(gpu) {}

  void load(std::span<const sensors::Basis> bases) override {
    cpu_->load(bases);
    axes_ = 0;
    for (const sensors::Basis& basis : bases) axes_ += basis.size() + 1;
    if (!sensors::cpu_projects_like_gpu(bases[0].tags())) return gpu_.reset();
    if (!gpu_) gpu_ = kernels_.projector();
    gpu_->load(bases);
  }
  void project(std::span<const float> rows) override {
    chosen_ = gpu_ && rows.size() * axes_ > kSmallProjection ? gpu_.get() : cpu_.get();
    chosen_->project(rows);
  }
  std::span<const float> result(std::size_t row, std::optional<std::size_t> basis) override {
    return chosen_->result(row, basis);
  }
  bool is_lazy() const override { return chosen_->is_lazy(); }

 private:
  Kernels& kernels_;
  std::unique_ptr<Projector> cpu_ = sensors::cpu_projector();
  std::unique_ptr<Projector> gpu_;
  Projector* chosen_ = nullptr;
  std::size_t axes_ = 0;
};

/// Dense noise makes hundreds of small clusters. Their sizes follow from the data alone, and so may decide.
class MixedComparer final : public acoustic::Comparer {
 public:
  explicit MixedComparer(Kernels& gpu) : gpu_(gpu.comparer()) {}

  std::vector<int> neighbours(std::span<const acoustic::Point> points, acoustic::Surface surface,
                              double radius) override {
    return gpu_->neighbours(points, surface, radius);
  }
  std::span<float> separations(std::span<const acoustic::Point> points, acoustic::Surface surface) override {
    return (points.size() > kFewPoints ? gpu_ : cpu_)->separations(points, surface);
  }
  void load(std::span<const float* const> spectra, int bins) override {
    loaded_ = (spectra.size() > kFewSpectra ? gpu_ : cpu_).get();
    loaded_->load(spectra, bins);
  }
  std::span<float> dissimilarities(float weight) override { return loaded_->dissimilarities(weight); }

 private:
  std::unique_ptr<Comparer> cpu_ = acoustic::cpu_comparer();
  std::unique_ptr<Comparer> gpu_;
  Comparer* loaded_ = nullptr;
};

class MixedKernels final : public Kernels {
 public:
  explicit MixedKernels(std::unique_ptr<Kernels> gpu) : gpu_(std::move(gpu)) {}

  /// The two differ in their results, so only the settings and the tags may decide.
  std::unique_ptr<sensors::Birch> birch(const sensors::BirchShape& shape) override {
    const auto rows = static_cast<double>(shape.max_rows);
    const bool small = rows > 0 && shape.tags * rows * std::min<double>(shape.budget, rows) <= kSmallPane;
    return small ? sensors::cpu_birch(shape) : gpu_->birch(shape);
  }
  std::unique_ptr<sensors::Projector> projector() override { return std::make_unique<MixedProjector>(*gpu_); }

  std::shared_ptr<std::byte[]> host_memory(std::size_t bytes) override { return gpu_->host_memory(bytes); }
  std::unique_ptr<sensors::SubsetScorer> subset_scorer() override { return gpu_->subset_scorer(); }
  std::unique_ptr<sensors::Som> som() override { return gpu_->som(); }
  std::unique_ptr<images::Sizer> sizer() override { return gpu_->sizer(); }
  std::unique_ptr<acoustic::Scanner> scanner() override { return gpu_->scanner(); }
  std::unique_ptr<acoustic::Examiner> examiner() override { return gpu_->examiner(); }
  std::unique_ptr<acoustic::Locator> locator() override { return gpu_->locator(); }
  std::unique_ptr<acoustic::Comparer> comparer() override { return std::make_unique<MixedComparer>(*gpu_); }
  std::unique_ptr<meters::Window> meter_window(int hours) override { return gpu_->meter_window(hours); }
  void begin_range(const char* name) override { gpu_->begin_range(name); }
  void end_range() override { gpu_->end_range(); }

 private:
  std::unique_ptr<Kernels> gpu_;
};

class MixedBackend final : public Backend {
 public:
  explicit MixedBackend(std::unique_ptr<Backend> gpu) : gpu_(std::move(gpu)) {}

  std::string kind() const override { return gpu_->kind(); }
  std::string description() const override { return gpu_->description(); }
  std::unique_ptr<Kernels> open() const override { return std::make_unique<MixedKernels>(gpu_->open()); }
  std::vector<CardUse> cards() const override { return gpu_->cards(); }

 private:
  std::unique_ptr<Backend> gpu_;
};

}  // namespace

std::unique_ptr<Backend> mixed_backend(std::unique_ptr<Backend> gpu) {
  return std::make_unique<MixedBackend>(std::move(gpu));
}

}  // namespace millwatch
