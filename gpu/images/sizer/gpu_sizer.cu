#include <algorithm>
#include <optional>
#include <tuple>

#include "gpu/core/inbox.hpp"
#include "gpu/images/sizer.hpp"
#include "gpu/images/sizer/steps.cuh"

namespace millwatch::gpu {
namespace sizer {
namespace {

class GpuSizer final : public Sizer {
 public:
  explicit GpuSizer(const Stream& stream) : stream_(stream) {}

  std::vector<Measurement> measure(const Frames& frames, const Recipe& recipe) override {
    if (frames.count() == 0) return {};
    Batch batch{frames.region.width, frames.region.height, frames.count(), recipe};
    const int pixels = batch.frames * batch.pixels();
    batch.states = states_.zeros(batch.frames);
    batch.grey = grey_.take(pixels);
    batch.mask = mask_.take(batch.frames * batch.height * batch.words());
    batch.planes = planes_.take(3 * pixels);
    batch.cells = cells_.zeros(batch.frames * batch.cells_in_frame());
    TableRow* table = table_.take(pixels / recipe.min_area + 1);
    TableCounts* counts = counts_.zeros(1);

    find_features(stream_, batch, upload(frames.pixels), frames.raster, frames.region);
    segment(batch);
    tabulate(stream_, batch, table, counts);
    return download(batch, table, counts);
  }

 private:
  const std::byte* upload(std::span<const std::byte> pixels) {
    if (pixels.size() > inbox_bytes_) inbox_.emplace(stream_, inbox_bytes_ = pixels.size());
    inbox_->append(pixels);
    return inbox_->seal();
  }

  void segment(const Batch& batch) {
    const bool classic = batch.recipe.method == Method::kClassic;
    mark_edges(stream_, batch, classic ? batch.recipe.threshold : kCoarseThreshold,
               partials_.take(batch.frames * partial_sums(batch)), moments_.take(batch.frames));
    fill_holes(stream_, batch);
    if (classic) return connect(stream_, batch);
    mark_contrast(stream_, batch, histograms_.zeros(batch.frames * kContrastLevels));
    fill_holes(stream_, batch);
    split_basins(stream_, batch, peaks_.take(batch.frames * batch.cells_in_frame()));
  }

  template <class T>
  std::vector<T> fetch(const T* values, std::size_t count) const {
    std::vector<T> copy(count);
    stream_.copy(values, count, copy.data());
    stream_.wait();
    return copy;
  }

  std::vector<Measurement> download(const Batch& batch, TableRow* table, TableCounts* counts) {
    const int particles = fetch(counts, 1)[0].rows;
    if (batch.recipe.detail != Detail::kSizes) add_shapes(stream_, batch, table, particles, counts);
    std::vector<TableRow> rows = fetch(table, particles);
    std::ranges::sort(rows, {}, [](const TableRow& row) { return std::tuple(row.frame, row.particle.first); });
    const bool outlines = batch.recipe.detail == Detail::kOutlines;
    const auto steps =
        outlines ? fetch(reinterpret_cast<char*>(batch.cells), fetch(counts, 1)[0].steps) : std::vector<char>();

    std::vector<Measurement> results;
    for (const FrameState& state : fetch(batch.states, batch.frames)) {
      results.push_back({state.exposure, state.max_range, state.lambda1, state.polarity, state.mask_pixels});
    }
    for (const TableRow& row : rows) {
      results[row.frame].particles.push_back(row.particle);
      if (outlines) results[row.frame].outlines.emplace_back(&steps[row.first_step], row.steps);
    }
    return results;
  }

  const Stream& stream_;
  std::optional<Inbox> inbox_;
  std::size_t inbox_bytes_ = 0;
  Scratch<FrameState> states_{stream_};
  Scratch<std::uint8_t> grey_{stream_};
  Scratch<unsigned> mask_{stream_};
  Scratch<int> planes_{stream_};
  Scratch<unsigned long long> cells_{stream_};
  Scratch<float> partials_{stream_};
  Scratch<Moments> moments_{stream_};
  Scratch<unsigned> histograms_{stream_};
  Scratch<int> peaks_{stream_};
  Scratch<TableRow> table_{stream_};
  Scratch<TableCounts> counts_{stream_};
};

}  // namespace
}  // namespace sizer

std::unique_ptr<images::Sizer> gpu_sizer(const Stream& stream) { return std::make_unique<sizer::GpuSizer>(stream); }

}  // namespace millwatch::gpu
