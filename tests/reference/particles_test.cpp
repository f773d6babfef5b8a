#include <gmock/gmock.h>

#include <fstream>
#include <ranges>

#include "pipeline/core/algebra.hpp"
#include "pipeline/images/size_tally.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/pictures.hpp"

namespace millwatch::test {
namespace {

using namespace images;
using By = SizeTally::By;

struct Expected {
  std::string set;
  std::filesystem::path file;
  std::map<std::string, double> values;
};

std::vector<Expected> reference_values() {
  const auto cells = [](const std::string& line) {
    std::vector<std::string> all;
    for (const auto cell : std::views::split(line, ',')) all.emplace_back(cell.begin(), cell.end());
    return all;
  };
  std::vector<Expected> all;
  for (const std::string set : {"bubbles", "em-particles", "iso-discs", "synthetic-rods"}) {
    std::ifstream in(data_dir() / "images" / set / "expected-mia.csv");
    std::string line;
    std::getline(in, line);
    for (const std::vector names = cells(line); std::getline(in, line);) {
      const std::vector row = cells(line);
      Expected& frame = all.emplace_back(set, data_dir() / "images" / set / row[0]);
      for (std::size_t i = 1; i < row.size(); ++i) frame.values[names[i]] = std::strtod(row[i].c_str(), nullptr);
    }
  }
  return all;
}

/// By the names of the reference's columns, without the method.
std::map<std::string, double> figures_of(const Measurement& found, const Raster& raster) {
  std::map<std::string, double> figures{{"count", found.particles.size()}, {"area", 0}};
  SizeTally plain;
  SizeTally corrected;
  for (const Particle& p : found.particles) {
    plain.add(p.area);
    corrected.add(p.area, border_weight(p.right - p.left + 1, p.bottom - p.top + 1, raster.width, raster.height));
    figures["area"] += p.area;
    figures["mean_chord"] += p.shape.max_chord / figures["count"];
    figures["mean_feret"] += p.shape.max_feret / figures["count"];
  }
  if (found.particles.empty()) return figures;
  for (const int percent : {10, 50, 90})
    figures["d" + std::to_string(percent)] = plain.percentile(percent / 100.0, By::kNumber, {});
  figures["volume_d50"] = plain.percentile(0.5, By::kVolume, {});
  figures["corrected_d50"] = corrected.percentile(0.5, By::kNumber, {});
  return figures;
}

using ReferenceFrames = DeviceTest;

TEST_P(ReferenceFrames, MatchTheReferenceValues) {
  REQUIRE_DATA();
  const auto sizer = kernels().sizer();
  const std::vector<Expected> frames = reference_values();
  ASSERT_EQ(frames.size(), 31);
  for (const auto& [set, file, values] : frames) {
    const Picture picture = read_picture(file);
    for (const auto& [name, method] :
         {std::pair("classic_", Method::kClassic), std::pair("refined_", Method::kRefined)}) {
      SCOPED_TRACE(name + file.string());
      const Measurement found = sizer->measure(whole(picture), {.method = method, .detail = Detail::kShapes}).at(0);
      EXPECT_NEAR(found.lambda1, values.at("lambda1"), 1e-4);
      EXPECT_EQ(found.max_range, values.at("max_range"));
      if (method == Method::kRefined) {
        EXPECT_EQ(found.polarity, values.at("polarity"));
        EXPECT_EQ(found.mask_pixels, values.at("mask_px"));
      }
      for (const auto& [figure, value] : figures_of(found, picture.raster)) {
        if (!values.contains(name + figure)) continue;
        EXPECT_NEAR(value, values.at(name + figure), 2e-3) << figure;
      }
    }
  }
}

TEST_P(ReferenceFrames, RefinedSizesAreNearThoseOfTheLabels) {
  REQUIRE_DATA();
  const auto sizer = kernels().sizer();
  for (const Method method : {Method::kClassic, Method::kRefined}) {
    std::map<std::string, std::vector<double>> errors;
    std::map<std::string, double> counts;
    for (const auto& [set, file, values] : reference_values()) {
      const Picture picture = read_picture(file);
      auto figures = figures_of(sizer->measure(whole(picture), {.method = method}).at(0), picture.raster);
      counts[set] += figures["count"];
      if (values.at("true_count") > 0) errors[set].push_back(std::abs(figures["d50"] / values.at("true_d50") - 1));
      if (file.filename() != "blank.png") continue;
      EXPECT_EQ(figures["count"], 0);
    }
    for (auto& [set, all] : errors) {
      std::printf("%s on %s: %.0f particles, median D50 error %.2f%%\n",
                  method == Method::kRefined ? "refined" : "classic", set.c_str(), counts[set], 100 * quantile(all));
    }
    if (method == Method::kClassic) continue;
    EXPECT_LE(quantile(errors["iso-discs"]), 0.005);
    EXPECT_LE(quantile(errors["synthetic-rods"]), 0.03);
    EXPECT_LE(quantile(errors["bubbles"]), 0.03);
  }
}

ON_EACH_DEVICE(ReferenceFrames);

TEST(Background, SetsTheThresholdAndPartsBlankFramesFromFaintOnes) {
  REQUIRE_DATA();
  const std::filesystem::path rods = data_dir() / "images/synthetic-rods";
  const Recipe recipe = ImageConfig(camera_config({"background=" + (rods / "blank.png").string()}).settings).recipe;
  EXPECT_NEAR(recipe.threshold, 7.875, 0.001);
  EXPECT_THAT(recipe.blank_range, testing::AllOf(testing::Gt(14), testing::Lt(21)));
}

}  // namespace
}  // namespace millwatch::test
