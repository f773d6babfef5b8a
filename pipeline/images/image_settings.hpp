#pragma once

#include "pipeline/core/settings.hpp"
#include "pipeline/images/sizer.hpp"

namespace millwatch::images {

inline constexpr Setting kMethod{.key = "method",
                                 .type = Setting::kChoice,
                                 .fallback = "refined",
                                 .choices = "refined, classic",
                                 .help = "`classic` is the published method, which reads about 4 pixels too large."};
inline constexpr Setting kPixelSize{.key = "pixel_size",
                                    .derived = "none, so sizes are in pixels",
                                    .help =
                                        "The width of a pixel, such as `1.2um`, in `nm`, `um`, `mm`, `cm` or `m`. "
                                        "Sizes and their `limits` are in that unit."};
inline constexpr Setting kRegion{
    .key = "roi",
    .type = Setting::kList,
    .derived = "the whole frame",
    .takes = "[left, top, width, height] in pixels, as in [0, 40, 640, 440]",
    .help = "The region of interest. Leave out captions and the rim of the probe's window."};
inline constexpr Setting kBits{.key = "bits",
                               .type = Setting::kInteger,
                               .fallback = "16",
                               .least = "8",
                               .most = "16",
                               .help = "The bits that the camera uses of a 16-bit sample."};
inline constexpr Setting kPolarity{
    .key = "polarity",
    .type = Setting::kChoice,
    .fallback = "auto",
    .choices = "auto, bright, dark",
    .help = "How particles differ from the background, for `refined`. Set it for a fixed camera."};
inline constexpr Setting kMinArea{.key = "min_area",
                                  .type = Setting::kInteger,
                                  .fallback = "200",
                                  .least = "9",
                                  .most = "1000000",
                                  .help = "Regions of fewer pixels are no particles."};
inline constexpr Setting kBackground{
    .key = "background",
    .type = Setting::kPath,
    .help = "A frame of this camera without particles, from which `blank_range` and `threshold` follow."};
inline constexpr Setting kBlankRange{
    .key = "blank_range",
    .type = Setting::kInteger,
    .derived = "a fifth above that of `background`, else 0",
    .least = "0",
    .most = "254",
    .help = "A frame is blank if no 3 x 3 pixels differ by more grey levels than this."};
inline constexpr Setting kThreshold{.key = "threshold",
                                    .type = Setting::kNumber,
                                    .derived = "alpha x the spread of the score of `background`, else 6.969",
                                    .least = "0.1",
                                    .most = "1000",
                                    .help = "The score above which `classic` sees an edge."};
inline constexpr Setting kAlpha{.key = "alpha",
                                .type = Setting::kNumber,
                                .fallback = "2.5",
                                .least = "0.1",
                                .most = "100",
                                .help = "A `threshold` from `background` is so many times the spread of its score."};
inline constexpr Setting kParticles{
    .key = "particles",
    .type = Setting::kChoice,
    .fallback = "none",
    .choices = "none, sizes, shapes, outlines",
    .help = "What each frame's event says of each particle. Each choice includes those before it."};
inline constexpr Setting kInterval{
    .key = "interval",
    .type = Setting::kDuration,
    .fallback = "1s",
    .least = "0.1ms",
    .most = "1d",
    .help = "The time from one frame to the next. Frames without a time, as from files, are spaced by it."};
inline constexpr Setting kWindow{.key = "window",
                                 .type = Setting::kDuration,
                                 .derived = "5 x hop if that is set, else 300 x interval",
                                 .least = "0.1ms",
                                 .most = "366d",
                                 .help = "The frames that are pooled: 1 to 64 hops."};
inline constexpr Setting kHop{.key = "hop",
                              .type = Setting::kDuration,
                              .derived = "window / 5",
                              .least = "0.1ms",
                              .most = "366d",
                              .help = "How often the window is judged."};
inline constexpr Setting kBaseline{.key = "baseline",
                                   .type = Setting::kDuration,
                                   .derived = "12 x window",
                                   .least = "0.1ms",
                                   .most = "3660d",
                                   .help = "Learn the normal distribution from this much of the first frames."};
inline constexpr Setting kLateness{.key = "lateness",
                                   .type = Setting::kDuration,
                                   .derived = "10 x interval",
                                   .least = "0s",
                                   .most = "366d",
                                   .help = "How far behind the newest frame another may come."};
inline constexpr Setting kMinParticles{.key = "min_particles",
                                       .type = Setting::kInteger,
                                       .fallback = "20",
                                       .least = "1",
                                       .most = "1000000",
                                       .help = "A window with fewer gives no size trends, and so raises no `LIMIT`."};
inline constexpr Setting kBorderWeightLimit{
    .key = "border_weight_limit",
    .type = Setting::kNumber,
    .fallback = "20",
    .least = "1",
    .most = "100000000",
    .help = "The most that border correction makes one particle count for. 1 turns the correction off."};
inline constexpr Setting kDistributionAlarm{.key = "distribution_alarm",
                                            .type = Setting::kFlag,
                                            .fallback = "true",
                                            .help = "`false` suits a batch whose particles are meant to grow."};
inline constexpr Setting kSizeTolerance{.key = "size_tolerance",
                                        .type = Setting::kNumber,
                                        .fallback = "0.02",
                                        .least = "0",
                                        .most = "1",
                                        .help = "`dissimilarity` overlooks a change of diameters by up to this share."};
inline constexpr Setting kFoulingFrames{
    .key = "fouling_frames",
    .type = Setting::kInteger,
    .fallback = "20",
    .least = "0",
    .most = "100000",
    .help = "A particle that stays in place for so many frames is fouling. 0 turns that off."};
inline constexpr Setting kCameraFrames{.key = "camera_frames",
                                       .type = Setting::kInteger,
                                       .fallback = "10",
                                       .least = "1",
                                       .most = "100000",
                                       .help = "So many repeated, dark or saturated frames raise an alarm."};
inline constexpr Setting kDarkLevel{.key = "dark_level",
                                    .type = Setting::kInteger,
                                    .fallback = "20",
                                    .least = "0",
                                    .most = "254",
                                    .help = "A frame with nothing brighter than this grey is dark. With 0, none is."};
inline constexpr Setting kSaturatedShare{
    .key = "saturated_share",
    .type = Setting::kNumber,
    .fallback = "0.3",
    .least = "0.001",
    .most = "1",
    .help = "A frame is saturated if this much more of it is white than is normal. With 1, none is."};

Schema image_schema();

/// What sizes are reported in.
struct Scale {
  double pixel = 1;
  std::string unit = "px";

  /// Of the circle with this many pixels.
  double diameter(double area) const;
};

/// A camera stream's settings, with the defaults worked out.
struct ImageConfig {
  /// Throws InputError if the settings do not fit together.
  explicit ImageConfig(const Settings& settings);

  /// The part of such a frame that is measured. Throws Refused if `roi` does not fit into it.
  Box region_in(const Raster& raster) const;
  Duration window() const { return hop * panes; }
  /// The time that it takes to get so many hops with a frame in them.
  Duration span_of(std::int64_t hops) const { return hops * std::max(hop, interval); }

  Recipe recipe;
  bool list_particles;
  Scale scale;
  std::optional<Box> region;
  Duration interval;
  Duration hop{};
  /// Per window.
  int panes = 0;
  std::int64_t baseline_panes = 0;
  Duration lateness;
  std::uint64_t min_particles;
  double border_weight_limit;
  bool distribution_alarm;
  double size_tolerance;
  int fouling_frames;
  int camera_frames;
  double saturated_share;
};

/// Measures the `background` frame into the settings. Throws InputError if it is not free of particles.
void calibrate(const Raster& raster, std::span<const std::byte> pixels, Settings& settings);

}  // namespace millwatch::images
