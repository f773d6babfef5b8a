#include "pipeline/images/sizer/basins.hpp"
#include "pipeline/images/sizer/contrast.hpp"
#include "pipeline/images/sizer/scheme.hpp"
#include "pipeline/images/sizer/score.hpp"

namespace millwatch::images {
namespace sizer {
namespace {

class CpuSizer final : public Sizer {
 public:
  std::vector<Measurement> measure(const Frames& frames, const Recipe& recipe) override {
    std::vector<Measurement> results(frames.count());
    for (int frame = 0; frame < frames.count(); ++frame) {
      results[frame].exposure = load(frames, frame, recipe);
      segment(recipe, results[frame]);
    }
    return results;
  }

 private:
  Exposure load(const Frames& frames, int frame, const Recipe& recipe) {
    const auto& [raster, region, pixels] = frames;
    grey_.resize(region.width, region.height, 1);
    Exposure exposure;
    for (int y = 0; y < region.height; ++y) {
      const std::size_t first = (frame * raster.height + region.y + y) * raster.width + region.x;
      kernels_.grey(&pixels[first * raster.channels * raster.sample_bytes], raster, recipe.bits, region.width,
                    grey_[y]);
      kernels_.expose(grey_[y], region.width, y, recipe.dark_level, exposure);
      extend(grey_[y], region.width, 1);
    }
    return exposure;
  }

  void segment(const Recipe& recipe, Measurement& out) {
    Score score(kernels_, grey_);
    out.max_range = score.max_range();
    out.lambda1 = score.lambda1();
    if (out.max_range <= recipe.blank_range) return;

    const bool classic = recipe.method == Method::kClassic;
    score.mark_above(classic ? recipe.threshold : kCoarseThreshold, mask_);
    fill_holes(mask_, runs_);
    if (!classic) {
      out.polarity = contrast_.refine(kernels_, grey_, recipe.polarity, mask_);
      if (out.polarity == 0) return;
      fill_holes(mask_, runs_);
    }
    find_runs(mask_, 1, runs_);
    classic ? connect(runs_, true) : basins_.split(kernels_, mask_, labels_, runs_);
    tabulate(runs_, mask_, recipe, labels_, out);
  }

  RowKernels kernels_ = row_kernels();
  GreyPlane grey_;
  MaskPlane mask_;
  std::vector<Run> runs_;
  Plane<int> labels_;
  Contrast contrast_;
  Basins basins_;
};

}  // namespace
}  // namespace sizer

std::unique_ptr<Sizer> cpu_sizer() { return std::make_unique<sizer::CpuSizer>(); }

std::vector<std::byte> to_grey(const Raster& raster, std::span<const std::byte> pixels, int bits) {
  std::vector<std::byte> grey(raster.width * raster.height);
  sizer::row_kernels().grey(pixels.data(), raster, bits, raster.width * raster.height,
                            reinterpret_cast<std::uint8_t*>(grey.data()));
  return grey;
}

}  // namespace millwatch::images
