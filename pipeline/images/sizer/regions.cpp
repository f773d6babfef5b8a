#include "pipeline/images/sizer/regions.hpp"

#include <cstring>

#include "pipeline/images/sizer/shape.hpp"

namespace millwatch::images::sizer {
namespace {

struct Alone {
  static int lane() { return 0; }
  static int size() { return 1; }
  static float max(float value) { return value; }
  static void sync() {}
};

std::vector<bool> regions_at_border(const std::vector<Run>& runs, const MaskPlane& mask) {
  std::vector<bool> at_border(runs.size());
  for (const Run& run : runs) {
    if (run.y == 0 || run.y == mask.height() - 1 || run.start == 0 || run.end == mask.width())
      at_border[run.region] = true;
  }
  return at_border;
}

void add_shapes(const Plane<int>& labels, Detail detail, Measurement& out) {
  CurveScratch curve;
  std::string steps;
  std::vector<Point> hull;
  for (Particle& particle : out.particles) {
    const int label = labels[0][particle.first];
    const int rows = particle.bottom - particle.top + 1;
    steps.resize(2 * particle.area);
    hull.resize(2 * rows);
    const auto inside = [&](int x, int y) { return labels[y][x] == label; };
    const int count = trace(particle, labels.width(), inside, steps.data(), hull.data());
    particle.shape = shape_of(Alone{}, steps.data(), count, hull.data(), wrap(hull.data(), rows), curve);
    if (detail == Detail::kOutlines) out.outlines.push_back(steps.substr(0, count));
  }
}

}  // namespace

void find_runs(const MaskPlane& mask, std::uint8_t value, std::vector<Run>& runs) {
  runs.clear();
  const auto width = static_cast<std::int16_t>(mask.width());
  for (int y = 0; y < mask.height(); ++y) {
    const auto next = [&, row = mask[y]](int from, int wanted) {
      const void* found = std::memchr(row + from, wanted, width - from);
      return static_cast<std::int16_t>(found == nullptr ? width : static_cast<const std::uint8_t*>(found) - row);
    };
    for (std::int16_t start = next(0, value); start < width; start = next(runs.back().end, value)) {
      runs.push_back({static_cast<std::int16_t>(y), start, next(start, 1 - value), static_cast<int>(runs.size())});
    }
  }
}

void connect(std::vector<Run>& runs, bool across_corners) {
  const auto parent = [&](int run) -> int& { return runs[run].region; };
  const int reach = across_corners ? 1 : 0;
  int passed = 0;
  for (int i = 0; i < std::ssize(runs); ++i) {
    const Run& run = runs[i];
    while (runs[passed].y < run.y - 1 || (runs[passed].y < run.y && runs[passed].end + reach <= run.start)) ++passed;
    for (int above = passed; runs[above].y < run.y && runs[above].start < run.end + reach; ++above) {
      const int a = root_of(above, parent);
      const int b = root_of(i, parent);
      parent(std::max(a, b)) = std::min(a, b);
    }
  }
  for (Run& run : runs) run.region = parent(run.region);
}

void fill_holes(MaskPlane& mask, std::vector<Run>& scratch) {
  find_runs(mask, 0, scratch);
  connect(scratch, false);
  const std::vector<bool> outside = regions_at_border(scratch, mask);
  for (const Run& run : scratch) {
    if (!outside[run.region]) std::fill(mask[run.y] + run.start, mask[run.y] + run.end, 1);
  }
}

void tabulate(const std::vector<Run>& runs, const MaskPlane& mask, const Recipe& recipe, Plane<int>& labels,
              Measurement& out) {
  const std::vector<bool> at_border = regions_at_border(runs, mask);
  std::vector<int> areas(runs.size());
  for (const Run& run : runs) {
    areas[run.region] += run.end - run.start;
    out.mask_pixels += run.end - run.start;
  }
  const bool shapes = recipe.detail != Detail::kSizes;
  if (shapes) {
    labels.resize(mask.width(), mask.height());
    labels.fill(-1);
  }
  std::vector<int> numbers(runs.size());
  for (int i = 0; i < std::ssize(runs); ++i) {
    const auto [y, start, end, region] = runs[i];
    if (at_border[region] || areas[region] < recipe.min_area) continue;
    if (region == i) {
      numbers[region] = static_cast<int>(out.particles.size());
      out.particles.push_back({.first = y * mask.width() + start, .area = areas[region], .left = start, .top = y});
    }
    Particle& particle = out.particles[numbers[region]];
    particle.left = std::min<int>(particle.left, start);
    particle.right = std::max(particle.right, end - 1);
    particle.bottom = y;
    particle.sum_x += (end - start) * (start + end - 1) / 2;
    particle.sum_y += (end - start) * y;
    if (shapes) std::fill(labels[y] + start, labels[y] + end, region);
  }
  if (shapes) add_shapes(labels, recipe.detail, out);
}

}  // namespace millwatch::images::sizer
