#pragma once

#include <cmath>
#include <unordered_map>
#include <vector>

#include "millwatch/v1/ingest.pb.h"
#include "pipeline/core/time.hpp"

namespace millwatch {

struct Sample {
  std::string tag;
  TimePoint time;
  double value = NAN;
  v1::SparseSamples::Quality quality = v1::SparseSamples::GOOD;
  std::string unit;

  bool is_good() const { return quality == v1::SparseSamples::GOOD && std::isfinite(value); }
};

/// A message of sparse samples in the making.
class Samples {
 public:
  void add(const Sample& sample) { add(sample, sample.time); }

  void add(const Sample& sample, TimePoint time) {
    v1::SparseSamples& sparse = *header.mutable_sparse();
    const auto [place, is_new] = places_.try_emplace(sample.tag, sparse.tags_size());
    if (is_new) {
      sparse.set_type(v1::FLOAT64);
      sparse.add_tags(sample.tag);
      sparse.add_units(sample.unit);
    }
    sparse.add_tag(place->second);
    sparse.add_times_ns(to_ns(time));
    sparse.add_quality(std::isfinite(sample.value) ? sample.quality : v1::SparseSamples::BAD);
    values.push_back(sample.value);
  }

  v1::Header header;
  /// The raw frame.
  std::vector<double> values;

 private:
  std::unordered_map<std::string, std::uint32_t> places_;
};

}  // namespace millwatch
