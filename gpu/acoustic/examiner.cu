#include <deque>

#include "gpu/acoustic/fourier.hpp"
#include "gpu/acoustic/kernels.hpp"
#include "gpu/acoustic/signal.cuh"
#include "gpu/acoustic/trace_steps.cuh"

namespace millwatch::gpu {
namespace {

using namespace acoustic;

/// Traces go through the steps in chunks of about so many samples: enough to fill the card, and few enough to be worked
/// on while the next travel.
constexpr int kChunkSamples = 1 << 22;
/// Longer traces are mostly single hits, and go one by one.
constexpr int kLongestInChunks = 1 << 16;

/// A block for each.
__global__ void gather_spectra(const float* spectra, const int* traces, int bins, float* chosen) {
  const float* from = spectra + static_cast<std::size_t>(traces[blockIdx.x]) * bins;
  for (int k = threadIdx.x; k < bins; k += kBlock) chosen[static_cast<std::size_t>(blockIdx.x) * bins + k] = from[k];
}

class GpuExaminer final : public Examiner {
 public:
  explicit GpuExaminer(const Stream& stream) : stream_(stream) {}

  void load(const Traces& traces) override {
    copies_.wait();
    const std::size_t bytes = traces.length * bytes_of(traces.type);
    std::byte* raw = raw_.take(traces.count * bytes);
    loaded_ = {raw, traces.type, traces.count, traces.length};
    allocated_.order(stream_, copies_);
    for (int first = 0, chunk = 0; first < traces.count; first += chunk_traces(), ++chunk) {
      upload(copies_, traces.part(first, std::min(chunk_traces(), traces.count - first)), raw + first * bytes);
      if (chunk == std::ssize(arrived_)) arrived_.emplace_back();
      arrived_[chunk].record(copies_);
    }
  }

  std::vector<Reading> examine(const Recipe& recipe, std::span<const Context> contexts,
                               std::span<float> envelopes) override {
    const std::size_t length = loaded_.length;
    const std::size_t bins = bins_of(loaded_.length);
    const bool low_pass = recipe.last_bin(loaded_.length) < loaded_.length / 2;
    const bool in_blocks = !low_pass && fits_a_block(loaded_.length);
    const Context* known = contexts.empty() ? nullptr : contexts_.upload(contexts);
    Reading* readings = readings_.take(loaded_.count);
    all_spectra_ = spectra_.take(loaded_.count * bins);
    // A chunk leaves part of the card idle at its end, which is of no use once nothing is travelling.
    const bool at_once = in_blocks && envelopes.empty() && all_arrived();
    const int step = at_once ? loaded_.count : chunk_traces();
    TraceBatch batch{.type = loaded_.type,
                     .length = loaded_.length,
                     .recipe = recipe,
                     .real = in_blocks && envelopes.empty() ? nullptr : real_.take(step * length)};

    for (int first = 0, chunk = 0; first < loaded_.count; first += step, ++chunk) {
      batch.raw = loaded_.trace(first);
      batch.count = std::min(step, loaded_.count - first);
      batch.contexts = known == nullptr ? nullptr : known + first;
      batch.readings = readings + first;
      batch.spectra = all_spectra_ + first * bins;
      arrived_[chunk].hold_back(stream_);
      in_blocks ? examine_in_blocks(stream_, batch) : examine_in_steps(batch, low_pass, !envelopes.empty());
      if (!envelopes.empty()) stream_.copy(batch.real, batch.count * length, &envelopes[first * length]);
    }
    const auto found = found_.take(loaded_.count);
    stream_.copy(readings, found.size(), found.data());
    stream_.wait();
    return {found.begin(), found.end()};
  }

  std::span<const float> spectra(std::span<const int> traces) override {
    const int bins = bins_of(loaded_.length);
    const auto chosen = chosen_.take(traces.size() * bins);
    launch(stream_, blocks(static_cast<int>(traces.size())), gather_spectra, all_spectra_, choice_.upload(traces), bins,
           chosen.data());
    stream_.wait();
    return chosen;
  }

 private:
  int chunk_traces() const { return loaded_.length <= kLongestInChunks ? kChunkSamples / loaded_.length : 1; }

  bool all_arrived() const {
    const bool idle = cudaStreamQuery(copies_.get()) == cudaSuccess;
    cudaGetLastError();  // being busy is no error
    return idle;
  }

  void examine_in_steps(TraceBatch batch, bool low_pass, bool keep_envelopes) {
    const std::size_t traces = chunk_traces();
    batch.imaginary = imaginary_.take(traces * batch.length);
    batch.real_bins = low_pass ? real_bins_.take(traces * bins_of(batch.length)) : nullptr;
    batch.imaginary_bins = imaginary_bins_.take(traces * bins_of(batch.length));
    fourier_.prepare(batch.length, chunk_traces());

    condition_and_pick(stream_, batch);
    fourier_.forward(batch.real, batch.imaginary_bins, batch.count);
    weigh_bins(stream_, batch);
    if (low_pass) fourier_.inverse(batch.real_bins, batch.real, batch.count);
    fourier_.inverse(batch.imaginary_bins, batch.imaginary, batch.count);
    summarise_envelopes(stream_, batch, keep_envelopes);
  }

  const Stream& stream_;
  Traces loaded_;
  Scratch<std::byte> raw_{stream_};
  Scratch<Context> contexts_{stream_};
  Scratch<float> real_{stream_};
  Scratch<float> imaginary_{stream_};
  Scratch<float2> real_bins_{stream_};
  Scratch<float2> imaginary_bins_{stream_};
  Scratch<Reading> readings_{stream_};
  Scratch<float> spectra_{stream_};
  float* all_spectra_ = nullptr;
  Scratch<int> choice_{stream_};
  PinnedScratch<Reading> found_;
  PinnedScratch<float> chosen_;
  Fourier fourier_{stream_};
  Event allocated_;
  /// One for each chunk.
  std::deque<Event> arrived_;
  Stream copies_;  // last, so that it drains before the buffers go
};

}  // namespace

std::unique_ptr<Examiner> gpu_examiner(const Stream& stream) { return std::make_unique<GpuExaminer>(stream); }

}  // namespace millwatch::gpu
