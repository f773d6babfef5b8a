#pragma once

#include <cmath>

#include "pipeline/core/portable.hpp"

namespace millwatch::meters {

inline constexpr int kPeers = 10;
/// Below every cosine.
inline constexpr float kNoCosine = -2;

struct Peer {
  int row = -1;
  float cosine = kNoCosine;

  MILLWATCH_PORTABLE bool is_nearer_than(const Peer& other) const {
    return cosine > other.cosine || (cosine == other.cosine && row < other.row);
  }
};

/// The nearest first. Those that are left over have no row.
template <int kCount>
struct Nearest {
  Peer peers[kCount];

  void offer(Peer peer) {
    int place = kCount;
    for (; place > 0 && peer.is_nearer_than(peers[place - 1]); --place) {
      if (place < kCount) peers[place] = peers[place - 1];
    }
    if (place < kCount) peers[place] = peer;
  }
};

using Peers = Nearest<kPeers>;

/// Over the hours that are valid in both of two meters.
struct PairSums {
  float products = 0;
  float own_squares = 0;
  float other_squares = 0;
  int hours = 0;

  MILLWATCH_PORTABLE float cosine(int least_shared) const {
    if (hours < least_shared || own_squares <= 0 || other_squares <= 0) return kNoCosine;
    const double cosine = products / std::sqrt(static_cast<double>(own_squares) * other_squares);
    return static_cast<float>(cosine > 1 ? 1 : cosine < -1 ? -1 : cosine);
  }
};

}  // namespace millwatch::meters
