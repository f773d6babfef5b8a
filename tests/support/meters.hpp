#pragma once

#include "pipeline/meters/kernels/window.hpp"
#include "tests/support/rig.hpp"

namespace millwatch::test {

/// A row of hours for each meter.
using Loads = std::vector<std::vector<float>>;

std::unique_ptr<meters::Window> window_of(Kernels& kernels, const Loads& loads);

/// The definitions, written plainly and in doubles.
double plain_cosine(std::span<const float> a, std::span<const float> b, int least_shared);
std::vector<int> plain_histogram(std::span<const float> row);
double plain_percentile(std::vector<double> readings, double q);
/// What is wrong with the peers found for a row, given its true cosine with each, or "".
std::string peer_fault(const meters::Peers& found, std::vector<double> cosines, int row);

/// A stream of meters called "campus", from "KEY=VALUE" texts.
StreamConfig meter_config(const std::vector<std::string>& assignments = {});

/// A sparse message, of readings that count their time from Monday 6 January 2025.
class MeterSamples {
 public:
  explicit MeterSamples(Duration interval = std::chrono::hours{1});

  MeterSamples& add(const std::string& meter, Duration time, double value,
                    v1::SparseSamples::Quality quality = v1::SparseSamples::GOOD);
  /// Of the hours from `first` up to `end`.
  MeterSamples& add_hours(const std::string& meter, int first, int end, const std::function<double(int)>& value);
  void push_to(Rig& rig, std::optional<TimePoint> arrival = std::nullopt) const;

  v1::Header header;

 private:
  std::vector<double> values_;
};

/// Tells the stream that no more will come.
void finish(Rig& rig);
/// Up to 1000 meters, with all that is known of them.
v1::Fleet fleet_of(Rig& rig);
const v1::Meter& meter_in(const v1::Fleet& fleet, const std::string& name);
/// "b14,night_high,2018-01-26 23:00" for each alarm that was raised.
std::vector<std::string> meter_alarms(const std::vector<v1::Event>& events);

}  // namespace millwatch::test
