// cuFFT takes tens of milliseconds to plan a new length, which each of an instrument's hits may have, and it transforms
// traces of odd lengths in pairs, so that one's rounding gets into the other. So it is only given lengths with small
// factors. Others become a convolution with a chirp (Bluestein's way), whose size is a power of two.
#include <cuComplex.h>
#include <cufft.h>

#include "gpu/acoustic/fourier.hpp"
#include "gpu/core/launch.cuh"

namespace millwatch::gpu {
namespace {

constexpr std::size_t kMostPlans = 32;
/// Of the convolutions that are done at once.
constexpr int kPoints = 1 << 20;

void check_fft(cufftResult status, const char* action) {
  if (status != CUFFT_SUCCESS)
    throw DeviceError(std::string("cuFFT cannot ") + action + ": error " + std::to_string(status));
}

bool is_plain(int length) {
  if (length % 4 != 0) return false;
  for (const int factor : {2, 3, 5}) {
    while (length % factor == 0) length /= factor;
  }
  return length == 1;
}

int batch_for(int padded) { return std::max(kPoints / padded, 1); }

/// `chirp` is exp(-pi i n^2 / length), and `wrapped` its conjugate from -length to length, scaled for the way back.
__global__ void make_chirp(int length, int padded, float2* chirp, float2* wrapped) {
  const int i = thread_index();
  if (i >= padded) return;
  const std::int64_t n = min(i, padded - i);
  double sine = 0;
  double cosine = 0;
  if (n < length) sincospi(static_cast<double>(n * n % (2 * length)) / length, &sine, &cosine);
  if (i < length) chirp[i] = make_float2(cosine, -sine);
  wrapped[i] = make_float2(cosine / padded, sine / padded);
}

struct Samples {
  float* values;
  int length;

  __device__ float2 read(std::size_t trace, int i) const { return {values[trace * length + i], 0}; }
  __device__ void write(std::size_t trace, int i, float2 value) const { values[trace * length + i] = value.x; }
};

struct Bins {
  float2* values;
  int length;

  /// So that the real part of a forward transform is the inverse one. Most bins stand for their mirror images too.
  __device__ float2 read(std::size_t trace, int k) const {
    if (2 * k > length) return {};
    const float2 bin = values[trace * (length / 2 + 1) + k];
    return k == 0 || 2 * k == length ? float2{bin.x, 0} : float2{2 * bin.x, -2 * bin.y};
  }
  __device__ void write(std::size_t trace, int k, float2 value) const {
    if (2 * k <= length) values[trace * (length / 2 + 1) + k] = value;
  }
};

/// Of the traces from `first` on, with a thread for each point.
struct Convolution {
  float2* work;
  const float2* chirp;
  int padded;
  int first;
  int points;
};

template <class From>
__global__ void load_chirped(Convolution c, From from) {
  if (thread_index() >= c.points) return;
  const int i = thread_index() % c.padded;
  c.work[thread_index()] =
      i < from.length ? cuCmulf(from.read(c.first + thread_index() / c.padded, i), c.chirp[i]) : float2{};
}

__global__ void multiply(Convolution c, const float2* chirp_bins) {
  if (thread_index() < c.points)
    c.work[thread_index()] = cuCmulf(c.work[thread_index()], chirp_bins[thread_index() % c.padded]);
}

template <class To>
__global__ void store_chirped(Convolution c, To to) {
  const int i = thread_index() % c.padded;
  if (thread_index() < c.points && i < to.length)
    to.write(c.first + thread_index() / c.padded, i, cuCmulf(c.work[thread_index()], c.chirp[i]));
}

struct Handle {
  Handle() { check_fft(cufftCreate(&value), "start"); }
  ~Handle() { cufftDestroy(value); }
  Handle(const Handle&) = delete;

  cufftHandle value = 0;
};

}  // namespace

class Fourier::Plan {
 public:
  Plan(const Stream& stream, int type, int length, int batch) : key(type, length, batch) {
    std::size_t bytes = 0;
    // Its own allocations would stall other streams.
    check_fft(cufftSetAutoAllocation(get(), 0), "plan");
    check_fft(cufftMakePlan1d(get(), length, static_cast<cufftType>(type), batch, &bytes), "plan");
    // It is still setting its tables up on the default stream, which ours do not wait for. On a shared card, the first
    // transform would come too early, and fault.
    check(cudaStreamSynchronize(cudaStreamLegacy), "plan a transform");
    check_fft(cufftSetStream(get(), stream.get()), "plan");
    if (bytes > 0) check_fft(cufftSetWorkArea(get(), work_.emplace(stream, bytes).data()), "plan");
  }

  cufftHandle get() const { return handle_.value; }
  void in_place(float2* points, int direction) const {
    check_fft(cufftExecC2C(get(), points, points, direction), "transform");
  }

  const std::tuple<int, int, int> key;

 private:
  Handle handle_;
  std::optional<DeviceBuffer<std::byte>> work_;
};

Fourier::Fourier(const Stream& stream) : stream_(stream) {}
Fourier::~Fourier() = default;

const Fourier::Plan& Fourier::plan(int type, int length, int batch) {
  const auto known = std::ranges::find(plans_, std::tuple(type, length, batch), &Plan::key);
  if (known != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, known);
  } else {
    if (plans_.size() == kMostPlans) plans_.pop_back();
    plans_.emplace_front(stream_, type, length, batch);
  }
  return plans_.front();
}

void Fourier::prepare(int length, int most) {
  most_ = most;
  if (std::exchange(length_, length) == length) return;
  padded_ = is_plain(length) ? 0 : static_cast<int>(std::bit_ceil(2U * length - 1));
  if (padded_ == 0) return;
  float2* work = work_.take(padded_ * batch_for(padded_));
  launch(stream_, threads(padded_), make_chirp, length, padded_, chirp_.take(length), work);
  plan(CUFFT_C2C, padded_, batch_for(padded_)).in_place(work, CUFFT_FORWARD);
  stream_.copy(work, padded_, chirp_bins_.take(padded_));
}

template <class From, class To>
void Fourier::convolve(From from, To to, int traces) {
  const int batch = batch_for(padded_);
  const Plan& transform = plan(CUFFT_C2C, padded_, batch);
  Convolution c{work_.take(padded_ * batch), chirp_.take(length_), padded_};
  for (; c.first < traces; c.first += batch) {
    c.points = std::min(batch, traces - c.first) * padded_;
    launch(stream_, threads(c.points), load_chirped<From>, c, from);
    transform.in_place(c.work, CUFFT_FORWARD);
    launch(stream_, threads(c.points), multiply, c, chirp_bins_.take(padded_));
    transform.in_place(c.work, CUFFT_INVERSE);
    launch(stream_, threads(c.points), store_chirped<To>, c, to);
  }
}

void Fourier::forward(float* samples, float2* bins, int traces) {
  if (padded_ > 0) return convolve(Samples{samples, length_}, Bins{bins, length_}, traces);
  check_fft(cufftExecR2C(plan(CUFFT_R2C, length_, most_).get(), samples, bins), "transform");
}

void Fourier::inverse(float2* bins, float* samples, int traces) {
  if (padded_ > 0) return convolve(Bins{bins, length_}, Samples{samples, length_}, traces);
  check_fft(cufftExecC2R(plan(CUFFT_C2R, length_, most_).get(), bins, samples), "transform");
}

}  // namespace millwatch::gpu
