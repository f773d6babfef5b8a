#pragma once

#include "pipeline/acoustic/burst.hpp"
#include "pipeline/core/pipeline.hpp"

namespace millwatch::acoustic {

/// One trace of the newest burst that was no noise, for a view.
class LastWaveform {
 public:
  explicit LastWaveform(Recall recall) : recall_(recall) {}

  /// The traces and any contexts are those of the bursts' channels, in order. With `single`, each burst is one hit,
  /// which no filter has judged yet.
  void keep(std::span<const Burst> bursts, const Format& format, const Traces& traces,
            std::span<const Context> contexts, bool single = false);
  void describe(const AcousticConfig& config, v1::View& view) const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(time_, channel_, format_, samples_, has_context_, context_.offset, context_.filter, context_.first,
            context_.peak_at);
  }

 private:
  Recall recall_;
  TimePoint time_;
  int channel_ = 0;
  Format format_;
  std::vector<std::byte> samples_;
  bool has_context_ = false;
  Context context_;
};

void describe_structure(const Layout& layout, v1::View& view);

}  // namespace millwatch::acoustic
