#pragma once

#include "millwatch/v1/meters.pb.h"
#include "pipeline/meters/ledger.hpp"

namespace millwatch::meters {

/// The window of the ledger's hours on the device, and the analytics on it. It is brought up to date when it is used,
/// and is then given only the hours that are new to it and the days that have changed.
class Year {
 public:
  Year(const MeterConfig& config, Ledger& ledger, std::unique_ptr<Window> window)
      : config_(config), ledger_(ledger), window_(std::move(window)) {}

  /// It then holds the hours before this one.
  void move_to(Hour end);
  /// Its first hour since the stream began.
  Hour start() const { return std::max(end_ - kWindowHours, floor_div(ledger_.reach.first, kHour)); }

  /// By place.
  std::span<const Peers> peers();
  /// Adds the analytics to each of the meters, whose places these are.
  void analyse(std::span<const int> places, google::protobuf::RepeatedPtrField<v1::Meter>& meters);

 private:
  void send(std::span<const int> places, Hour from, Hour to);
  int least_shared() const { return static_cast<int>(end_ - start() + 1) / 2; }
  Peers peers_of(int place);

  const MeterConfig& config_;
  Ledger& ledger_;
  std::unique_ptr<Window> window_;
  Hour end_ = kNever;
  std::vector<float> values_;
  /// Those of the whole fleet, until the window changes, and the hours that they had to share.
  std::span<const Peers> peers_;
  int peers_shared_ = 0;
};

}  // namespace millwatch::meters
