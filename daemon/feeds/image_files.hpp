#pragma once

#include <future>

#include "daemon/feeds/file_feed.hpp"
#include "daemon/files/images/image_file.hpp"
#include "daemon/files/wording.hpp"

namespace millwatch {

/// Frames from image files and folders of them, without times. It passes over those that cannot be read, so that one
/// bad file does not cost a batch its thousands of good ones.
class ImageFiles final : public FileFeed {
 public:
  ImageFiles(const std::vector<std::filesystem::path>& paths, const Settings& settings);

  /// Those that cannot be read too.
  std::uint64_t frames() const { return frames_; }

  /// A frame that is larger goes as 8-bit grey, which gives the same result.
  void limit(std::size_t bytes, Duration span) override;
  /// It starts to read the message after it on another thread.
  bool next() override;
  const v1::Header& header() const override { return batch_.header; }
  std::span<const std::byte> frame() const override { return batch_.picture.pixels; }
  const images::Raster& raster() const { return batch_.picture.raster; }

  Duration elapsed() const override { return static_cast<std::int64_t>(read_ - 1) * interval_; }
  double share_read() const override { return static_cast<double>(read_) / static_cast<double>(frames_); }
  std::uint64_t rows_read() const override { return read_; }
  std::string sent_to(const std::string& stream) const override;
  std::vector<std::string> notes() const override;
  void expect_all_read() const override;

 private:
  struct Source {
    std::filesystem::path path;
    std::string name;
  };
  /// Frames of one layout, one after the other.
  struct Batch {
    v1::Header header;
    files::Picture picture;
  };

  Batch read_batch();
  /// The next that can be read, as a batch of one.
  std::optional<Batch> read_frame();
  void prepare(files::Picture& picture);

  Duration interval_;
  int bits_;
  bool bits_given_;
  std::size_t most_bytes_ = SIZE_MAX;
  std::int64_t most_frames_ = images::kMostFrames;
  std::vector<Source> sources_;
  std::uint64_t frames_ = 0;
  Batch batch_;
  std::uint64_t read_ = 0;

  // These belong to the thread that reads.
  files::Notes notes_;
  std::uint64_t unreadable_ = 0;
  std::vector<std::string> troubles_;
  std::size_t source_ = 0;
  std::unique_ptr<files::ImageFile> file_;
  int page_ = 0;
  std::optional<Batch> spare_;
  std::optional<images::Raster> first_raster_;
  /// The bits that are set in any 16-bit grey or colour sample, if there are any samples.
  std::optional<unsigned> used_bits_;
  /// Last, so that its thread ends before what it uses.
  std::future<Batch> reading_;
};

}  // namespace millwatch
