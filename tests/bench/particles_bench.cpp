#include <fmt/core.h>

#include "daemon/demo/crystalliser.hpp"
#include "tests/bench/workload.hpp"
#include "tests/support/pictures.hpp"

namespace millwatch::test {
namespace {

using namespace images;

struct Workload {
  Recipe recipe;
  int frames = 64;
  /// About 8 of them are apart, and clear of the border.
  demo::CrystalliserOptions scene{.crystals = 11.5, .first_d50 = 40, .last_d50 = 40};
  /// As a message from a socket is not.
  bool pinned = true;
};

void time_frames(Run& run, const Workload& work) {
  const auto sizer = run.kernels.sizer();
  const Raster raster{work.scene.width, work.scene.height};
  const std::size_t bytes = work.frames * raster.bytes();
  const auto memory = work.pinned ? run.kernels.host_memory(bytes) : std::make_unique<std::byte[]>(bytes);
  demo::Crystalliser crystalliser(work.scene);
  for (int i = 0; i < work.frames; ++i)
    std::ranges::copy(crystalliser.next().pixels, memory.get() + i * raster.bytes());
  const Frames frames{raster, {0, 0, raster.width, raster.height}, {memory.get(), bytes}};

  std::vector<Measurement> found = sizer->measure(frames, work.recipe);  // loads the kernels and takes the memory
  run.repeat([&] { found = sizer->measure(frames, work.recipe); });

  const auto count = [](const std::vector<Measurement>& all) {
    double particles = 0;
    for (const Measurement& each : all) particles += static_cast<double>(each.particles.size());
    return particles;
  };
  const double expected = count(cpu_sizer()->measure(frames, work.recipe));
  if (expected < work.frames * work.scene.crystals / 3 || std::abs(count(found) / expected - 1) > 0.005)
    run.state.SkipWithError("the particles are wrong");
  run.state.counters["particles_a_frame"] = count(found) / work.frames;
  run.state.SetItemsProcessed(run.state.iterations() * work.frames);
}

void define(const std::string& name, const Workload& work, int gpu_iterations, int cpu_iterations) {
  define_workload(name, gpu_iterations, cpu_iterations, [work](Run& run) { time_frames(run, work); });
}

void define_all() {
  for (const auto& [name, method] :
       {std::pair<std::string, Method>("classic", Method::kClassic), {"refined", Method::kRefined}}) {
    define("particles/" + name, {{method}}, 200, 5);
    define("particles_shapes/" + name, {{method, Detail::kShapes}}, 200, 5);
    define("particles_unpinned/" + name, {.recipe = {method}, .pinned = false}, 200, 1);
    define("particles_one/" + name, {.recipe = {method}, .frames = 1, .pinned = false}, 1000, 200);
    define("particles_25mp/" + name,
           {{method}, 1, {.width = 5120, .height = 5120, .crystals = 700, .first_d50 = 40, .last_d50 = 40}, false}, 50,
           3);
  }
}

const bool kDefined = (define_all(), true);

}  // namespace
}  // namespace millwatch::test
