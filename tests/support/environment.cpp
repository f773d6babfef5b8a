#include "tests/support/environment.hpp"

#include <cstdlib>
#include <fstream>

#include "daemon/runtime/devices.hpp"
#include "pipeline/core/errors.hpp"

namespace millwatch::test {

std::filesystem::path source_dir() { return MILLWATCH_SOURCE; }

std::filesystem::path data_dir() {
  const char* folder = std::getenv("MILLWATCH_DATA");
  return folder != nullptr ? std::filesystem::absolute(folder) : source_dir().parent_path() / "shared/data";
}

const Backend* backend(const std::string& device) {
  static const auto cpu = cpu_backend();
  if (device == "cpu") return cpu.get();
  static const auto gpu = []() -> std::unique_ptr<Backend> {
    try {
      return gpu_backend();
    } catch (const DeviceError&) {
      if (std::getenv("MILLWATCH_REQUIRE_GPU") != nullptr) throw;
      return nullptr;
    }
  }();
  return gpu.get();
}

TempDir::TempDir() {
  std::string pattern = std::filesystem::temp_directory_path() / "millwatch-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::system_error(errno, std::generic_category(), pattern);
  path_ = pattern;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TempDir::write(const std::string& name, std::string_view content) const {
  std::ofstream(path_ / name, std::ios::binary) << content;
  return path_ / name;
}

void DeviceTest::SetUp() {
  const Backend* device = backend(GetParam());
  if (device == nullptr) GTEST_SKIP() << "no GPU";
  kernels_ = device->open();
}

}  // namespace millwatch::test
