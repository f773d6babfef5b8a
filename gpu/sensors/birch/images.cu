#include "gpu/sensors/birch/images.cuh"

namespace millwatch::gpu::birch {
namespace {

constexpr int kCentreSamples = 15;
constexpr int kMostReachThreads = 1 << 18;
constexpr float kPaddingNorm = 1e30F;

/// The centre need only lie among the rows, whatever their spikes: the median of a few will do.
__global__ void choose_centre(Points rows, float* centre, float* reach) {
  const int tag = thread_index();
  if (tag == 0) *reach = 0;
  if (tag >= rows.tags) return;
  float samples[kCentreSamples];
#pragma unroll
  for (int i = 0; i < kCentreSamples; ++i) samples[i] = rows.point(evenly_spaced(i, kCentreSamples, rows.size))[tag];
  float median = -INFINITY;
#pragma unroll
  for (const float sample : samples) {
    int below = 0;
#pragma unroll
    for (const float other : samples) below += other < sample;
    if (below <= kCentreSamples / 2) median = fmaxf(median, sample);
  }
  centre[tag] = median;
}

__device__ float farthest(const Points& points, float centre, int stride) {
  float distance = 0;
#pragma unroll 8
  for (int i = thread_index(); i < points.size * points.tags; i += stride) {
    distance = fmaxf(distance, fabsf(points.values[i] - centre));
  }
  return distance;
}

/// `stride` is whole rows, so that each thread keeps to one tag.
__global__ void measure_reach(Points rows, Points nodes, const float* centre, int stride, float* reach) {
  const float middle = centre[thread_index() % rows.tags];
  const float own = fmaxf(farthest(rows, middle, stride), farthest(nodes, middle, stride));
  const float largest = warp_reduce(own, [](float a, float b) { return fmaxf(a, b); });
  if (threadIdx.x % kWarp == 0) atomicMax(reinterpret_cast<int*>(reach), __float_as_int(largest));
}

/// The power of two that takes the farthest value to just under 2^15. Nothing overflows fp16, and values nine orders
/// of magnitude smaller keep nearly all of its precision.
__device__ float scale_for(float reach) {
  int exponent = 0;
  frexpf(reach, &exponent);
  return ldexpf(1, min(15 - exponent, 127));
}

__global__ void make_images(Team team, Points first, Points second, const float* centre, const float* reach,
                            Images images) {
  const int image = team.item();
  const int second_start = round_up(first.size, kImageTile);
  const Points points = image < second_start ? first : second;
  const int position = image < second_start ? image : image - second_start;
  const bool padding = position >= points.size;
  const float* point = padding ? nullptr : points.point(position);
  const int tags = padding ? 0 : points.tags;
  const float scale = scale_for(*reach);
  const auto framed = [&](int tag) { return tag < tags ? (__ldg(point + tag) - __ldg(centre + tag)) * scale : 0; };

  // The norm is that of the rounded values, or it would not cancel against their dot products.
  auto* pairs = reinterpret_cast<__half2*>(images.values + image * images.width);
  float norm = 0;
#pragma unroll 4
  for (int pair = team.lane(); pair < images.width / 2; pair += team.size()) {
    const __half2 rounded = __floats2half2_rn(framed(2 * pair), framed(2 * pair + 1));
    pairs[pair] = rounded;
    const float2 kept = __half22float2(rounded);
    norm += kept.x * kept.x + kept.y * kept.y;
  }
  norm = team.sum(norm);
  if (team.lane() != 0) return;
  images.terms[image] = padding ? Terms{kPaddingNorm, 1} : Terms{norm, 1 / points.count(position)};
  images.choices[image] = kNoChoice;
}

}  // namespace

Projector::Projector(const Stream& stream, const Capacity& capacity)
    : stream_(stream),
      centre_(stream, capacity.tags),
      reach_(stream, 1),
      terms_(stream, round_up(capacity.nodes, kImageTile) + round_up(capacity.batch_rows, kImageTile)),
      choices_(stream, terms_.size()),
      values_(stream, terms_.size() * image_width(capacity.tags)) {}

void Projector::frame(const Points& rows, const Points& nodes) {
  launch(stream_, threads(rows.tags), choose_centre, rows, centre_.data(), reach_.data());
  const int stride = std::min(std::max(rows.size, nodes.size), kMostReachThreads / rows.tags) * rows.tags;
  launch(stream_, threads(stride), measure_reach, rows, nodes, centre_.data(), stride, reach_.data());
}

Images Projector::project(const Points& first, const Points& second) {
  const Images images{values_.data(), terms_.data(), choices_.data(), image_width(first.tags),
                      round_up(first.size, kImageTile) + round_up(second.size, kImageTile)};
  const Team team = Team::for_values(images.width);
  launch(stream_, team.grid(images.size), make_images, team, first, second, centre_.data(), reach_.data(), images);
  return images;
}

}  // namespace millwatch::gpu::birch
