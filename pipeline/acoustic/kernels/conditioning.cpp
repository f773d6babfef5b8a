#include "pipeline/acoustic/kernels/conditioning.hpp"

#include <algorithm>
#include <numeric>

#include "pipeline/acoustic/kernels/aic.hpp"

namespace millwatch::acoustic {

Extremes condition(const std::byte* raw, SampleType type, double offset, const HighPass& high_pass, FilterState& filter,
                   std::span<float> x) {
  static const Loops loops = best_loops();
  const Extremes extremes = loops.convert(raw, type, static_cast<int>(x.size()), high_pass.on() ? 0 : offset, x.data());
  if (!high_pass.on()) return extremes;
  FilterState state = filter;
  for (float& sample : x) sample = static_cast<float>(high_pass.step(sample - offset, state));
  // On a dead channel it would decay into subnormal numbers, which are slow.
  filter = std::abs(state.first) + std::abs(state.second) < 1e-30 ? FilterState{} : state;
  return extremes;
}

Opening measure_opening(const Traces& traces, int trace, const Conditioning& conditioning) {
  Opening opening;
  FilterState filter;
  std::vector<float> x(std::min(conditioning.offset_samples, traces.length));
  condition(traces.trace(trace), traces.type, 0, {}, filter, x);
  if (!x.empty()) opening.offset = std::accumulate(x.begin(), x.end(), 0.0) / static_cast<double>(x.size());

  x.resize(std::min(conditioning.noise_samples, traces.length));
  condition(traces.trace(trace), traces.type, opening.offset, conditioning.high_pass, filter, x);
  Moments moments;
  for (const float sample : x) moments.add(sample);
  opening.noise = moments.deviation(static_cast<int>(x.size()));
  return opening;
}

}  // namespace millwatch::acoustic
