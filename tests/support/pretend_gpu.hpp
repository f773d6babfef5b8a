#pragma once

#include <functional>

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

namespace millwatch::test {

/// The CPU's kernels, which tell of their use. What they tell may throw.
class PretendGpu final : public Backend, public Kernels {
 public:
  struct Hooks {
    std::function<void(int tags)> on_birch = [](int) {};
    std::function<void()> on_projection = [] {};
    std::function<void(const char* name_or_null)> on_range = [](const char*) {};
    std::function<void()> on_matrix = [] {};
  };

  explicit PretendGpu(Hooks hooks) : hooks_(std::move(hooks)) {}

  std::string kind() const override { return "gpu"; }
  std::string description() const override { return "pretended"; }
  std::unique_ptr<Kernels> open() const override { return std::make_unique<PretendGpu>(hooks_); }
  std::vector<CardUse> cards() const override { return {{"GPU-1", 3, 8, 0.5, 1000}, {"GPU-2", 1, 2}}; }

  std::shared_ptr<std::byte[]> host_memory(std::size_t bytes) override { return std::make_unique<std::byte[]>(bytes); }
  std::unique_ptr<sensors::Birch> birch(const sensors::BirchShape& shape) override {
    return std::make_unique<Birch>(sensors::cpu_birch(shape), [tell = hooks_.on_birch, shape] { tell(shape.tags); });
  }
  std::unique_ptr<sensors::Projector> projector() override { return std::make_unique<Projector>(hooks_.on_projection); }
  std::unique_ptr<sensors::SubsetScorer> subset_scorer() override { return sensors::cpu_subset_scorer(); }
  std::unique_ptr<sensors::Som> som() override { return sensors::cpu_som(); }
  std::unique_ptr<images::Sizer> sizer() override { return images::cpu_sizer(); }
  std::unique_ptr<acoustic::Scanner> scanner() override { return acoustic::cpu_scanner(); }
  std::unique_ptr<acoustic::Examiner> examiner() override { return acoustic::cpu_examiner(); }
  std::unique_ptr<acoustic::Locator> locator() override { return acoustic::cpu_locator(); }
  std::unique_ptr<acoustic::Comparer> comparer() override { return std::make_unique<Comparer>(hooks_.on_matrix); }
  std::unique_ptr<meters::Window> meter_window(int hours) override { return meters::cpu_window(hours); }
  void begin_range(const char* name) override { hooks_.on_range(name); }
  void end_range() override { hooks_.on_range(nullptr); }

 private:
  struct Birch final : sensors::Birch {
    Birch(std::unique_ptr<sensors::Birch> real, std::function<void()> tell)
        : real(std::move(real)), tell(std::move(tell)) {}
    void add(std::span<const float> rows) override {
      tell();
      real->add(rows);
    }
    void finish() override { real->finish(); }
    void read(sensors::MicroClusters& out) override { real->read(out); }
    void reset() override { real->reset(); }
    sensors::BirchState save() override { return real->save(); }
    void restore(const sensors::BirchState& state) override { real->restore(state); }

    std::unique_ptr<sensors::Birch> real;
    std::function<void()> tell;
  };

  struct Projector final : sensors::Projector {
    explicit Projector(std::function<void()> tell) : tell(std::move(tell)) {}
    void load(std::span<const sensors::Basis> bases) override { real->load(bases); }
    void project(std::span<const float> rows) override {
      tell();
      real->project(rows);
    }
    std::span<const float> result(std::size_t row, std::optional<std::size_t> basis) override {
      return real->result(row, basis);
    }

    std::unique_ptr<sensors::Projector> real = sensors::cpu_projector();
    std::function<void()> tell;
  };

  struct Comparer final : acoustic::Comparer {
    using Points = std::span<const acoustic::Point>;

    explicit Comparer(std::function<void()> tell) : tell(std::move(tell)) {}
    std::vector<int> neighbours(Points points, acoustic::Surface surface, double radius) override {
      return real->neighbours(points, surface, radius);
    }
    std::span<float> separations(Points points, acoustic::Surface surface) override {
      tell();
      return real->separations(points, surface);
    }
    void load(std::span<const float* const> spectra, int bins) override { real->load(spectra, bins); }
    std::span<float> dissimilarities(float weight) override {
      tell();
      return real->dissimilarities(weight);
    }

    std::unique_ptr<acoustic::Comparer> real = acoustic::cpu_comparer();
    std::function<void()> tell;
  };

  Hooks hooks_;
};

}  // namespace millwatch::test
