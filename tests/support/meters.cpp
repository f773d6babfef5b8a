#include "tests/support/meters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "daemon/demo/campus.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::test {

using meters::kNoCosine;

std::unique_ptr<meters::Window> window_of(Kernels& kernels, const Loads& loads) {
  auto window = kernels.meter_window(static_cast<int>(loads.at(0).size()));
  for (int row = 0; row < std::ssize(loads); ++row) {
    window->grow(row + 1);
    window->write({&row, 1}, 0, loads[row]);
  }
  return window;
}

double plain_cosine(std::span<const float> a, std::span<const float> b, int least_shared) {
  double ab = 0;
  double aa = 0;
  double bb = 0;
  int shared = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (std::isnan(a[i]) || std::isnan(b[i])) continue;
    ab += static_cast<double>(a[i]) * b[i];
    aa += static_cast<double>(a[i]) * a[i];
    bb += static_cast<double>(b[i]) * b[i];
    ++shared;
  }
  return shared < least_shared || aa == 0 || bb == 0 ? kNoCosine : ab / std::sqrt(aa * bb);
}

std::vector<int> plain_histogram(std::span<const float> row) {
  std::vector<std::int64_t> watt_hours;
  for (const float kwh : row) {
    if (!std::isnan(kwh)) watt_hours.push_back(std::llrint(1000.0 * kwh));
  }
  std::vector<int> counts(10);
  if (watt_hours.empty()) return counts;
  const auto [low, high] = std::ranges::minmax(watt_hours);
  for (const std::int64_t w : watt_hours)
    ++counts[low == high ? 0 : std::min<std::int64_t>(9, 10 * (w - low) / (high - low))];
  return counts;
}

double plain_percentile(std::vector<double> readings, double q) {
  std::ranges::sort(readings);
  const double place = q * static_cast<double>(readings.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(readings[below], readings[below + 1], place - static_cast<double>(below));
}

std::string peer_fault(const meters::Peers& found, std::vector<double> cosines, int row) {
  cosines[row] = kNoCosine;
  std::vector<double> best = cosines;
  best.resize(best.size() + meters::kPeers, kNoCosine);
  std::ranges::partial_sort(best, best.begin() + meters::kPeers, std::greater());
  for (int rank = 0; rank < meters::kPeers; ++rank) {
    const meters::Peer& peer = found.peers[rank];
    // Each counts once.
    const double truth = peer.row < 0 ? kNoCosine : std::exchange(cosines.at(peer.row), -5);
    if (std::abs(peer.cosine - truth) <= 5e-5 && std::abs(truth - best[rank]) <= 1e-4) continue;
    return fmt::format("row {}, rank {}: row {} at {}, which is truly at {}, and the right one at {}", row, rank + 1,
                       peer.row, peer.cosine, truth, best[rank]);
  }
  return "";
}

StreamConfig meter_config(const std::vector<std::string>& assignments) {
  StreamConfig config("campus", find_kind("meters", ""));
  for (const std::string& assignment : assignments) config.assign(assignment);
  config.check();
  return config;
}

MeterSamples::MeterSamples(Duration interval) {
  header.mutable_sparse()->set_type(v1::FLOAT64);
  header.mutable_metering()->add_intervals_ns(interval.count());
}

MeterSamples& MeterSamples::add(const std::string& meter, Duration time, double value,
                                v1::SparseSamples::Quality quality) {
  v1::SparseSamples& sparse = *header.mutable_sparse();
  sparse.add_tag(std::ranges::find(sparse.tags(), meter) - sparse.tags().begin());
  if (std::cmp_equal(*sparse.tag().rbegin(), sparse.tags_size())) sparse.add_tags(meter);
  sparse.add_times_ns(to_ns(demo::Campus::kStart + time));
  sparse.add_quality(quality);
  values_.push_back(value);
  return *this;
}

MeterSamples& MeterSamples::add_hours(const std::string& meter, int first, int end,
                                      const std::function<double(int)>& value) {
  for (int hour = first; hour < end; ++hour) add(meter, std::chrono::hours{hour}, value(hour));
  return *this;
}

void MeterSamples::push_to(Rig& rig, std::optional<TimePoint> arrival) const {
  rig.push(Message{header, std::as_bytes(std::span(values_)), arrival});
}

void finish(Rig& rig) {
  rig.stream().pipeline().finish();
  rig.flush();
}

v1::Fleet fleet_of(Rig& rig) {
  v1::MeterRequest request;
  request.set_count(UINT32_MAX);
  request.set_analytics(true);
  request.set_hours(true);
  return rig.stream().pipeline().meters(request);
}

const v1::Meter& meter_in(const v1::Fleet& fleet, const std::string& name) {
  const auto found = std::ranges::find(fleet.meters(), name, &v1::Meter::name);
  if (found == fleet.meters().end()) throw std::logic_error("the fleet has no " + name);
  return *found;
}

std::vector<std::string> meter_alarms(const std::vector<v1::Event>& events) {
  std::vector<std::string> lines;
  for (const v1::Event& event : alarms_in(events)) {
    lines.push_back(fmt::format("{},{},{}", event.alarm().subject(),
                                lower_case(v1::Alarm::Kind_Name(event.alarm().kind())),
                                format_time(time_of(event.time())).substr(0, 16)));
  }
  return lines;
}

}  // namespace millwatch::test
