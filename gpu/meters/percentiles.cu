// Each thread sorts a run of one bin's readings in its registers. A percentile lies a tenth of the way from an end, so
// merging a bin's runs from that end soon reaches it.
#include "gpu/meters/steps.cuh"

namespace millwatch::gpu {
namespace {

using namespace meters;

constexpr int kRun = 32;
/// A NaN lies before and after each run. It ends the merge, and puts each run in another bank.
constexpr int kRunStride = kRun + 1;
constexpr int kMostRuns = kLongestStride / kRun + kTemperatureBins;

__host__ __device__ constexpr int start_of(int run) { return 1 + run * kRunStride; }

/// Batcher's odd-even merges, whose comparisons are known beforehand.
template <int kSorted = 1, int kGap = kSorted>
__device__ void sort(float (&values)[kRun]) {
#pragma unroll
  for (int a = kGap % kSorted; a + kGap < kRun; ++a) {
    const int b = a + kGap;
    if ((a - kGap % kSorted) / kGap % 2 != 0 || a / (2 * kSorted) != b / (2 * kSorted)) continue;
    const float least = fminf(values[a], values[b]);
    values[b] = fmaxf(values[a], values[b]);
    values[a] = least;
  }
  if constexpr (kGap > 1) {
    sort<kSorted, kGap / 2>(values);
  } else if constexpr (2 * kSorted < kRun) {
    sort<2 * kSorted>(values);
  }
}

/// Returns the number of valid readings. The missing ones follow them, as infinities.
__device__ int sort_run(float* run) {
  float values[kRun];
  int valid = 0;
#pragma unroll
  for (int i = 0; i < kRun; ++i) {
    valid += !isnan(run[i]);
    values[i] = fminf(run[i], INFINITY);
  }
  sort(values);
#pragma unroll
  for (int i = 0; i < kRun; ++i) run[i] = values[i];
  return valid;
}

/// Takes the readings of some runs in order, from one end.
struct Merge {
  const float* readings;
  /// 1 from the least, or -1 from the greatest.
  int direction;
  int runs;
  /// For each run: the place of its next reading, and that reading times the direction.
  short* places;
  float* heads;

  __device__ void move(int run, int place) const {
    places[run] = static_cast<short>(place);
    heads[run] = direction * readings[place];
  }

  __device__ float take() const {
    float least = INFINITY;
    int from = 0;
#pragma unroll 4
    for (int run = 0; run < runs; ++run) {
      from = heads[run] <= least ? run : from;
      least = fminf(least, heads[run]);
    }
    move(from, places[from] + direction);
    return direction * least;
  }
};

/// A block for each row. `places` says where each slot goes in shared memory. `first_runs` has the first of
/// each bin, and the end.
__global__ void __launch_bounds__(kBlock)
    select_readings(HourRows rows, const short* places, const int* first_runs, Thermal* out) {
  __shared__ float readings[start_of(kMostRuns)];
  __shared__ unsigned char valid[kMostRuns];
  __shared__ short merge_places[kCurves][kMostRuns];
  __shared__ float heads[kCurves][kMostRuns];
  const int runs = first_runs[kTemperatureBins];
  for (int i = threadIdx.x; i < start_of(runs); i += kBlock) readings[i] = NAN;
  __syncthreads();

  const auto* row = reinterpret_cast<const float4*>(rows[blockIdx.x]);
#pragma unroll 8
  for (int i = threadIdx.x; i < rows.stride / 4; i += kBlock) {
    const float4 four = __ldg(&row[i]);
    const ushort4 to = __ldg(reinterpret_cast<const ushort4*>(places) + i);
    readings[to.x] = four.x;
    readings[to.y] = four.y;
    readings[to.z] = four.z;
    readings[to.w] = four.w;
  }
  __syncthreads();
  for (int run = threadIdx.x; run < runs; run += kBlock) valid[run] = sort_run(&readings[start_of(run)]);
  __syncthreads();

  const int bin = threadIdx.x / kCurves;
  const int curve = threadIdx.x % kCurves;
  if (bin >= kTemperatureBins) return;
  const bool low = curve == 0;
  const int first = first_runs[bin];
  const Merge merge{readings, low ? 1 : -1, first_runs[bin + 1] - first, &merge_places[curve][first],
                    &heads[curve][first]};
  int hours = 0;
  for (int run = 0; run < merge.runs; ++run) {
    hours += valid[first + run];
    merge.move(run, start_of(first + run) + (low ? 0 : valid[first + run] - 1));
  }
  float percentile = 0;
  if (hours >= kLeastBinHours) {
    const int tenths = (low ? 1 : 9) * (hours - 1);
    float outer = 0;
    float inner = 0;
    for (int left = low ? tenths / 10 + 2 : hours - tenths / 10; left > 0; --left) {
      outer = inner;
      inner = merge.take();
    }
    const double below = (low ? outer : inner) + 0.0;  // never -0
    const double above = low ? inner : outer;
    percentile = static_cast<float>(below == above ? below : below + tenths % 10 * (above - below) / 10);
  }
  out[blockIdx.x].percentiles[curve][bin] = percentile;
  if (low) out[blockIdx.x].hours[bin] = hours >= kLeastBinHours ? hours : 0;
}

}  // namespace

void PercentileStep::run(HourRows rows, const ThermalPlan& plan, Thermal* out) {
  std::vector<short> places(rows.stride, -1);
  std::vector<int> first_runs{0};
  for (int bin = 0; bin < kTemperatureBins; ++bin) {
    const int hours = plan.starts[bin + 1] - plan.starts[bin];
    for (int i = 0; i < hours; ++i)
      places[plan.slots[plan.starts[bin] + i]] = static_cast<short>(start_of(first_runs[bin] + i / kRun) + i % kRun);
    first_runs.push_back(first_runs[bin] + divide_up(hours, kRun));
  }
  // The slots of no bin go after the runs, which is quicker than leaving them out.
  for (int spare = start_of(first_runs.back()); short& place : places) {
    if (place < 0) place = static_cast<short>(spare++);
  }
  launch(stream_, blocks(rows.count), select_readings, rows, places_.upload(places), first_runs_.upload(first_runs),
         out);
}

}  // namespace millwatch::gpu
