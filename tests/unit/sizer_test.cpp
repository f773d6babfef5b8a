#include <fmt/format.h>
#include <gmock/gmock.h>

#include <complex>
#include <numbers>

#include "daemon/demo/crystalliser.hpp"
#include "pipeline/images/sizer/shape.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/plain_sizer.hpp"

namespace millwatch::test {
namespace {

using namespace images;
using testing::IsEmpty;
using testing::SizeIs;

constexpr std::array kMethods{Method::kRefined, Method::kClassic};

std::vector<std::pair<int, int>> places_and_areas(const Measurement& found) {
  std::vector<std::pair<int, int>> all(found.particles.size());
  std::ranges::transform(found.particles, all.begin(), [](const Particle& p) { return std::pair(p.first, p.area); });
  return all;
}

/// All that is exact on both back ends.
std::string exact_parts(const Measurement& found) {
  const auto& [sum, lit, shaded, saturated, fingerprint] = found.exposure;
  std::string text = fmt::format("{} {} {} {} {} {} {} {}", sum, lit, shaded, saturated, fingerprint, found.max_range,
                                 found.polarity, found.mask_pixels);
  for (const Particle& p : found.particles)
    text +=
        fmt::format("\n{} {} {} {} {} {} {} {}", p.first, p.area, p.left, p.top, p.right, p.bottom, p.sum_x, p.sum_y);
  return fmt::format("{}\n{}", text, fmt::join(found.outlines, "\n"));
}

/// Blobs that touch, nest, enclose gaps and cross the border.
Picture tangle(int width, int height, int seed) {
  std::mt19937 random(seed);
  const auto between = [&](double low, double high) { return std::uniform_real_distribution(low, high)(random); };
  std::vector<std::array<double, 5>> blobs(1 + width * height / 700);
  for (auto& blob : blobs)
    blob = {between(0, width), between(0, height), between(1.5, 12), between(1.5, 12), between(-0.6, 0.7)};
  return paint(width, height, [&](int x, int y) {
    const auto covers = [&](const std::array<double, 5>& blob) {
      const double radius = std::hypot((x - blob[0]) / blob[2], (y - blob[1]) / blob[3]);
      return radius < 1 && radius > blob[4];
    };
    return 120 + x / 16.0 + (seed % 2 == 0 ? 70 : -70) * static_cast<int>(std::ranges::any_of(blobs, covers)) +
           between(0, seed % 4 * 3 + 0.1);
  });
}

double plain_chord(const std::vector<std::complex<double>>& outline) {
  const double count = static_cast<double>(outline.size());
  std::vector<std::complex<double>> smooth(outline.size());
  for (int k = -10; k <= 10; ++k) {
    const auto turn = [&](int n) { return std::polar(1.0, 2 * std::numbers::pi * k * n / count); };
    std::complex<double> term;
    for (int n = 0; n < count; ++n) term += outline[n] / turn(n) / count;
    for (int n = 0; n < count; ++n) smooth[n] += term * turn(n);
  }
  double most = 0;
  for (const auto& a : smooth) {
    for (const auto& b : smooth) most = std::max(most, std::norm(a - b));
  }
  return std::sqrt(most);
}

class SizerTest : public DeviceTest {
 protected:
  std::vector<Measurement> measure(const Frames& frames, const Recipe& recipe) {
    if (!sizer_) sizer_ = kernels().sizer();
    return sizer_->measure(frames, recipe);
  }
  Measurement measure(const Picture& picture, const Recipe& recipe = {}) {
    return measure(whole(picture), recipe).at(0);
  }

  std::size_t expect_as_defined(const Picture& picture, Recipe recipe) {
    std::size_t particles = 0;
    for (const Method method : kMethods) {
      recipe.method = method;
      SCOPED_TRACE(
          fmt::format("{} x {}, method {}", picture.raster.width, picture.raster.height, static_cast<int>(method)));
      const Measurement found = measure(picture, recipe);
      const Measurement defined = measure_plainly(picture, recipe);
      EXPECT_NEAR(found.lambda1, defined.lambda1, 1e-4);
      EXPECT_EQ(found.max_range, defined.max_range);
      EXPECT_EQ(found.polarity, defined.polarity);
      EXPECT_EQ(found.mask_pixels, defined.mask_pixels);
      EXPECT_EQ(places_and_areas(found), places_and_areas(defined));
      particles += defined.particles.size();
    }
    return particles;
  }

 private:
  std::unique_ptr<Sizer> sizer_;
};

TEST_P(SizerTest, FollowsTheDefinitionAtAwkwardSizes) {
  std::size_t particles = 0;
  int seed = 0;
  for (const auto& [width, height] : std::vector<std::pair<int, int>>{{1, 1},
                                                                      {1, 40},
                                                                      {40, 1},
                                                                      {2, 2},
                                                                      {3, 3},
                                                                      {2, 33},
                                                                      {31, 9},
                                                                      {32, 49},
                                                                      {33, 33},
                                                                      {64, 64},
                                                                      {65, 97},
                                                                      {129, 50},
                                                                      {260, 17},
                                                                      {9, 200},
                                                                      {150, 140},
                                                                      {97, 65},
                                                                      {96, 96},
                                                                      {128, 128},
                                                                      {161, 75}}) {
    ++seed;
    particles += expect_as_defined(tangle(width, height, seed),
                                   {.threshold = 3, .polarity = seed % 5 == 0 ? 1 : 0, .min_area = 9});
  }
  EXPECT_GT(particles, 60);
}

TEST_P(SizerTest, FollowsTheDefinitionWhereNoBackgroundIsInReach) {
  expect_as_defined(discs(190, 180, {{95, 90, 178}}), {});
  EXPECT_EQ(
      expect_as_defined(
          paint(170, 170, [](int x, int y) { return std::max(std::abs(x - 85), std::abs(y - 85)) < 72 ? 200 : 50; }),
          {}),
      2);
}

TEST_P(SizerTest, FollowsTheDefinitionInAMaze) {
  const auto spiral = [](int x, int y) {
    const double radius = std::hypot(x - 70, y - 60);
    return radius < 55 && std::sin(radius / 2 + std::atan2(y - 60, x - 70)) > 0.3 ? 220 : 40;
  };
  EXPECT_GT(expect_as_defined(paint(140, 120, spiral), {.threshold = 1, .min_area = 9}), 1);
}

TEST_P(SizerTest, FramesWithoutParticlesHaveNone) {
  std::mt19937 random(1);
  const std::vector<std::function<double(int, int)>> patterns{
      [](int, int) { return 0; },
      [](int, int) { return 77; },
      [](int x, int y) { return (x + y) % 2 * 255; },
      [](int x, int y) { return (x / 8 + y / 8) % 2 * 255; },
      [](int x, int) { return x / 2; },
      [&](int, int) { return random() % 256; },
      [&](int, int) { return std::normal_distribution(100.0, 3.0)(random); }};
  for (std::size_t i = 0; i < patterns.size(); ++i) {
    for (const Method method : kMethods) {
      const Measurement found = measure(paint(400, 300, patterns[i]), {.method = method});
      EXPECT_THAT(found.particles, IsEmpty()) << i;
      EXPECT_TRUE(i < 3 ? found.lambda1 == 0 : found.lambda1 > 1 && found.lambda1 <= 27) << i << ": " << found.lambda1;
    }
  }
}

TEST_P(SizerTest, ABlankFrameHasNone) {
  const Picture picture = discs(120, 100, {{60, 50, 40}});
  const int range = measure(picture).max_range;
  for (const Method method : kMethods) {
    EXPECT_THAT(measure(picture, {.method = method, .blank_range = range - 1}).particles, SizeIs(1));
    EXPECT_THAT(measure(picture, {.method = method, .blank_range = range}).particles, IsEmpty());
  }
}

TEST_P(SizerTest, DiscsThatTouchComeApartUnlessTheyOverlapByHalf) {
  const auto count = [&](double apart) {
    return measure(discs(200, 150, {{80, 70, 40}, {80 + apart, 70, 40}})).particles.size();
  };
  EXPECT_EQ(count(30), 2);
  EXPECT_EQ(count(16), 1);
}

TEST_P(SizerTest, ShapesAreThoseOfTheFigure) {
  for (const double angle : {0.0, 0.5, std::numbers::pi / 4, 2.0}) {
    const auto ellipse = [&](int x, int y) {
      const double along = (x - 330) * std::cos(angle) + (y - 320) * std::sin(angle);
      const double across = (y - 320) * std::cos(angle) - (x - 330) * std::sin(angle);
      return std::hypot(along / 300, across / 45) <= 1 ? 200 : 60;
    };
    const Measurement found = measure(paint(660, 640, ellipse), {.detail = Detail::kOutlines});
    ASSERT_THAT(found.particles, SizeIs(1));
    const Particle& particle = found.particles[0];
    EXPECT_NEAR(particle.area, std::numbers::pi * 300 * 45, 600 / 4.0) << "a quarter of a pixel in width";
    EXPECT_NEAR(1.0 * particle.sum_x / particle.area, 330, 0.01);
    EXPECT_NEAR(1.0 * particle.sum_y / particle.area, 320, 0.01);
    EXPECT_NEAR(particle.shape.max_feret, 599, 1.1);
    EXPECT_NEAR(particle.shape.min_feret, 89, 1.1);

    int x = particle.first % 660;
    int y = particle.first / 660;
    std::vector<std::complex<double>> outline;
    for (const char step : found.outlines.at(0)) {
      outline.emplace_back(x, y);
      x += sizer::step_x(step);
      y += sizer::step_y(step);
      ASSERT_LT(ellipse(x - 2, y) + ellipse(x + 2, y) + ellipse(x, y - 2) + ellipse(x, y + 2), 800) << "it runs inside";
    }
    EXPECT_EQ(y * 660 + x, particle.first);
    EXPECT_NEAR(particle.shape.max_chord / plain_chord(outline), 1, 5e-4);
  }
}

TEST_P(SizerTest, ALineHasNoWidth) {
  const Picture line = paint(300, 60, [](int x, int y) { return x >= 20 && x < 280 && y == 30 ? 12 : 6; });
  const Measurement found = measure(line, {.detail = Detail::kShapes});
  ASSERT_THAT(found.particles, SizeIs(1));
  EXPECT_EQ(found.particles[0].shape.max_feret, found.particles[0].area - 1);
  EXPECT_EQ(found.particles[0].shape.min_feret, 0);
}

TEST_P(SizerTest, EveryLayoutGivesWhatItsGreyDoes) {
  const Picture scene = tangle(75, 60, 2);
  std::mt19937 random(1);
  for (int layout = 0; layout < 8; ++layout) {
    const int channels = layout / 2 + 1;
    const int bytes = layout % 2 + 1;
    Picture grey = scene;
    std::vector<std::byte> pixels(1);  // so that the frame is not aligned
    for (std::byte& value : grey.pixels) {
      std::array<int, 4> samples{};
      for (int& sample : samples)
        sample = (static_cast<int>(value) + static_cast<int>(random() % 9)) * (bytes == 2 ? 22 : 1);
      const int mixed =
          channels < 3 ? samples[0] : (299 * samples[0] + 587 * samples[1] + 114 * samples[2] + 500) / 1000;
      value = static_cast<std::byte>(bytes == 2 ? std::min(255, mixed >> 4) : mixed);
      for (int i = 0; i < channels * bytes; ++i)
        pixels.push_back(static_cast<std::byte>(samples.at(i / bytes) >> 8 * (i % bytes)));
    }
    const Recipe recipe{.bits = 12, .min_area = 9};
    const Frames frames{{75, 60, channels, bytes}, {0, 0, 75, 60}, std::span(pixels).subspan(1)};
    EXPECT_EQ(exact_parts(measure(frames, recipe).at(0)), exact_parts(measure(grey, recipe))) << layout;
    EXPECT_EQ(to_grey(frames.raster, frames.pixels, 12), grey.pixels);
  }
}

TEST_P(SizerTest, ARegionIsMeasuredAsIfCutOutAndABatchFrameByFrame) {
  const Box region{13, 7, 101, 70};
  const std::vector scenes{tangle(130, 90, 1), paint(130, 90, [](int, int) { return 9; }), tangle(130, 90, 2),
                           tangle(130, 90, 3)};
  Picture batch{scenes[0].raster};
  for (const Picture& scene : scenes) batch.pixels.insert(batch.pixels.end(), scene.pixels.begin(), scene.pixels.end());
  for (const Method method : kMethods) {
    const Recipe recipe{.method = method, .detail = Detail::kOutlines, .threshold = 3, .min_area = 9};
    const std::vector<Measurement> together = measure({batch.raster, region, batch.pixels}, recipe);
    ASSERT_THAT(together, SizeIs(scenes.size()));
    for (std::size_t i = 0; i < scenes.size(); ++i) {
      const auto grey = [&](int x, int y) {
        return static_cast<int>(scenes[i].pixels[(region.y + y) * 130 + region.x + x]);
      };
      const Measurement alone = measure(paint(region.width, region.height, grey), recipe);
      EXPECT_EQ(exact_parts(together[i]), exact_parts(alone));
      EXPECT_EQ(together[i].lambda1, alone.lambda1);
    }
  }
}

TEST_P(SizerTest, ExposureCountsPixelsAndTellsFramesApart) {
  const auto ramp = [](int x, int) { return x; };
  const Exposure exposure = measure(paint(256, 3, ramp)).exposure;
  EXPECT_EQ(exposure.sum, 3 * 255 * 128);
  EXPECT_EQ(exposure.lit, 3 * 235);
  EXPECT_EQ(exposure.shaded, 3 * 128);
  EXPECT_EQ(exposure.saturated, 3 * 6);
  EXPECT_NE(measure(paint(256, 3, [](int x, int y) { return y == 1 && x < 2 ? 1 - x : x; })).exposure.fingerprint,
            exposure.fingerprint);
}

TEST_P(SizerTest, AgreesWithTheCpuInACrowdEveryTime) {
  demo::Crystalliser crystalliser({.width = 1111, .height = 777, .crystals = 350});
  const Picture picture = crystalliser.next();
  for (const Method method : kMethods) {
    const Recipe recipe{.method = method, .detail = Detail::kOutlines, .threshold = 3};
    const Measurement expected = cpu_sizer()->measure(whole(picture), recipe).at(0);
    ASSERT_GT(expected.particles.size(), 50);
    for (int round = 0; round < 3; ++round) {
      const Measurement found = measure(picture, recipe);
      ASSERT_EQ(exact_parts(found), exact_parts(expected));
      for (std::size_t i = 0; i < found.particles.size(); ++i) {
        EXPECT_NEAR(found.particles[i].shape.max_chord, expected.particles[i].shape.max_chord, 1e-3);
        EXPECT_NEAR(found.particles[i].shape.max_feret, expected.particles[i].shape.max_feret, 1e-3);
        EXPECT_NEAR(found.particles[i].shape.min_feret, expected.particles[i].shape.min_feret, 1e-3);
      }
    }
  }
}

TEST_P(SizerTest, TakesTheLargestAndTheLongestFrames) {
  for (const auto& [width, height] :
       {std::pair(5120, 5120), std::pair(kLongestSide, 200), std::pair(200, kLongestSide)}) {
    const Picture picture =
        paint(width, height, [](int x, int y) { return std::hypot(x % 160 - 80, y % 160 - 80) < 25 ? 200 : 60; });
    const Measurement found = measure(picture, {.detail = Detail::kShapes, .min_area = 1000});
    ASSERT_THAT(found.particles, SizeIs(((width + 54) / 160) * ((height + 54) / 160)));
    for (const Particle& particle : {found.particles.front(), found.particles.back()}) {
      EXPECT_NEAR(particle.area, std::numbers::pi * 25 * 25, 30);
      EXPECT_NEAR(particle.shape.max_feret, 49.5, 0.6);
    }
  }
}

ON_EACH_DEVICE(SizerTest);

}  // namespace
}  // namespace millwatch::test
