#include "daemon/feeds/recording_files.hpp"

#include <fmt/core.h>

#include <cstring>

#include "daemon/config/periods.hpp"
#include "daemon/files/folders.hpp"
#include "pipeline/acoustic/waves.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kRoomForHeader = 32 << 10;
constexpr std::size_t kMostRecords = 64;
constexpr std::size_t kLongestName = 400;

Duration time_of(std::size_t samples, double rate) {
  return acoustic::Format{.rate = rate}.time_of(static_cast<std::int64_t>(samples));
}

}  // namespace

RecordingFiles::RecordingFiles(const std::vector<fs::path>& paths, const Settings& settings)
    : records_(settings.flag(acoustic::kRecords)),
      interval_(settings.duration(acoustic::kInterval)),
      split_(settings.has(kSplit) ? settings.integer(kSplit) : 0),
      channels_(acoustic::channels_of(settings, kChannels)),
      excluded_(acoustic::channels_of(settings, acoustic::kExclude)),
      rate_(acoustic::frequency_of(settings, kSampleRate)),
      timed_(settings.has(kStart)),
      sources_(sources_of(paths, notes_)),
      reached_(timed_ ? read_time(settings, kStart.key, settings.text(kStart)) : TimePoint{}) {
  if (!records_ && are_records(sources_, settings))
    throw InputError(
        "a .tradb file, or one that is split, holds records, but the stream is continuous; set records: true");
  const bool several = split_ > 0 || sources_.size() > 1;
  if (records_ && several && !settings.has(acoustic::kInterval) &&
      !std::ranges::all_of(sources_, files::VallenFile::is_one, &Source::path)) {
    notes_.add(
        "times",
        fmt::format("WAV and FLAC records have no times, so they are taken as {} apart; set interval to change that.",
                    format_duration(interval_)));
  }
}

std::vector<RecordingFiles::Source> RecordingFiles::sources_of(const std::vector<fs::path>& paths,
                                                               files::Notes& notes) {
  std::vector<Source> sources;
  for (const fs::path& path : paths) {
    if (std::error_code unused; !is_directory(path, unused)) {
      sources.push_back({path, files::as_valid_text(path.filename().string(), kLongestName)});
      continue;
    }
    for (const fs::path& file : files::recordings_in(path, notes))
      sources.push_back({file, files::as_valid_text(file.lexically_relative(path).string(), kLongestName)});
  }
  return sources;
}

bool RecordingFiles::are_records(const std::vector<fs::path>& paths, const Settings& settings) {
  files::Notes unused;
  return are_records(sources_of(paths, unused), settings);
}

bool RecordingFiles::are_records(std::span<const Source> sources, const Settings& settings) {
  return settings.has(kSplit) || std::ranges::any_of(sources, files::VallenFile::is_one, &Source::path);
}

void RecordingFiles::limit(std::size_t bytes, Duration span) {
  most_bytes_ = std::min(most_bytes_, bytes - kRoomForHeader);
  most_span_ = span;
}

bool RecordingFiles::next() {
  while (audio_ || vallen_ || opened_ < sources_.size()) {
    try {
      if (!audio_ && !vallen_) open(sources_[opened_++]);
      if (vallen_ ? read_hit() : records_ ? read_records() : read_block()) return true;
    } catch (const InputError& error) {
      pass_over(error.what());
    }
  }
  return false;
}

void RecordingFiles::note_trouble(std::string_view what) {
  troubles_.add([&] { return fmt::format("{}: {}", name(), what); });
}

// What is wrong with one part of a WAV or FLAC file is wrong with all of it.
bool RecordingFiles::pass_over(const std::string& why) {
  note_trouble(why);
  audio_.reset();
  return true;
}

void RecordingFiles::open(const Source& source) {
  position_ = 0;
  start_ = reached_ + (first_ && records_ ? interval_ : Duration{});
  ahead_.clear();
  fault_.clear();
  if (files::VallenFile::is_one(source.path)) {
    vallen_.emplace(source.path);
    return;
  }
  const v1::Waveforms& format = audio_.emplace(source.path).format();
  if (format.channels() > acoustic::kMostChannels)
    throw InputError(fmt::format("it has {} channels; use up to {}", format.channels(), acoustic::kMostChannels));
  if (!channels_.empty() && channels_.size() != format.channels())
    throw InputError(
        fmt::format("it has {}, but channels lists {}", count_of(format.channels(), "channel"), channels_.size()));
  if (const double rate = rate_.value_or(format.sample_rate());
      rate < acoustic::kLowestRate || rate > acoustic::kHighestRate)
    throw InputError(
        fmt::format("its sample rate is {} Hz; set sample_rate to the true one, from 1kHz to 100MHz", rate));
}

std::vector<std::byte> RecordingFiles::read_audio(std::size_t instants) {
  if (!fault_.empty()) throw InputError(fault_);
  const std::int64_t before = audio_->position();
  std::vector<std::byte> bytes = audio_->read(instants);
  const std::size_t width = audio_->format().channels();
  const std::size_t floats = audio_->format().type() == v1::FLOAT32 ? bytes.size() / 4 : 0;
  for (std::size_t i = 0; i < floats; ++i) {
    float sample = 0;
    std::memcpy(&sample, &bytes[4 * i], 4);
    if (std::abs(sample) <= acoustic::kLargestSample) continue;
    const int channel = channels_.empty() ? static_cast<int>(i % width) + 1 : channels_[i % width];
    if (std::ranges::count(excluded_, channel) > 0) continue;
    fault_ = fmt::format("sample {} of channel {} is {}; mend the file, or exclude the channel", before + i / width,
                         channel, sample);
    const std::size_t whole = !records_ ? 1 : split_ > 0 ? split_ : instants;
    bytes.resize(i / width / whole * whole * width * 4);
    if (bytes.empty()) throw InputError(fault_);
    break;
  }
  return bytes;
}

bool RecordingFiles::read_hit() {
  if (position_ == vallen_->records()) {
    vallen_.reset();
    return false;
  }
  files::VallenFile::Record record = vallen_->read(position_++);
  v1::Waveforms& out = *header_.mutable_waveforms() = std::move(record.format);
  out.add_times_ns(to_ns(start_ + record.start));
  out.add_names(name());
  samples_ = std::move(record.samples);
  first_ = first_.value_or(start_ + record.start);
  reached_ = std::clamp(start_ + record.start, reached_, kLatestTime);
  ++rows_;
  return true;
}

bool RecordingFiles::read_records() {
  const std::size_t size = audio_->bytes_per_instant();
  const std::size_t wanted =
      split_ == 0 ? 1
                  : std::clamp<std::size_t>(std::min<std::size_t>(most_bytes_ / size / split_, most_span_ / interval_),
                                            1, kMostRecords);
  samples_ = read_audio(split_ == 0 ? acoustic::kLongestRecord + 1 : wanted * split_);
  const std::size_t length = split_ == 0 ? samples_.size() / size : split_;
  const std::size_t count = samples_.empty() ? 0 : samples_.size() / size / length;
  if (const std::size_t rest = samples_.size() / size - count * length; rest > 0)
    note_trouble(fmt::format("the last {} are no whole record; check split", count_of(rest, "sample")));
  if (count == 0) {
    close_audio();
    return false;
  }
  if (length < acoustic::kShortestRecord || length > acoustic::kLongestRecord) {
    throw InputError(fmt::format("a record has {} to {} samples; set split, or records: false",
                                 acoustic::kShortestRecord, acoustic::kLongestRecord));
  }
  samples_.resize(count * length * size);
  v1::Waveforms& out = describe_audio(length, count);
  for (std::size_t i = 0; i < count; ++i, position_ += length) {
    reached_ = std::min(position_ == 0 ? start_ : reached_ + interval_, kLatestTime);
    if (timed_) out.add_times_ns(to_ns(reached_));
  }
  rows_ += count;
  return true;
}

bool RecordingFiles::read_block() {
  const double rate = rate_.value_or(audio_->format().sample_rate());
  const std::size_t size = audio_->bytes_per_instant();
  const auto instants = static_cast<std::size_t>(std::clamp(
      to_seconds(most_span_) * rate, 1.0, std::floor(static_cast<double>(most_bytes_) / static_cast<double>(size))));
  samples_ = position_ == 0 ? read_audio(instants) : std::move(ahead_);
  if (samples_.empty()) {
    close_audio();
    return false;
  }
  ahead_.clear();
  v1::Waveforms& out = describe_audio(samples_.size() / size, 1);
  if (timed_) out.add_times_ns(to_ns(start_ + time_of(position_, rate)));
  position_ += out.samples();
  rows_ += out.samples();
  reached_ = start_ + time_of(position_, rate);
  try {
    ahead_ = read_audio(instants);
  } catch (const InputError& error) {
    pass_over(error.what());
  }
  out.set_last(ahead_.empty());
  return true;
}

v1::Waveforms& RecordingFiles::describe_audio(std::size_t samples, std::size_t count) {
  v1::Waveforms& out = *header_.mutable_waveforms() = audio_->format();
  out.set_samples(samples);
  out.set_count(count);
  if (rate_) out.set_sample_rate(*rate_);
  out.mutable_channel_numbers()->Add(channels_.begin(), channels_.end());
  for (std::size_t i = 0; i < count; ++i) out.add_names(name());
  first_ = first_.value_or(start_);
  return out;
}

void RecordingFiles::close_audio() {
  if (audio_->is_cut()) throw InputError(fmt::format("it is cut short after {}", count_of(position_, "sample")));
  if (position_ == 0 && samples_.empty()) throw InputError("it holds no samples");
  audio_.reset();
}

double RecordingFiles::share_read() const {
  const double whole = vallen_  ? static_cast<double>(vallen_->records())
                       : audio_ ? static_cast<double>(audio_->length())
                                : 0;
  const double left = whole > 0 ? std::max(1 - static_cast<double>(position_) / whole, 0.0) : 0;
  return (static_cast<double>(opened_) - left) / static_cast<double>(sources_.size());
}

std::string RecordingFiles::sent_to(const std::string& stream) const {
  return fmt::format("Sent {} to {}.",
                     records_ ? count_of(rows_, "record") : count_of(rows_, "sample") + " of each channel", stream);
}

void RecordingFiles::expect_all_read() const {
  if (troubles_.count() > 0) throw InputError("not all could be read: " + troubles_.examples());
}

}  // namespace millwatch
