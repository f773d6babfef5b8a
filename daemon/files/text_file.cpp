#include "daemon/files/text_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <iconv.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "daemon/files/wording.hpp"
#include "pipeline/core/errors.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::files {
namespace {

constexpr std::size_t kChunk = std::size_t{64} << 10;

std::shared_ptr<void> open_converter(const std::string& encoding) {
  if (is_among(lower_case(encoding), "utf-8 utf8")) return nullptr;
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw InputError(
        fmt::format("encoding {} is unknown; use UTF-8, windows-1252, latin1, UTF-16 or another name "
                    "that `iconv --list` prints",
                    in_quotes(encoding)));
  }
  return {converter, iconv_close};
}

[[noreturn]] void refuse_unreadable(std::string_view name) {
  refuse({name}, fmt::format("cannot be read: {}", std::strerror(errno)));
}

}  // namespace

void check_encoding(const std::string& encoding) { open_converter(encoding); }

TextFile::TextFile(std::filesystem::path path, std::string encoding)
    : path_(std::move(path)),
      name_(path_ == "-" ? "standard input" : printable(path_.string(), 400)),
      encoding_(std::move(encoding)) {
  std::error_code reported_on_opening;
  const auto status = std::filesystem::status(path_, reported_on_opening);
  if (path_ == "-" || !is_regular_file(status)) copy_pipe();
}

int TextFile::open_path() const {
  const int descriptor = path_ == "-" ? dup(STDIN_FILENO) : ::open(path_.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) refuse_unreadable(name_);
  return descriptor;
}

void TextFile::copy_pipe() {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> pipe(fdopen(open_path(), "rb"), std::fclose);
  if (!pipe) refuse_unreadable(name_);
  copy_.emplace();
  std::vector<char> chunk(kChunk);
  // An endless line must not fill the disk. What has been copied by then is enough to have it refused.
  for (std::size_t unbroken = 0; unbroken <= 2 * kLongestLine && std::feof(pipe.get()) == 0;) {
    const std::string_view got(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), pipe.get()));
    if (std::ferror(pipe.get()) != 0) refuse_unreadable(name_);
    copy_->append(std::as_bytes(std::span(got)));
    unbroken = got.find_first_of("\r\n") == std::string_view::npos ? unbroken + got.size() : 0;
  }
}

int TextFile::open() const {
  if (!copy_) return open_path();
  lseek(copy_->descriptor(), 0, SEEK_SET);
  return dup(copy_->descriptor());
}

TextStream::TextStream(TextFile& file)
    : file_(file), zip_(gzdopen(file.open(), "rb"), gzclose), converter_(open_converter(file.encoding_)) {
  if (!zip_) refuse_unreadable(file_.name());
  gzbuffer(zip_.get(), kChunk / 2);  // larger requests than twice this are served without a copy
}

std::size_t TextStream::read(std::span<char> text) { return converter_ ? read_converted(text) : read_bytes(text); }

std::size_t TextStream::read_bytes(std::span<char> bytes) {
  const std::size_t wanted = std::min(bytes.size(), file_.length_.value_or(UINT64_MAX) - offset_);
  if (wanted == 0) return 0;
  const int got = gzread(zip_.get(), bytes.data(), wanted);
  int error = Z_OK;
  gzerror(zip_.get(), &error);  // gzread itself does not report a file that is cut short
  if (error == Z_ERRNO) refuse_unreadable(file_.name());
  if (error != Z_OK) {
    refuse({file_.name()}, fmt::format("the gzip data is {}; copy or export the file again",
                                       error == Z_BUF_ERROR ? "cut short" : "damaged"));
  }
  offset_ += got;
  if (got == 0 && file_.length_) refuse({file_.name()}, "became shorter while it was being read; use a copy of it");
  if (got == 0) file_.length_ = offset_;
  return got;
}

std::size_t TextStream::read_converted(std::span<char> text) {
  const std::size_t kept = unconverted_.size();
  unconverted_.resize(kChunk);
  unconverted_.resize(kept + read_bytes(std::span(unconverted_).subspan(kept)));
  if (unconverted_.empty()) return 0;

  char* from = unconverted_.data();
  char* to = text.data();
  std::size_t left = unconverted_.size();
  std::size_t room = text.size();
  // It stops at a character that is invalid or cut short. If that is still so on the next call, nothing is converted.
  iconv(converter_.get(), &from, &left, &to, &room);
  if (left == unconverted_.size()) {
    refuse({file_.name()}, fmt::format("byte {} is not {} text; set encoding to the file's", offset_ - left + 1,
                                       printable(file_.encoding_)));
  }
  unconverted_.erase(unconverted_.begin(), unconverted_.end() - static_cast<std::ptrdiff_t>(left));
  return text.size() - room;
}

}  // namespace millwatch::files
