#include "daemon/feeds/image_files.hpp"

#include <fmt/format.h>

#include <bit>
#include <cstring>

#include "daemon/files/folders.hpp"
#include "pipeline/core/text.hpp"
#include "pipeline/images/image_settings.hpp"

namespace millwatch {
namespace {

/// Enough to keep a GPU busy.
constexpr std::size_t kBatchBytes = 4 << 20;
/// For a frame's part of the header.
constexpr std::size_t kLongestName = 300;
/// Of the frames that cannot be read.
constexpr std::uint64_t kMostNamed = 100;

std::string as_name(const std::filesystem::path& path) {
  return files::as_valid_text(path.string(), kLongestName - 30);
}

int pages_in(const std::filesystem::path& path) try {
  return files::ImageFile::open(path)->pages();
} catch (const InputError&) {
  return 1;  // it is reported in its turn
}

unsigned bits_in(const files::Picture& picture) {
  const int channels = picture.raster.channels;
  unsigned bits = 0;
  for (std::size_t i = 0; i < picture.pixels.size(); i += 2 * channels) {
    std::array<std::uint16_t, 3> samples{};
    std::memcpy(samples.data(), &picture.pixels[i], channels < 3 ? 2 : 6);
    bits |= samples[0] | samples[1] | samples[2];
  }
  return bits;
}

}  // namespace

ImageFiles::ImageFiles(const std::vector<std::filesystem::path>& paths, const Settings& settings)
    : interval_(settings.duration(images::kInterval)),
      bits_(static_cast<int>(settings.integer(images::kBits))),
      bits_given_(settings.has(images::kBits)) {
  for (const std::filesystem::path& path : paths) {
    std::error_code error;
    const auto status = std::filesystem::status(path, error);
    if (error) files::refuse({as_name(path)}, "it cannot be read: " + error.message());
    if (!is_directory(status)) {
      sources_.push_back({path, as_name(path.filename())});
      continue;
    }
    for (const auto& file : files::images_in(path, notes_))
      sources_.push_back({file, as_name(file.lexically_relative(path))});
  }
  for (const Source& source : sources_) frames_ += pages_in(source.path);
}

void ImageFiles::limit(std::size_t bytes, Duration span) {
  most_bytes_ = bytes - 2 * kLongestName;
  most_frames_ = std::clamp<std::int64_t>(span / interval_, 1, images::kMostFrames);
}

bool ImageFiles::next() {
  batch_ = reading_.valid() ? reading_.get() : read_batch();
  if (!batch_.header.has_images()) return false;
  read_ += batch_.header.images().count();
  reading_ = std::async(std::launch::async, [this] { return read_batch(); });
  return true;
}

ImageFiles::Batch ImageFiles::read_batch() {
  if (!spare_) spare_ = read_frame();
  if (!spare_) return {};
  Batch batch = *std::exchange(spare_, std::nullopt);
  v1::Images& images = *batch.header.mutable_images();
  const std::size_t each = batch.picture.pixels.size() + kLongestName;
  while (images.count() < most_frames_ && (images.count() + 1) * each <= std::min(most_bytes_, kBatchBytes)) {
    spare_ = read_frame();
    if (!spare_ || spare_->picture.raster != batch.picture.raster) break;
    batch.picture.pixels.insert(batch.picture.pixels.end(), spare_->picture.pixels.begin(),
                                spare_->picture.pixels.end());
    images.add_names(spare_->header.images().names(0));
    images.set_count(images.count() + 1);
    spare_.reset();
  }
  return batch;
}

std::optional<ImageFiles::Batch> ImageFiles::read_frame() {
  while ((file_ && page_ < file_->pages()) || source_ < sources_.size()) {
    std::string page;
    try {
      if (!file_ || page_ == file_->pages()) {
        file_.reset();
        page_ = 0;
        file_ = files::ImageFile::open(sources_[source_++].path);
      }
      if (++page_; file_->pages() > 1) page = fmt::format("#{}", page_);
      Batch batch{.picture = file_->read()};
      prepare(batch.picture);
      batch.header = batch.picture.header();
      batch.header.mutable_images()->add_names(sources_[source_ - 1].name + page);
      return batch;
    } catch (const InputError& error) {
      if (++unreadable_ <= kMostNamed)
        troubles_.push_back(fmt::format("{}{}: {}", as_name(sources_[source_ - 1].path), page, error.what()));
    }
  }
  return std::nullopt;
}

void ImageFiles::prepare(files::Picture& picture) {
  const images::Raster raster = picture.raster;
  if (!first_raster_) first_raster_ = raster;
  if (raster.width != first_raster_->width || raster.height != first_raster_->height) {
    notes_.add(
        "sizes",
        fmt::format(
            "The frames differ in size, as from {} x {} to {} x {} pixels. A pixel is taken to be as large in all.",
            first_raster_->width, first_raster_->height, raster.width, raster.height));
  }
  if (raster.sample_bytes == 2 && used_bits_ < 1U << 15) used_bits_ = used_bits_.value_or(0) | bits_in(picture);
  if (picture.pixels.size() <= most_bytes_) return;
  picture = {{raster.width, raster.height}, images::to_grey(raster, picture.pixels, bits_)};
  if (picture.pixels.size() <= most_bytes_) return;
  throw InputError(
      fmt::format("its {} x {} pixels do not fit into a message of {} bytes; send it with a larger max_message, or "
                  "name it in baseline_file",
                  raster.width, raster.height, most_bytes_));
}

std::string ImageFiles::sent_to(const std::string& stream) const {
  return fmt::format("Sent {} to {}.", count_of(read_, "frame"), stream);
}

std::vector<std::string> ImageFiles::notes() const {
  if (reading_.valid()) reading_.wait();
  std::vector<std::string> notes = notes_.sentences();
  const int used = std::max<int>(std::bit_width(used_bits_.value_or(0)), 8);
  if (used_bits_ && (bits_given_ ? used > bits_ : used <= 14)) {
    notes.push_back(fmt::format(
        "The 16-bit frames use {0} bits, and were read as if they used {1}. If the camera has {0}, set bits to that.",
        used, bits_));
  }
  return notes;
}

void ImageFiles::expect_all_read() const {
  if (unreadable_ == 0) return;
  if (frames_ == 1) throw InputError(troubles_.front());
  throw InputError(fmt::format(
      "{} of {} could not be read:\n  {}{}", unreadable_, count_of(frames_, "frame"), fmt::join(troubles_, "\n  "),
      unreadable_ > kMostNamed ? fmt::format("\n  and {} more", unreadable_ - kMostNamed) : ""));
}

}  // namespace millwatch
