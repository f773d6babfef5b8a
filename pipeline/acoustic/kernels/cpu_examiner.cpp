#include <algorithm>

#include "pipeline/acoustic/kernels/aic.hpp"
#include "pipeline/acoustic/kernels/conditioning.hpp"
#include "pipeline/acoustic/kernels/transform.hpp"

namespace millwatch::acoustic {
namespace {

/// Finds the lowest criterion without its two logarithms at every sample: from the scatter at the two ends of a run of
/// picks follows a bound that rules most runs out.
class AicPicker {
 public:
  /// The samples end with the peak.
  int pick(std::span<const float> x) {
    const int length = static_cast<int>(x.size());
    if (length < 2 * kAicMargin) return -1;
    before_.resize(length + 1);
    Moments moments;
    for (int i = 0; i < length; ++i) {
      moments.add(x[i]);
      before_[i + 1] = moments;
    }
    const Aic aic(moments, length, x.back());
    best_ = {aic.at(kAicMargin, before_[kAicMargin]), kAicMargin};
    search(aic, kAicMargin, length - kAicMargin);
    return best_.second;
  }

 private:
  /// Scatter only grows with more samples.
  double bound(const Aic& aic, int first, int last) const {
    const double early = aic.log_variance(before_[first].scatter(first), last);
    const double late = aic.log_variance((aic.all - before_[last]).scatter(aic.length - last), aic.length - first);
    const int k = early > late ? first : last;
    return k * early + (aic.length - k - 1) * late;
  }

  void search(const Aic& aic, int first, int last) {
    constexpr int kShortestRun = 8;
    constexpr double kRounding = 1e-3;
    if (last - first < kShortestRun) {
      for (int k = first; k <= last; ++k) best_ = std::min(best_, {aic.at(k, before_[k]), k});
    } else if (bound(aic, first, last) <= best_.first + kRounding) {
      const int middle = (first + last) / 2;
      search(aic, middle + 1, last);  // the burst is mostly there
      search(aic, first, middle);
    }
  }

  std::vector<Moments> before_;
  std::pair<double, int> best_;
};

class CpuExaminer final : public Examiner {
 public:
  void load(const Traces& traces) override {
    if (transform_ == nullptr || traces.length != traces_.length) transform_ = make_transform(traces.length);
    traces_ = traces;
    x_.resize(1 + static_cast<std::size_t>(transform_->lanes()) * traces.length);
    spectra_.resize(std::max(spectra_.size(), traces.count * bins()));
  }

  std::vector<Reading> examine(const Recipe& recipe, std::span<const Context> contexts,
                               std::span<float> envelopes) override {
    std::vector<Reading> readings(traces_.count);
    const std::size_t length = traces_.length;
    const std::span<float> x = std::span(x_).subspan(1);  // the sums look one sample back
    for (int first = 0; first < traces_.count; first += transform_->lanes()) {
      const int count = std::min(transform_->lanes(), traces_.count - first);
      for (int i = first; i < first + count; ++i) {
        readings[i] =
            read(i, recipe, contexts.empty() ? nullptr : &contexts[i], x.subspan((i - first) * length, length));
      }
      transform_->run(x.data(), recipe, std::span(readings).subspan(first, count), &spectra_[first * bins()],
                      envelopes.empty() ? nullptr : &envelopes[first * length]);
    }
    return readings;
  }

  std::span<const float> spectra(std::span<const int> traces) override {
    chosen_.clear();
    for (const int trace : traces) {
      const auto spectrum = std::span(spectra_).subspan(trace * bins(), bins());
      chosen_.insert(chosen_.end(), spectrum.begin(), spectrum.end());
    }
    return chosen_;
  }

 private:
  std::size_t bins() const { return bins_of(traces_.length); }

  Reading read(int trace, const Recipe& recipe, const Context* context, std::span<float> x) {
    const Conditioning& conditioning = recipe.conditioning;
    const Opening opening =
        context != nullptr ? Opening{context->offset} : measure_opening(traces_, trace, conditioning);
    FilterState filter = context != nullptr ? context->filter : FilterState{};
    const Extremes raw =
        condition(traces_.trace(trace), traces_.type, opening.offset, conditioning.high_pass, filter, x);
    Reading reading{opening.offset, static_cast<float>(opening.noise),
                    conditioning.threshold_for(opening.noise, traces_.type), raw.lowest, raw.highest};
    reading.peak = conditioning.high_pass.on()
                       ? loops_.sums(x.data(), traces_.length, 0).peak
                       : static_cast<float>(std::max(raw.highest - opening.offset, opening.offset - raw.lowest));
    reading.first_over =
        context != nullptr ? context->first : loops_.first_over(x.data(), traces_.length, reading.threshold);
    reading.pick = reading.first_over;
    if (recipe.picker == Picker::kThreshold || reading.first_over < 0) return reading;
    const int peak_at = context != nullptr && context->peak_at >= 0
                            ? context->peak_at
                            : loops_.first_over(x.data(), traces_.length, std::nextafter(reading.peak, 0.0F));
    reading.pick = picker_.pick(x.first(peak_at + 1));
    return reading;
  }

  Loops loops_ = best_loops();
  Traces traces_;
  std::unique_ptr<Transform> transform_;
  AicPicker picker_;
  std::vector<float> x_;
  std::vector<float> spectra_;
  std::vector<float> chosen_;
};

}  // namespace

std::unique_ptr<Examiner> cpu_examiner() { return std::make_unique<CpuExaminer>(); }

}  // namespace millwatch::acoustic
