// The scanner and the examiner, against the definitions written out plainly.
#include <gmock/gmock.h>

#include <complex>
#include <cstring>
#include <numeric>

#include "pipeline/acoustic/kernels/examiner.hpp"
#include "pipeline/acoustic/kernels/scanner.hpp"
#include "tests/support/waves.hpp"

namespace millwatch::test {
namespace {

using namespace acoustic;

std::vector<double> plain_conditioned(std::span<const std::int16_t> raw, double offset, double corner) {
  std::vector<double> x(raw.begin(), raw.end());
  for (double& sample : x) sample -= offset;
  if (corner == 0) return x;
  const double k = std::tan(std::numbers::pi * corner);
  const double root = std::numbers::sqrt2;
  std::vector<double> y(x.size());
  const auto at = [](const std::vector<double>& all, int i) { return i < 0 ? 0 : all[i]; };
  for (int i = 0; i < std::ssize(x); ++i) {
    y[i] = (x[i] - 2 * at(x, i - 1) + at(x, i - 2) - 2 * (k * k - 1) * at(y, i - 1) -
            (1 - root * k + k * k) * at(y, i - 2)) /
           (1 + root * k + k * k);
  }
  return y;
}

std::vector<Hit> plain_hits(const std::vector<double>& x, double threshold, const HitRules& rules) {
  std::vector<Hit> hits;
  for (std::int64_t i = 0; i < std::ssize(x);) {
    if (std::abs(x[i++]) <= threshold) continue;
    Hit hit{.first = i - 1, .last = i - 1};
    for (; i < std::ssize(x) && i <= hit.last + rules.definition && i < hit.first + rules.longest; ++i) {
      if (std::abs(x[i]) > threshold) hit.last = i;
    }
    hit.cut = i == hit.first + rules.longest && i <= hit.last + rules.definition;
    if (!hit.cut) i += rules.lockout;
    for (std::int64_t j = hit.first; j <= hit.last; ++j) {
      hit.sums.add({x[j] * x[j], std::abs(x[j]), static_cast<float>(std::abs(x[j])),
                    x[j] > threshold && (j == 0 || x[j - 1] <= threshold) ? 1 : 0, j});
    }
    hits.push_back(hit);
  }
  return hits;
}

std::vector<std::complex<double>> plain_transform(const std::vector<std::complex<double>>& x, double sign) {
  const std::size_t n = x.size();
  std::vector<std::complex<double>> turns(n);
  std::vector<std::complex<double>> out(n);
  for (std::size_t i = 0; i < n; ++i) turns[i] = std::polar(1.0, sign * 2 * std::numbers::pi * i / n);
  for (std::size_t k = 0; k < n; ++k) {
    for (std::size_t i = 0; i < n; ++i) out[k] += x[i] * turns[i * k % n];
  }
  return out;
}

int plain_aic(const std::vector<double>& x) {
  const int end =
      static_cast<int>(std::ranges::max_element(x, {}, [](double v) { return std::abs(v); }) - x.begin()) + 1;
  const auto log_variance = [&](int from, int to) {
    const double mean = std::accumulate(&x[from], x.data() + to, 0.0) / (to - from);
    double sum = 0;
    for (int i = from; i < to; ++i) sum += (x[i] - mean) * (x[i] - mean);
    return std::log(std::max(sum / (to - from), 1e-12));
  };
  std::pair<double, int> best{INFINITY, -1};
  for (int k = 10; k <= end - 10; ++k)
    best = std::min(best, {k * log_variance(0, k) + (end - k - 1) * log_variance(k, end), k});
  return best.second;
}

class WaveformKernels : public DeviceTest {
 protected:
  std::vector<Hit> scan(const Sound& sound, int block, const HitRules& rules, double corner, float threshold) {
    const auto scanner = kernels().scanner();
    std::vector<ChannelState> states(sound.channels, {.offset = 40.25, .threshold = threshold});
    std::vector<Hit> hits;
    for (int at = 0; at <= sound.length; at += block) {
      const Traces traces{sound.frame().data() + 2 * at, SampleType::kInt16, sound.channels,
                          std::min(block, sound.length - at), static_cast<std::size_t>(sound.length)};
      const Scan part{traces, at, at + block > sound.length, corner > 0 ? HighPass::at(corner) : HighPass{}, rules};
      std::ranges::copy(scanner->scan(part, states).hits, std::back_inserter(hits));
    }
    std::ranges::stable_sort(hits, {}, &Hit::trace);
    return hits;
  }
};

TEST_P(WaveformKernels, HitsFollowTheirDefinitionWhateverTheBlocks) {
  std::mt19937 random(3);
  for (int round = 0; round < 24; ++round) {
    Sound sound = crackle(3, round % 4 == 0 ? 5120 : 5000 + round, 6, round);
    const HitRules rules{std::array{8, 40, 256, 700}.at(random() % 4), std::array{0, 1, 300}.at(random() % 3),
                         std::array{100, 1000, 100'000}.at(random() % 3)};
    const double corner = round % 2 == 0 ? 0 : 0.02;
    const float threshold = round % 3 == 0 ? 12 : 30;
    const std::vector<Hit> found = scan(sound, 1 << 20, rules, corner, threshold);
    std::size_t next = 0;
    for (int trace = 0; trace < sound.channels; ++trace) {
      for (const Hit& expected : plain_hits(plain_conditioned(sound.trace(trace), 40.25, corner), threshold, rules)) {
        const Hit& hit = found.at(next++);
        ASSERT_EQ(std::tuple(hit.trace, hit.first, hit.last, hit.cut, hit.sums.peak_at, hit.sums.crossings),
                  std::tuple(trace, expected.first, expected.last, expected.cut, expected.sums.peak_at,
                             expected.sums.crossings))
            << round;
        EXPECT_NEAR(hit.sums.energy / expected.sums.energy, 1, 1e-5);
        EXPECT_NEAR(hit.sums.strength / expected.sums.strength, 1, 1e-5);
      }
    }
    EXPECT_EQ(next, found.size());
    EXPECT_GT(next, 2);
    const auto key = [](const Hit& hit) {
      return std::tuple(hit.first, hit.last, hit.sums.energy, hit.sums.strength, hit.sums.crossings);
    };
    for (const int block : {kSegment, 5 * kSegment})
      EXPECT_TRUE(std::ranges::equal(scan(sound, block, rules, corner, threshold), found, {}, key, key));
  }
}

TEST_P(WaveformKernels, RecordsOfAnyLengthFollowTheDefinitions) {
  const auto examiner = kernels().examiner();
  for (const int length : {32, 33, 255, 1009, 1024, 1500, 2048, 4096, 8192}) {
    Sound sound = crackle(length > 2000 ? 1 : length > 1000 ? 3 : 11, length, 1, length);
    const double corner = length % 2 == 0 ? 0 : 0.03;
    const Recipe recipe{.conditioning = {20, corner > 0 ? HighPass::at(corner) : HighPass{}, 9},
                        .low_pass = length % 3 == 0 ? 0.2 : 0.5,
                        .filter_block = length == 1500 ? 100 : 7};
    std::vector<float> envelopes(sound.samples.size());
    examiner->load(sound.traces());
    const std::vector<Reading> readings = examiner->examine(recipe, {}, envelopes);
    for (int trace = 0; trace < sound.channels; ++trace) {
      SCOPED_TRACE(testing::Message() << length << " samples, trace " << trace);
      const auto raw = sound.trace(trace);
      const std::vector<double> x =
          plain_conditioned(raw, std::accumulate(raw.begin(), raw.begin() + 20, 0.0) / 20, corner);
      const Reading& found = readings[trace];
      const auto over = std::ranges::find_if(x, [](double v) { return std::abs(v) > 9; });
      EXPECT_EQ(found.first_over, over == x.end() ? -1 : over - x.begin());
      EXPECT_EQ(found.pick, over == x.end() ? -1 : plain_aic(x));
      EXPECT_EQ(found.lowest, std::ranges::min(raw));
      EXPECT_EQ(found.highest, std::ranges::max(raw));

      std::vector<std::complex<double>> bins = plain_transform({x.begin(), x.end()}, -1);
      const auto spectrum = examiner->spectra({&trace, 1});
      double power = 0;
      double error = 0;
      for (int k = 0; k < bins_of(length); ++k) power += std::norm(bins[k]);
      for (int k = 0; k < bins_of(length); ++k) error += std::abs(spectrum[k] - std::norm(bins[k]) / power);
      EXPECT_LT(error, 1e-5);

      for (int k = 0; k < length; ++k) bins[k] *= k > recipe.low_pass * length ? 0 : k == 0 || 2 * k == length ? 1 : 2;
      std::vector<double> envelope;
      for (const std::complex<double> z : plain_transform(bins, 1)) envelope.push_back(std::abs(z) / length);
      const double largest = std::ranges::max(envelope);
      for (int i = 0; i < length; ++i) ASSERT_NEAR(envelopes[trace * length + i], envelope[i], 1e-5 * largest);
      double best = 0;
      for (int from = 0; from + recipe.filter_block <= length; from += recipe.filter_block)
        best = std::max(best, std::accumulate(&envelope[from], envelope.data() + from + recipe.filter_block, 0.0) /
                                  recipe.filter_block);
      EXPECT_NEAR(found.ratio * std::accumulate(envelope.begin(), envelope.end(), 0.0) / length / best, 1, 1e-5);
    }
  }
}

TEST_P(WaveformKernels, ATraceGetsTheSameResultsInAnyCompany) {
  const auto examiner = kernels().examiner();
  for (const auto& [length, traces] :
       {std::pair(8192, 600), std::pair(1001, 9), std::pair(2018, 300), std::pair(900, 9), std::pair(70'000, 3)}) {
    const Sound sound = crackle(traces, length, 1);
    const auto look = [&](int first, int count, int trace) {
      examiner->load(sound.traces().part(first, count));
      const Reading r = examiner->examine({.conditioning = {256}}).at(trace - first);
      const auto spectrum = examiner->spectra(std::vector{trace - first});
      return std::tuple(r.pick, r.ratio, r.envelope_mean, r.noise, std::vector(spectrum.begin(), spectrum.end()));
    };
    for (const int trace : {1, traces - 1}) EXPECT_TRUE(look(0, traces, trace) == look(trace, 1, trace)) << length;
  }
}

TEST_P(WaveformKernels, FloatsOfAnyScaleAndAlignmentGiveWhatCountsGive) {
  const Sound sound = knock({{0, 0}, {0.3, 0}}, {0.1, 0});
  const auto examiner = kernels().examiner();
  examiner->load(sound.traces());
  const std::vector<Reading> expected = examiner->examine({.conditioning = {256}});
  for (const float scale : {1.0F, 0x1p-30F, 0x1p16F}) {
    std::vector<std::byte> bytes(1 + 4 * sound.samples.size());
    for (std::size_t i = 0; i < sound.samples.size(); ++i) {
      const float sample = scale * sound.samples[i];
      std::memcpy(&bytes[1 + 4 * i], &sample, 4);
    }
    examiner->load({&bytes[1], SampleType::kFloat32, 2, sound.length});
    const Reading found = examiner->examine({.conditioning = {256}}).at(1);
    EXPECT_EQ(found.first_over, expected[1].first_over);
    EXPECT_EQ(found.pick, expected[1].pick);
    EXPECT_NEAR(found.pick, 1080, 2);
    EXPECT_NEAR(found.ratio, expected[1].ratio, 1e-4);
  }
}

TEST_P(WaveformKernels, AFlatTraceHasNoPickAndNoSpectrum) {
  const Sound sound{1, 300, 1e6, std::vector<std::int16_t>(300, 77)};
  const auto examiner = kernels().examiner();
  examiner->load(sound.traces());
  const Reading found = examiner->examine({.conditioning = {256}}).at(0);
  EXPECT_TRUE(found.dead());
  EXPECT_EQ(found.pick, -1);
  EXPECT_EQ(found.ratio, 0);
  EXPECT_TRUE(std::ranges::all_of(examiner->spectra(std::vector{0}), [](float value) { return value == 0; }));
}

ON_EACH_DEVICE(WaveformKernels);

}  // namespace
}  // namespace millwatch::test
