#include "pipeline/images/sizer/basins.hpp"

#include <unordered_map>
#include <utility>

#include "pipeline/images/sizer/scheme.hpp"

namespace millwatch::images::sizer {
namespace {

int peak_of(int pixel, int* parents) {
  return root_of(pixel, [&](int node) -> int& { return parents[node]; });
}

}  // namespace

void Basins::split(const RowKernels& kernels, const MaskPlane& mask, Plane<int>& parents, std::vector<Run>& runs) {
  measure_depths(kernels, mask, runs);
  parents.resize(mask.width(), mask.height(), 1);
  climb(runs, parents[0]);
  find_passes(runs, parents[0]);
  while (merge(parents[0])) {
  }

  std::vector<Run> parts;
  std::unordered_map<int, int> regions;
  for (const Run& run : runs) {
    int last_peak = -1;
    for (std::int16_t x = run.start; x < run.end; ++x) {
      const int peak = peak_of(run.y * depths_.stride() + x, parents[0]);
      if (std::exchange(last_peak, peak) != peak) {
        parts.push_back({run.y, x, x, regions.try_emplace(peak, parts.size()).first->second});
      }
      ++parts.back().end;
    }
  }
  runs.swap(parts);
}

void Basins::measure_depths(const RowKernels& kernels, const MaskPlane& mask, const std::vector<Run>& runs) {
  Plane<std::uint16_t>& distances = column_distances_;
  distances.resize(mask.width(), mask.height(), 1);
  distances.fill(kFar);
  for (int y = 0; y < mask.height(); ++y) kernels.approach(mask[y], distances[y - 1], mask.width(), distances[y]);
  for (int y = mask.height() - 1; y >= 0; --y) kernels.approach(mask[y], distances[y + 1], mask.width(), distances[y]);
  depths_.resize(mask.width(), mask.height(), 1);
  depths_.fill(0);
  for (const Run& run : runs) measure_run(run);
}

/// Meijster's lower envelope of parabolas. No column beyond the pixels that end the run can be nearer than they are.
void Basins::measure_run(const Run& run) {
  const std::uint16_t* distances = column_distances_[run.y];
  const auto depth = [&](int x, int column) {
    return (x - column) * (x - column) + distances[column] * distances[column];
  };
  envelope_.clear();
  for (int column = std::max(run.start - 1, 0); column <= std::min<int>(run.end, depths_.width() - 1); ++column) {
    while (!envelope_.empty() &&
           depth(envelope_.back().second, envelope_.back().first) > depth(envelope_.back().second, column)) {
      envelope_.pop_back();
    }
    int from = run.start;
    if (!envelope_.empty()) {
      const int rival = envelope_.back().first;
      from = 1 + (depth(0, column) - depth(0, rival)) / (2 * (column - rival));
    }
    if (from < run.end) envelope_.emplace_back(column, from);
  }
  for (int x = run.end - 1; x >= run.start; --x) {
    depths_[run.y][x] = depth(x, envelope_.back().first);
    if (x == envelope_.back().second) envelope_.pop_back();
  }
}

void Basins::climb(const std::vector<Run>& runs, int* parents) const {
  const unsigned* depths = depths_[0];
  const int stride = depths_.stride();
  for (const Run& run : runs) {
    for (int pixel = run.y * stride + run.start; pixel < run.y * stride + run.end; ++pixel) {
      unsigned long long best = 0;
      for (const int middle : {pixel - stride, pixel, pixel + stride}) {
        for (const int near : {middle - 1, middle, middle + 1}) best = std::max(best, rank_of(depths[near], near));
      }
      parents[pixel] = pixel_of(best);
    }
  }
}

void Basins::find_passes(const std::vector<Run>& runs, int* parents) {
  const unsigned* depths = depths_[0];
  const int stride = depths_.stride();
  passes_.clear();
  for (const Run& run : runs) {
    for (int pixel = run.y * stride + run.start; pixel < run.y * stride + run.end; ++pixel) {
      const int peak = parents[pixel] = peak_of(pixel, parents);
      // These came earlier, and so point straight to their peaks.
      for (const int near : {pixel - 1, pixel - stride - 1, pixel - stride, pixel - stride + 1}) {
        if (depths[near] > 0 && parents[near] != peak)
          passes_.push_back({peak, parents[near], std::min(depths[pixel], depths[near])});
      }
    }
  }
}

/// One round. False if no basin has joined another.
bool Basins::merge(int* parents) {
  const unsigned* depths = depths_[0];
  std::unordered_map<int, unsigned long long> best_passes;
  for (Pass& pass : passes_) {
    pass = {peak_of(pass.a, parents), peak_of(pass.b, parents), pass.depth};
    if (rank_of(depths[pass.a], pass.a) > rank_of(depths[pass.b], pass.b)) std::swap(pass.a, pass.b);
    // A pass that is too low to cross is never the best of those that are not.
    const unsigned long long rank = rank_of(pass.depth, pass.b);
    if (pass.a != pass.b && joins_over(rank, depths[pass.a])) best_passes[pass.a] = std::max(best_passes[pass.a], rank);
  }
  std::erase_if(passes_, [](const Pass& pass) { return pass.a == pass.b; });
  for (const auto& [peak, pass] : best_passes) parents[peak] = pixel_of(pass);
  return !best_passes.empty();
}

}  // namespace millwatch::images::sizer
