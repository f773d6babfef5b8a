#include <algorithm>
#include <tuple>

#include "gpu/images/sizer/lane.cuh"

namespace millwatch::gpu::sizer {
namespace {

constexpr std::size_t kMostJobs = 32;

template <class T>
void fetch(const Stream& stream, const T* from, std::size_t count, T* to) {
  if (count == 0) return;
  stream.copy(from, count, to);
  stream.wait();
}

}  // namespace

Lane::Job Lane::prepare(const Frames& frames, const Recipe& recipe) {
  const int count = frames.count();
  Batch batch{frames.region.width, frames.region.height, count, recipe};
  const int pixels = count * batch.pixels();
  batch.states = states_.take_amply(count);
  batch.grey = grey_.take_amply(pixels);
  batch.mask = mask_.take_amply(count * batch.height * batch.words());
  batch.planes = planes_.take_amply(3 * pixels);
  batch.cells = cells_.take_amply(count * batch.cells_in_frame());
  const bool refined = recipe.method == Method::kRefined;
  return {.batch = batch,
          .raster = frames.raster,
          .region = frames.region,
          .pixels = pixels_.take_amply(frames.pixels.size()),
          .partials = partials_.take_amply(count * partial_sums(batch)),
          .moments = moments_.take_amply(count),
          .histograms = refined ? histograms_.take_amply(count * kContrastLevels) : nullptr,
          .peaks = refined ? peaks_.take_amply(count * batch.cells_in_frame()) : nullptr,
          .table = table_.take_amply(pixels / recipe.min_area + 1),
          .counts = counts_.take_amply(1)};
}

void Lane::enqueue(const Job& job) const {
  const Batch& batch = job.batch;
  const bool classic = batch.recipe.method == Method::kClassic;
  stream_.fill(batch.states, batch.frames);
  stream_.fill(batch.cells, batch.frames * batch.cells_in_frame());
  stream_.fill(job.counts, 1);

  find_features(stream_, batch, job.pixels, job.raster, job.region);
  mark_edges(stream_, batch, classic ? batch.recipe.threshold : kCoarseThreshold, job.partials, job.moments);
  fill_holes(stream_, batch);
  if (classic) {
    connect(stream_, batch);
  } else {
    stream_.fill(job.histograms, batch.frames * kContrastLevels);
    mark_contrast(stream_, batch, job.histograms);
    fill_holes(stream_, batch);
    split_basins(stream_, batch, job.peaks);
  }
  tabulate(stream_, batch, job.table, job.counts);
  if (batch.recipe.detail != Detail::kSizes) add_shapes(stream_, batch, job.table, job.counts);
  report(stream_, batch, job.table, job.counts, report_.get());
}

void Lane::start(const Frames& frames, const Recipe& recipe) {
  const Job job = prepare(frames, recipe);
  stream_.copy(frames.pixels.data(), frames.pixels.size(), job.pixels);
  if (const auto known = std::ranges::find(jobs_, job, &KnownJob::job); known != jobs_.end()) {
    jobs_.splice(jobs_.begin(), jobs_, known);
  } else {
    if (jobs_.size() == kMostJobs) jobs_.pop_back();
    jobs_.emplace_front().job = job;
  }
  jobs_.front().graph.run(stream_, [&] { enqueue(job); });
}

void Lane::finish(std::vector<Measurement>& results) {
  stream_.wait();
  const Job& job = jobs_.front().job;
  const Report& found = report_[0];
  const int reported = std::min(found.counts.rows, Report::kRows);
  std::vector<TableRow> rows(found.rows, found.rows + reported);
  rows.resize(found.counts.rows);
  fetch(stream_, job.table + reported, rows.size() - reported, rows.data() + reported);
  std::ranges::sort(rows, {}, [](const TableRow& row) { return std::tuple(row.frame, row.particle.first); });
  const bool outlines = job.batch.recipe.detail == Detail::kOutlines;
  std::vector<char> steps(outlines ? found.counts.steps : 0);
  fetch(stream_, reinterpret_cast<const char*>(job.batch.cells), steps.size(), steps.data());

  const std::size_t first = results.size();
  for (const FrameState& state : std::span(found.states, job.batch.frames))
    results.push_back({state.exposure, state.max_range, state.lambda1, state.polarity, state.mask_pixels});
  for (const TableRow& row : rows) {
    Measurement& result = results[first + row.frame];
    result.particles.push_back(row.particle);
    if (outlines) result.outlines.emplace_back(&steps[row.first_step], row.steps);
  }
}

}  // namespace millwatch::gpu::sizer
