#include "daemon/files/temp_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>
#include <utility>

namespace millwatch::files {
namespace {

/// std::filesystem::temp_directory_path() would fail on a missing folder without naming it.
std::filesystem::path system_folder() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

}  // namespace

TempFile::TempFile(std::filesystem::path folder) : folder_(folder.empty() ? system_folder() : std::move(folder)) {
  std::string name = folder_ / "millwatch-XXXXXX";
  descriptor_ = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor_ < 0) fail("create", errno);
  unlink(name.c_str());
}

TempFile::~TempFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

TempFile::TempFile(TempFile&& other) noexcept { *this = std::move(other); }

TempFile& TempFile::operator=(TempFile&& other) noexcept {
  std::swap(folder_, other.folder_);
  std::swap(descriptor_, other.descriptor_);
  std::swap(size_, other.size_);
  return *this;
}

void TempFile::append(std::span<const std::byte> bytes) {
  // The size moves only at the end, so that a failed append leaves no half record.
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t written = pwrite(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(size_ + done));
    if (written < 0 && errno != EINTR) fail("write", errno);
    if (written > 0) done += written;
  }
  size_ += bytes.size();
}

void TempFile::read_at(std::uint64_t offset, std::span<std::byte> bytes) const {
  if (offset > size_ || bytes.size() > size_ - offset) fail("read", ERANGE);
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t got = pread(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (got == 0) fail("read", EIO);
    if (got < 0 && errno != EINTR) fail("read", errno);
    if (got > 0) done += got;
  }
}

void TempFile::fail(const char* action, int error) const {
  const char* advice = folder_ == system_folder() ? " (TMPDIR can name another folder)" : "";
  throw std::system_error(error, std::generic_category(),
                          fmt::format("cannot {} a temporary file in {}{}", action, folder_.string(), advice));
}

}  // namespace millwatch::files
