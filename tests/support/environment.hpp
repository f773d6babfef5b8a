#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "pipeline/core/backend.hpp"

namespace millwatch::test {

std::filesystem::path source_dir();
/// The public recordings: $MILLWATCH_DATA, or else ../shared/data beside the checkout.
std::filesystem::path data_dir();

/// "cpu" or "gpu". Null if there is no GPU, unless $MILLWATCH_REQUIRE_GPU makes that an error.
const Backend* backend(const std::string& device);

/// Removed with all that is in it.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path write(const std::string& name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

/// Runs each test on both back ends, once ON_EACH_DEVICE has named the suite.
class DeviceTest : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  Kernels& kernels() { return *kernels_; }

 private:
  std::unique_ptr<Kernels> kernels_;
};

}  // namespace millwatch::test

#define ON_EACH_DEVICE(suite) \
  INSTANTIATE_TEST_SUITE_P(On, suite, ::testing::Values("cpu", "gpu"), [](const auto& test) { return test.param; })

#define REQUIRE_DATA()                                                                              \
  if (!std::filesystem::exists(::millwatch::test::data_dir())) {                                    \
    ASSERT_EQ(std::getenv("CI"), nullptr) << "CI needs the recordings: set MILLWATCH_DATA";         \
    GTEST_SKIP() << "no recordings in " << ::millwatch::test::data_dir() << ": set MILLWATCH_DATA"; \
  }
