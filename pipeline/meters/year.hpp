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
  void move_to(Hour end) { move_to(end, ledger_.places()); }
  /// The same for a few of the meters that it has no rows for, since a whole fleet takes seconds. False if there are
  /// none left.
  bool lay_out_some(Hour end);

  /// Finds them anew. By place.
  std::span<const Peers> find_peers();
  /// Adds the analytics to each of the meters, whose places these are. With `same_peers`, those that were last found
  /// for the whole fleet will do.
  void analyse(std::span<const int> places, google::protobuf::RepeatedPtrField<v1::Meter>& meters, bool same_peers);

 private:
  void move_to(Hour end, int rows);
  void send(std::span<const int> places, Hour from, Hour to);
  int least_shared() const;
  Peers peers_of(int place);

  const MeterConfig& config_;
  Ledger& ledger_;
  std::unique_ptr<Window> window_;
  Hour end_ = kNever;
  int rows_ = 0;
  std::vector<float> values_;
  std::span<const Peers> peers_;
};

}  // namespace millwatch::meters
