#include "gpu/sensors/selection/fits.cuh"
#include "pipeline/sensors/faults/pca_limits.hpp"

namespace millwatch::gpu::selection {
namespace {

constexpr int kThreads = sensors::kMostSelectionTags;
/// The threads that turn one pair of columns.
constexpr int kPairThreads = 8;
constexpr int kMostSweeps = 30;
/// Of the cosine between two columns. The sweep that meets no larger one leaves about its square.
constexpr double kSettled = 1e-9;

/// Turns two columns until they are at right angles. Returns whether they were far from it.
__device__ bool rotate(double* a, double* b, int size) {
  const int lane = threadIdx.x % kPairThreads;
  const unsigned team = ((1U << kPairThreads) - 1) << (threadIdx.x % kWarp - lane);
  double difference = 0;
  double ab = 0;
  for (int i = lane; i < size; i += kPairThreads) {
    difference += b[i] * b[i] - a[i] * a[i];
    ab += a[i] * b[i];
  }
  for (int step = kPairThreads / 2; step > 0; step /= 2) {
    difference += __shfl_xor_sync(team, difference, step);
    ab += __shfl_xor_sync(team, ab, step);
  }
  // No column is shorter than 1, so this is at least the cosine.
  if (fabs(ab) < 1e-15) return false;
  const double tangent = 2 * ab / (difference + copysign(sqrt(difference * difference + 4 * ab * ab), difference));
  const double cosine = rsqrt(1 + tangent * tangent);
  for (int i = lane; i < size; i += kPairThreads) {
    const double old = a[i];
    a[i] = cosine * (old - tangent * b[i]);
    b[i] = cosine * (b[i] + tangent * old);
  }
  return fabs(ab) > kSettled;
}

/// One-sided Jacobi: the columns of a symmetric matrix end as its eigenvectors, each times its eigenvalue.
/// They meet as in a round-robin tournament, so the pairs of one round are apart.
__device__ void diagonalise(double* matrix, int size, int stride) {
  const int rounds = round_up(size, 2) - 1;
  bool moved = true;
  for (int sweep = 0; sweep < kMostSweeps && __syncthreads_or(moved); ++sweep) {
    moved = false;
    for (int round = 0; round < rounds; ++round) {
      for (int pair = threadIdx.x / kPairThreads; 2 * pair <= rounds; pair += kThreads / kPairThreads) {
        const int a = round + pair - (round + pair >= rounds ? rounds : 0);
        const int b = pair == 0 ? rounds : round - pair + (round < pair ? rounds : 0);
        if (b < size) moved |= rotate(matrix + a * stride, matrix + b * stride, size);
      }
      __syncthreads();
    }
  }
}

__global__ __launch_bounds__(kThreads) void fit_kernel(Fitting fitting, Batch batch) {
  extern __shared__ double shared_matrix[];
  __shared__ int tags[kThreads];
  __shared__ double lengths[kThreads];
  __shared__ double eigenvalues[kThreads];
  __shared__ int columns[kThreads];
  __shared__ int kept;
  __shared__ double q_limit;

  const Job job = batch.jobs[blockIdx.x];
  const int size = job.size;
  const int stride = column_stride(size);
  const int me = threadIdx.x;
  double* matrix = size <= kLargestShared ? shared_matrix : batch.matrices + job.matrix;
  list_tags(job.subset, tags);
  __syncthreads();
  // 1 is added to every eigenvalue, or that of duplicated tags would leave no vector.
  for (int i = me; i < size * size; i += kThreads) {
    const int column = i / size;
    const int row = i % size;
    matrix[column * stride + row] =
        fitting.correlation[tags[column] * fitting.tags + tags[row]] + (row == column ? 1 : 0);
  }
  diagonalise(matrix, size, stride);

  if (me < size) {
    double squares = 0;
    for (int i = 0; i < size; ++i) squares += matrix[me * stride + i] * matrix[me * stride + i];
    lengths[me] = sqrt(squares);
  }
  __syncthreads();
  if (me < size) {
    int place = 0;
    for (int i = 0; i < size; ++i) place += lengths[i] > lengths[me] || (lengths[i] == lengths[me] && i < me) ? 1 : 0;
    eigenvalues[place] = lengths[me] - 1;
    columns[place] = me;
  }
  __syncthreads();
  if (me == 0) {
    batch.components[blockIdx.x] = kept = sensors::count_components(eigenvalues, size, fitting.variance);
    q_limit = sensors::q_limit(eigenvalues + kept, size - kept);
  }
  __syncthreads();

  const int padded = round_up(size, kAxisGroup);
  if (me >= padded) return;
  const double factor =
      me >= size ? 0 : rsqrt(me < kept ? eigenvalues[me] * fitting.t2_limits[kept] : q_limit) / lengths[columns[me]];
  const double* axis = matrix + (me < size ? columns[me] : 0) * stride;
  for (int j = 0; j < size; ++j) batch.weights[job.weights + j * padded + me] = static_cast<float>(axis[j] * factor);
}

}  // namespace

void fit_subsets(const Stream& stream, const Fitting& fitting, const Batch& batch) {
  launch(stream, {dim3(batch.count), kThreads, matrix_size(batch.largest_shared) * sizeof(double)}, fit_kernel, fitting,
         batch);
}

}  // namespace millwatch::gpu::selection
