#include "pipeline/acoustic/last_waveform.hpp"

#include <cstring>

#include "millwatch/v1/views.pb.h"

namespace millwatch::acoustic {
namespace {

constexpr int kMostPoints = 1024;

template <class Sample>
double sample_at(const std::vector<std::byte>& samples, std::size_t i) {
  Sample sample;
  std::memcpy(&sample, &samples[i * sizeof sample], sizeof sample);
  return sample;
}

}  // namespace

void LastWaveform::keep(std::span<const Burst> bursts, const Format& format, const Traces& traces,
                        std::span<const Context> contexts, bool single) {
  if (recall_ == Recall::kNone) return;
  int trace = traces.count;
  for (auto burst = bursts.rbegin(); burst != bursts.rend(); ++burst) {
    trace -= static_cast<int>(burst->channels.size());
    const Heard* first = burst->first();
    if (first == nullptr || !(single || burst->result.passed())) continue;
    trace += static_cast<int>(first - burst->channels.data());
    time_ = burst->time;
    channel_ = first->channel;
    format_ = format;
    samples_.assign(traces.trace(trace), traces.trace(trace) + traces.length * bytes_of(traces.type));
    has_context_ = !contexts.empty();
    context_ = has_context_ ? contexts[trace] : Context();
    return;
  }
}

void LastWaveform::describe(const AcousticConfig& config, v1::View& view) const {
  if (samples_.empty()) return;
  const auto length = static_cast<int>(samples_.size() / bytes_of(format_.type));
  const Recipe recipe = config.recipe(format_);
  std::vector<float> envelope(length);
  // Its own, as the stream's has its memory and its plans laid out for whole batches.
  const auto examiner = cpu_examiner();
  examiner->load({samples_.data(), format_.type, 1, length});
  const Reading reading = examiner->examine(recipe, {&context_, has_context_ ? 1U : 0U}, envelope).at(0);

  v1::Waveform& out = *view.mutable_waveform();
  const int step = (length + kMostPoints - 1) / kMostPoints;
  set_time(*out.mutable_time(), time_);
  out.set_channel(channel_);
  out.set_step_seconds(step / format_.rate);
  if (reading.pick >= 0) out.set_pick_seconds(reading.pick / format_.rate);
  const double millivolts = 1000 * config.volts_per_count(format_);
  const HighPass& high_pass = recipe.conditioning.high_pass;
  FilterState filter = context_.filter;
  for (int first = 0; first < length; first += step) {
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    float top = 0;
    for (int i = first; i < std::min(first + step, length); ++i) {
      double x =
          format_.type == SampleType::kInt16 ? sample_at<std::int16_t>(samples_, i) : sample_at<float>(samples_, i);
      x -= reading.offset;
      if (high_pass.on()) x = high_pass.step(x, filter);
      low = std::min(low, x);
      high = std::max(high, x);
      top = std::max(top, envelope[i]);
    }
    out.add_low(static_cast<float>(low * millivolts));
    out.add_high(static_cast<float>(high * millivolts));
    out.add_envelope(static_cast<float>(top * millivolts));
  }
}

void describe_structure(const Layout& layout, v1::View& view) {
  if (layout.sensors.empty()) return;
  v1::Structure& out = *view.mutable_structure();
  out.set_geometry(layout.geometry == Geometry::kLine       ? "line"
                   : layout.geometry == Geometry::kCylinder ? "cylinder"
                                                            : "plane");
  out.set_left(layout.search.low.x);
  out.set_right(layout.search.high.x);
  out.set_bottom(layout.search.low.y);
  out.set_top(layout.search.high.y);
  for (const auto& [channel, sensor] : layout.sensors) {
    v1::Structure::Sensor& mark = *out.add_sensors();
    mark.set_channel(channel);
    mark.set_x(sensor.place.x);
    mark.set_y(sensor.place.y);
  }
}

}  // namespace millwatch::acoustic
