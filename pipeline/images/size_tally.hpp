#pragma once

#include <cmath>
#include <map>

#include "millwatch/v1/particles.pb.h"
#include "pipeline/images/image_settings.hpp"

namespace millwatch::images {

/// Large particles are lost at the border more often. This is the weight that makes up for it (Miles-Lantuéjoul).
double border_weight(int box_width, int box_height, int frame_width, int frame_height);

/// Particles by their area in pixels. That loses nothing of their percentiles, and the memory grows only with the
/// number of different areas.
class SizeTally {
 public:
  struct Group {
    std::uint64_t count = 0;
    /// The sum of the particles' weights, and the extremes.
    double weight = 0;
    double least = HUGE_VAL;
    double most = 0;

    void add(const Group& other);

    template <class Archive>
    void serialize(Archive& archive) {
      archive(count, weight, least, most);
    }
  };

  enum class By { kNumber, kVolume };

  void add(int area, double weight = 1);
  void add(const SizeTally& other);

  std::uint64_t count() const { return count_; }
  const std::map<int, Group>& groups() const { return groups_; }
  /// The diameter below which lies this share. There must be a particle.
  double percentile(double share, By by, const Scale& scale) const;
  v1::Distribution describe(std::uint64_t frames, const Scale& scale) const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(groups_, count_);
  }

 private:
  /// The sum of weight x diameter to this power.
  double moment(int power, const Scale& scale) const;

  std::map<int, Group> groups_;
  std::uint64_t count_ = 0;
};

}  // namespace millwatch::images
