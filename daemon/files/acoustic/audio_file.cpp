#include "daemon/files/acoustic/audio_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sndfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "pipeline/core/errors.hpp"

namespace millwatch::files {
namespace {

using Handle = std::unique_ptr<SNDFILE, int (*)(SNDFILE*)>;

/// A header can claim any length, so memory is taken as the samples come.
constexpr std::size_t kReadStep = 1 << 16;

struct Memory {
  static Memory& of(void* self) { return *static_cast<Memory*>(self); }
  static sf_count_t length(void* self) { return std::ssize(of(self).bytes); }
  static sf_count_t tell(void* self) { return of(self).at; }
  static sf_count_t seek(sf_count_t offset, int whence, void* self) {
    const sf_count_t from = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? tell(self) : length(self);
    return of(self).at = from + std::clamp(offset, -from, length(self) - from);
  }
  static sf_count_t read(void* to, sf_count_t count, void* self) {
    count = std::min(count, length(self) - tell(self));
    std::copy_n(of(self).bytes.begin() + tell(self), count, static_cast<std::byte*>(to));
    of(self).at += count;
    return count;
  }

  std::span<const std::byte> bytes;
  sf_count_t at = 0;
};

/// For the formats with sizes of 64 bits, which libsndfile does not hand out.
bool is_shorter_than_it_says(int descriptor, int container) {
  if (container != SF_FORMAT_RF64 && container != SF_FORMAT_W64) return false;
  const bool rf64 = container == SF_FORMAT_RF64;
  std::int64_t size = 0;
  struct stat status{};
  // Either may count padding that was never written.
  constexpr int kPadding = 7;
  return pread(descriptor, &size, sizeof size, rf64 ? 20 : 16) == sizeof size && fstat(descriptor, &status) == 0 &&
         size > status.st_size - (rf64 ? 8 : 0) + kPadding;
}

}  // namespace

struct AudioFile::Source {
  Memory memory;
  SF_VIRTUAL_IO io{Memory::length, Memory::seek, Memory::read, nullptr, Memory::tell};
  SF_INFO info{};
  Handle handle{nullptr, sf_close};
};

AudioFile::AudioFile(const std::filesystem::path& file) : source_(std::make_unique<Source>()) {
  // By its name, libsndfile would take some files without a header for samples.
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) throw InputError(std::strerror(errno));
  source_->handle.reset(sf_open_fd(descriptor, SFM_READ, &source_->info, SF_TRUE));
  describe();
  too_short_ = is_shorter_than_it_says(descriptor, source_->info.format & SF_FORMAT_TYPEMASK);
}

AudioFile::AudioFile(std::span<const std::byte> bytes) : source_(std::make_unique<Source>()) {
  source_->memory.bytes = bytes;
  source_->handle.reset(sf_open_virtual(&source_->io, SFM_READ, &source_->info, &source_->memory));
  describe();
}

AudioFile::~AudioFile() = default;

void AudioFile::describe() {
  if (source_->handle == nullptr)
    throw InputError(fmt::format("it is no WAV, FLAC or .tradb file that can be read ({})", sf_strerror(nullptr)));
  format_.set_channels(source_->info.channels);
  format_.set_sample_rate(source_->info.samplerate);
  format_.set_interleaved(true);
  const auto set = [&](v1::ValueType type, double full_scale) {
    format_.set_type(type);
    format_.set_full_scale(full_scale);
    if (full_scale > 0) format_.set_volts_per_count(1e-6);
    sf_command(source_->handle.get(), SFC_SET_NORM_FLOAT, nullptr, SF_FALSE);
  };
  switch (source_->info.format & SF_FORMAT_SUBMASK) {
    case SF_FORMAT_PCM_S8:
    case SF_FORMAT_PCM_U8:
      return set(v1::INT16, 0x7F00);
    case SF_FORMAT_PCM_16:
      return set(v1::INT16, INT16_MAX);
    case SF_FORMAT_PCM_24:
      return set(v1::FLOAT32, 0x7FFFFF);
    case SF_FORMAT_PCM_32:
      return set(v1::FLOAT32, 0x7FFFFF00);  // these often hold 24 bits
    case SF_FORMAT_FLOAT:
    case SF_FORMAT_DOUBLE:
      return set(v1::FLOAT32, 0);
    default:
      throw InputError("its samples are compressed with loss, which blurs arrivals; save it as PCM, float or FLAC");
  }
}

std::int64_t AudioFile::length() const { return source_->info.frames; }

std::vector<std::byte> AudioFile::read(std::size_t instants) {
  std::vector<std::byte> bytes;
  for (std::size_t done = 0; done < instants;) {
    const auto wanted = static_cast<sf_count_t>(std::min(instants - done, kReadStep));
    bytes.resize((done + wanted) * bytes_per_instant());
    std::byte* to = &bytes[done * bytes_per_instant()];
    const sf_count_t got = format_.type() == v1::INT16
                               ? sf_readf_short(source_->handle.get(), reinterpret_cast<short*>(to), wanted)
                               : sf_readf_float(source_->handle.get(), reinterpret_cast<float*>(to), wanted);
    // The decoder would go on after the damage, with all later samples out of step.
    if (sf_error(source_->handle.get()) != SF_ERR_NO_ERROR)
      throw InputError(
          fmt::format("it is damaged or cut short after sample {} ({})", read_, sf_strerror(source_->handle.get())));
    read_ += got;
    done += got;
    bytes.resize(done * bytes_per_instant());
    if (got < wanted) break;
  }
  return bytes;
}

bool AudioFile::is_cut() const {
  if (too_short_ || (length() != SF_COUNT_MAX && read_ < length())) return true;
  // libsndfile shortens the length of a WAV file to what is there.
  SF_CHUNK_INFO chunk{.id = "data", .id_size = 4};
  SF_CHUNK_ITERATOR* found = sf_get_chunk_iterator(source_->handle.get(), &chunk);
  if (found == nullptr || sf_get_chunk_size(found, &chunk) != SF_ERR_NO_ERROR || chunk.datalen >= 0x7FFF0000)
    return false;
  const int kind = source_->info.format & SF_FORMAT_SUBMASK;
  const int sample_bytes = kind == SF_FORMAT_DOUBLE      ? 8
                           : kind == SF_FORMAT_PCM_24    ? 3
                           : kind == SF_FORMAT_PCM_16    ? 2
                           : format_.type() == v1::INT16 ? 1
                                                         : 4;
  return chunk.datalen > (read_ + 1) * sample_bytes * format_.channels();
}

void write_wav(const std::filesystem::path& file, std::span<const std::int16_t> samples, int channels, int rate) {
  const std::size_t length = samples.size() / channels;
  std::vector<std::int16_t> interleaved(samples.size());
  for (std::size_t i = 0; i < samples.size(); ++i) interleaved[i % length * channels + i / length] = samples[i];
  SF_INFO info{.samplerate = rate, .channels = channels, .format = SF_FORMAT_WAV | SF_FORMAT_PCM_16};
  const Handle handle(sf_open(file.c_str(), SFM_WRITE, &info), sf_close);
  if (handle == nullptr ||
      sf_write_short(handle.get(), interleaved.data(), std::ssize(interleaved)) != std::ssize(interleaved))
    throw InputError(fmt::format("cannot write {}: {}", file.string(), sf_strerror(handle.get())));
}

}  // namespace millwatch::files
