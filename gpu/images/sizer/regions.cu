// Union-find on runs of bits, with a thread for each word of the mask.
#include "gpu/images/sizer/steps.cuh"

namespace millwatch::gpu::sizer {
namespace {

/// With `kGaps`, its set bits are the pixels that are not in the mask.
template <bool kGaps>
struct Word {
  static Grid grid(const Batch& batch) { return {dim3(divide_up(batch.words() * batch.height, kBlock), batch.frames)}; }

  __device__ explicit Word(const Batch& batch)
      : Word(batch, thread_index() % batch.words(), thread_index() / batch.words()) {}
  /// It is empty outside the frame.
  __device__ Word(const Batch& batch, int number, int y)
      : number(number), y(y), first(batch.pixel(blockIdx.y, number * kWarp, y)) {
    if (!batch.contains(number * kWarp, y)) return;
    bits = batch.mask_row(blockIdx.y, y)[number];
    if (kGaps) bits = ~bits & ~0U >> max(0, (number + 1) * kWarp - batch.width);
  }

  __device__ int node(int bit) const { return first + run_start(bits, bit); }
  __device__ bool has(int bit) const { return (bits >> bit & 1) != 0; }

  int number;
  int y;
  int first;
  unsigned bits = 0;
};

template <class Work>
__device__ void for_each_bit(unsigned bits, Work work) {
  for (; bits != 0; bits &= bits - 1) work(__ffs(bits) - 1);
}

__device__ unsigned starts_of(unsigned bits) { return bits & ~(bits << 1); }

/// The later root goes under the earlier, so there is no cycle.
__device__ void unite(int* parents, int a, int b) {
  for (;;) {
    if (a != kOutside) a = root_of(parents, a);
    if (b != kOutside) b = root_of(parents, b);
    if (a == b || atomicCAS(&parents[max(a, b)], max(a, b), min(a, b)) == max(a, b)) return;
  }
}

template <bool kGaps>
__global__ void link_along_rows(Batch batch) {
  const Word<kGaps> word(batch);
  const Word<kGaps> before(batch, word.number - 1, word.y);
  for_each_bit(starts_of(word.bits), [&](int bit) {
    const bool at_border = word.y == 0 || word.y == batch.height - 1 || word.number + bit == 0;
    batch.parents()[word.first + bit] = kGaps && at_border           ? kOutside
                                        : bit == 0 && before.has(31) ? before.node(31)
                                                                     : word.first + bit;
  });
}

/// Gaps connect only side by side, and the mask across corners too.
template <bool kGaps>
__global__ void link_across_rows(Batch batch) {
  const Word<kGaps> word(batch);
  if (word.bits == 0) return;
  const Word<kGaps> before(batch, word.number - 1, word.y);
  const Word<kGaps> above(batch, word.number, word.y - 1);
  const Word<kGaps> above_before(batch, word.number - 1, word.y - 1);
  const auto link = [&](int bit, int other) { unite(batch.parents(), word.node(bit), other); };

  if (const int last = batch.width - 1; kGaps && word.number == last / kWarp && word.has(last % kWarp))
    link(last % kWarp, kOutside);
  const unsigned linked_before = (before.bits & above_before.bits) >> 31;
  for_each_bit(starts_of(word.bits & above.bits) & ~linked_before, [&](int bit) { link(bit, above.node(bit)); });
  if (kGaps) return;

  const Word<kGaps> above_after(batch, word.number + 1, word.y - 1);
  const unsigned open = word.bits & ~above.bits;
  for_each_bit(open & (above.bits << 1 | above_before.bits >> 31),
               [&](int bit) { link(bit, bit == 0 ? above_before.node(31) : above.node(bit - 1)); });
  for_each_bit(open & (above.bits >> 1 | above_after.bits << 31),
               [&](int bit) { link(bit, bit == 31 ? above_after.node(0) : above.node(bit + 1)); });
}

__global__ void fill_enclosed(Batch batch) {
  const Word<true> gaps(batch);
  unsigned enclosed = 0;
  for_each_bit(starts_of(gaps.bits), [&](int bit) {
    // The carry clears this run alone.
    if (root_of(batch.parents(), gaps.first + bit) != kOutside) enclosed |= gaps.bits & ~(gaps.bits + (1U << bit));
  });
  if (enclosed != 0) batch.mask_row(blockIdx.y, gaps.y)[gaps.number] |= enclosed;
}

template <bool kGaps>
void link(const Stream& stream, const Batch& batch) {
  launch(stream, Word<kGaps>::grid(batch), link_along_rows<kGaps>, batch);
  launch(stream, Word<kGaps>::grid(batch), link_across_rows<kGaps>, batch);
}

}  // namespace

void fill_holes(const Stream& stream, const Batch& batch) {
  link<true>(stream, batch);
  launch(stream, Word<true>::grid(batch), fill_enclosed, batch);
}

void connect(const Stream& stream, const Batch& batch) { link<false>(stream, batch); }

}  // namespace millwatch::gpu::sizer
