#include "gpu/core/inbox.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace millwatch::gpu {
namespace {

constexpr std::size_t kLargestStage = 1 << 20;
/// Below this, copying on the host is quicker than waiting for the device to have read the source.
constexpr std::size_t kSmallestReadInPlace = 128 << 10;

bool is_pinned(const void* memory) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, memory), "inspect host memory");
  return attributes.type == cudaMemoryTypeHost;
}

}  // namespace

Inbox::Inbox(const Stream& consumer, std::size_t capacity)
    : consumer_(consumer),
      batches_{{{consumer, capacity}, {consumer, capacity}}},
      stage_size_(std::min(capacity, kLargestStage)),
      stages_(pinned_buffer<std::byte>(2 * stage_size_)) {
  handover_.order(consumer_, copies_);  // the batches are allocated in the consumer's order
}

void Inbox::append(std::span<const std::byte> source) {
  if (source.size() < kSmallestReadInPlace || !is_pinned(source.data())) {
    stage(source);
    return;
  }
  send_staged();
  send(source.data(), source.size());
  reading_source_ = true;
}

void Inbox::release_sources() {
  if (std::exchange(reading_source_, false)) copies_.wait();
}

const std::byte* Inbox::seal() {
  send_staged();
  handover_.order(consumer_, copies_);  // the other buffer is overwritten only after its last reader
  handover_.order(copies_, consumer_);
  const std::byte* batch = open_batch();
  open_ = 1 - open_;
  sent_ = 0;
  return batch;
}

void Inbox::peek(std::span<std::byte> out) {
  send_staged();
  copies_.copy(open_batch(), sent_, out.data());
  copies_.wait();
}

void Inbox::discard() { sent_ = staged_ = 0; }

void Inbox::stage(std::span<const std::byte> source) {
  while (!source.empty()) {
    if (staged_ == 0) stage_sent_[stage_].wait();
    const auto part = source.first(std::min(source.size(), stage_size_ - staged_));
    std::memcpy(open_stage() + staged_, part.data(), part.size());
    staged_ += part.size();
    source = source.subspan(part.size());
    if (staged_ == stage_size_) send_staged();
  }
}

void Inbox::send(const std::byte* source, std::size_t bytes) {
  copies_.copy(source, bytes, open_batch() + sent_);
  sent_ += bytes;
}

void Inbox::send_staged() {
  if (staged_ == 0) return;
  send(open_stage(), std::exchange(staged_, 0));
  stage_sent_[stage_].record(copies_);
  stage_ = 1 - stage_;
}

}  // namespace millwatch::gpu
