#include "pipeline/images/image_settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "pipeline/core/drops.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::images {
namespace {

constexpr int kPanesByDefault = 5;
constexpr int kMostPanes = 64;

Scale read_scale(const Settings& settings) {
  if (!settings.has(kPixelSize)) return {};
  // Keyboards have two signs for micro.
  static const std::vector<std::pair<std::string, std::string>> spellings{
      {"nm", "nm"}, {"um", "um"}, {"\u00b5m", "um"}, {"\u03bcm", "um"}, {"mm", "mm"}, {"cm", "cm"}, {"m", "m"}};
  const std::string text = lower_case(trim(settings.text(kPixelSize)));
  for (const auto& [spelling, unit] : spellings) {
    if (!text.ends_with(spelling)) continue;
    const auto size = parse_number(trim(text.substr(0, text.size() - spelling.size())));
    if (size && *size >= 1e-12 && *size <= 1e12) return {*size, unit};
  }
  throw settings.error(kPixelSize,
                       fmt::format("pixel_size is '{}'; use a length above 0 in nm, um, mm, cm or m, as in 1.2um",
                                   printable(settings.text(kPixelSize))));
}

std::optional<Box> read_region(const Settings& settings) {
  if (!settings.has(kRegion)) return std::nullopt;
  const std::vector<std::string> words = settings.list(kRegion);
  std::vector<int> numbers;
  for (const std::string& word : words) {
    const auto number = parse_number(word);
    if (number && *number >= 0 && *number <= kLongestSide && number == std::floor(*number))
      numbers.push_back(static_cast<int>(*number));
  }
  if (words.size() == 4 && numbers.size() == 4 && numbers[2] > 0 && numbers[3] > 0)
    return Box{numbers[0], numbers[1], numbers[2], numbers[3]};
  throw settings.error(kRegion, fmt::format("roi is '{}'; use {}", printable(fmt::to_string(fmt::join(words, ", "))),
                                            kRegion.expectation()));
}

Recipe read_recipe(const Settings& settings) {
  const std::string particles = settings.text(kParticles);
  const std::string polarity = settings.text(kPolarity);
  Recipe recipe{.method = settings.text(kMethod) == "classic" ? Method::kClassic : Method::kRefined,
                .detail = particles == "outlines" ? Detail::kOutlines
                          : particles == "shapes" ? Detail::kShapes
                                                  : Detail::kSizes,
                .bits = static_cast<int>(settings.integer(kBits)),
                .polarity = polarity == "bright" ? 1
                            : polarity == "dark" ? -1
                                                 : 0,
                .min_area = static_cast<int>(settings.integer(kMinArea)),
                .dark_level = static_cast<int>(settings.integer(kDarkLevel))};
  if (const std::vector<double> background = settings.measured(kBackground); !background.empty()) {
    // The largest range of noise varies by a level or two from frame to frame.
    recipe.blank_range = static_cast<int>(std::ceil(background[0] * 6 / 5));
    recipe.threshold = static_cast<float>(settings.number(kAlpha) * std::sqrt(background[1]));
  }
  if (settings.has(kBlankRange)) recipe.blank_range = static_cast<int>(settings.integer(kBlankRange));
  if (settings.has(kThreshold)) recipe.threshold = static_cast<float>(settings.number(kThreshold));
  return recipe;
}

/// A hot pixel, dust or the window's rim would pass for noise, and frames with particles would then be blank.
void expect_only_noise(const std::vector<std::byte>& grey, int width, const Box& box) {
  std::array<int, 256> counts{};
  int most = 0;
  std::pair<int, int> place;
  for (int y = box.y + 1; y < box.y + box.height - 1; ++y) {
    for (int x = box.x + 1; x < box.x + box.width - 1; ++x) {
      const std::byte* at = &grey[y * width + x];
      const auto [low, high] = std::minmax(
          {at[-width - 1], at[-width], at[-width + 1], at[-1], at[0], at[1], at[width - 1], at[width], at[width + 1]});
      const int range = static_cast<int>(high) - static_cast<int>(low);
      ++counts[range];
      if (range > most) most = range, place = {x, y};
    }
  }
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  const auto median = std::ranges::lower_bound(counts, counts.back() / 2) - counts.begin();
  // The largest range of normal noise is under four times its median, in a frame of any size.
  if (most <= std::max<std::ptrdiff_t>(5 * median, 16)) return;
  throw InputError(
      fmt::format("near x {}, y {} it has a step of {} grey levels, where its noise has {}; clean the window, leave "
                  "that out of roi, or set blank_range yourself",
                  place.first, place.second, most, median));
}

}  // namespace

Schema image_schema() {
  return {&kMethod,        &kPixelSize,     &kRegion,       &kBits,      &kPolarity,       &kMinArea,
          &kBackground,    &kBlankRange,    &kThreshold,    &kAlpha,     &kParticles,      &kInterval,
          &kWindow,        &kHop,           &kBaseline,     &kLateness,  &kMinParticles,   &kDistributionAlarm,
          &kSizeTolerance, &kFoulingFrames, &kCameraFrames, &kDarkLevel, &kSaturatedShare, &kBorderWeightLimit};
}

double Scale::diameter(double area) const { return 2 * std::sqrt(area / std::numbers::pi) * pixel; }

ImageConfig::ImageConfig(const Settings& settings)
    : recipe(read_recipe(settings)),
      list_particles(settings.text(kParticles) != "none"),
      scale(read_scale(settings)),
      region(read_region(settings)),
      interval(settings.duration(kInterval)),
      lateness(settings.has(kLateness) ? settings.duration(kLateness) : 10 * interval),
      min_particles(settings.integer(kMinParticles)),
      border_weight_limit(settings.number(kBorderWeightLimit)),
      distribution_alarm(settings.flag(kDistributionAlarm)),
      size_tolerance(settings.number(kSizeTolerance)),
      fouling_frames(static_cast<int>(settings.integer(kFoulingFrames))),
      camera_frames(static_cast<int>(settings.integer(kCameraFrames))),
      saturated_share(settings.number(kSaturatedShare)) {
  const Duration span = settings.has(kWindow) ? settings.duration(kWindow)
                        : settings.has(kHop)  ? kPanesByDefault * settings.duration(kHop)
                                              : 300 * interval;
  hop = settings.has(kHop) ? settings.duration(kHop) : span / kPanesByDefault;
  if (span % hop != Duration{0} || span / hop > kMostPanes) {
    throw settings.error(kWindow, fmt::format("window is {} and hop is {}; make the window 1 to {} whole hops",
                                              format_duration(span), format_duration(hop), kMostPanes));
  }
  panes = static_cast<int>(span / hop);
  const Duration baseline = settings.has(kBaseline) ? settings.duration(kBaseline) : 12 * span;
  baseline_panes = (baseline + span_of(1) - Duration{1}) / span_of(1);
}

Box ImageConfig::region_in(const Raster& raster) const {
  const Box box = region.value_or(Box{0, 0, raster.width, raster.height});
  require(box.x + box.width <= raster.width && box.y + box.height <= raster.height, Reason::kWrongWidth,
          "the frame has {} x {} pixels, and roi needs {} x {}; change roi, which is [left, top, width, height]",
          raster.width, raster.height, box.x + box.width, box.y + box.height);
  return box;
}

void calibrate(const Raster& raster, std::span<const std::byte> pixels, Settings& settings) {
  const ImageConfig config(settings);
  const Recipe recipe{.bits = config.recipe.bits, .polarity = config.recipe.polarity};
  const Measurement found = cpu_sizer()->measure({raster, config.region_in(raster), pixels}, recipe).at(0);
  // Its edges would count as noise, and frames with particles as faint would be blank.
  if (!found.particles.empty()) {
    throw InputError(fmt::format("it shows {}; use a frame of clear liquid through a clean window",
                                 count_of(found.particles.size(), "particle")));
  }
  if (found.lambda1 == 0)
    throw InputError("it has no noise to measure; use a frame that the camera took, with its lamp on");
  if (!settings.has(kBlankRange))
    expect_only_noise(to_grey(raster, pixels, recipe.bits), raster.width, config.region_in(raster));
  settings.set_measured(kBackground, {static_cast<double>(found.max_range), found.lambda1});
}

}  // namespace millwatch::images
