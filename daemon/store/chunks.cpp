#include "daemon/store/chunks.hpp"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <random>

namespace millwatch::store {
namespace {

constexpr std::size_t kLeast = 32 << 10;
constexpr std::size_t kMost = 256 << 10;
/// A cut comes where the hash of the last 64 bytes is below this: the gear hash of Xia et al., FastCDC (2016).
constexpr std::uint64_t kCutBelow = UINT64_MAX / (32 << 10);

std::array<std::uint64_t, 256> make_gears() {
  std::array<std::uint64_t, 256> gears{};
  std::ranges::generate(gears, std::mt19937_64(1));
  return gears;
}

}  // namespace

std::vector<std::string_view> cut_into_chunks(std::string_view state) {
  static const auto gears = make_gears();
  std::vector<std::string_view> chunks;
  while (!state.empty()) {
    const std::size_t most = std::min(state.size(), kMost);
    std::size_t length = std::min(most, kLeast);
    for (std::uint64_t hash = UINT64_MAX; length < most && hash >= kCutBelow; ++length) {
      hash = (hash << 1) + gears[static_cast<unsigned char>(state[length])];
    }
    chunks.push_back(state.substr(0, length));
    state.remove_prefix(length);
  }
  return chunks;
}

std::string chunk_key(std::string_view chunk) {
  XXH128_canonical_t key;
  XXH128_canonicalFromHash(&key, XXH3_128bits(chunk.data(), chunk.size()));
  return {std::begin(key.digest), std::end(key.digest)};
}

}  // namespace millwatch::store
