#pragma once

#include "daemon/feeds/file_feed.hpp"
#include "daemon/files/acoustic/audio_file.hpp"
#include "daemon/files/acoustic/vallen_file.hpp"
#include "daemon/files/wording.hpp"

namespace millwatch {

/// Waveforms from WAV, FLAC and .tradb files and folders of them, each a recording of its own. It passes over what
/// cannot be read, so that one bad record does not cost a test its thousands of good ones.
class RecordingFiles final : public FileFeed {
 public:
  RecordingFiles(const std::vector<std::filesystem::path>& paths, const Settings& settings);

  /// Whether they can only be meant as records.
  static bool are_records(const std::vector<std::filesystem::path>& paths, const Settings& settings);

  void limit(std::size_t bytes, Duration span) override;
  bool next() override;
  const v1::Header& header() const override { return header_; }
  std::span<const std::byte> frame() const override { return samples_; }

  Duration elapsed() const override { return first_ ? reached_ - *first_ : Duration{}; }
  double share_read() const override;
  std::uint64_t rows_read() const override { return rows_; }
  std::string sent_to(const std::string& stream) const override;
  std::vector<std::string> notes() const override { return notes_.sentences(); }
  bool pass_over(const std::string& why) override;
  void expect_all_read() const override;

 private:
  struct Source {
    std::filesystem::path path;
    std::string name;
  };

  static std::vector<Source> sources_of(const std::vector<std::filesystem::path>& paths, files::Notes& notes);
  static bool are_records(std::span<const Source> sources, const Settings& settings);
  /// Of the message's file.
  const std::string& name() const { return sources_.at(opened_ - 1).name; }
  void note_trouble(std::string_view what);
  void open(const Source& source);
  std::vector<std::byte> read_audio(std::size_t instants);
  bool read_hit();
  bool read_records();
  bool read_block();
  v1::Waveforms& describe_audio(std::size_t samples, std::size_t count);
  void close_audio();

  bool records_;
  Duration interval_;
  std::size_t split_;
  std::vector<int> channels_;
  std::vector<int> excluded_;
  std::optional<double> rate_;
  /// Without `start`, the stream gives WAV and FLAC files their times.
  bool timed_;
  std::size_t most_bytes_ = 8 << 20;
  Duration most_span_ = Duration::max();

  files::Notes notes_;
  std::vector<Source> sources_;
  std::size_t opened_ = 0;
  std::optional<files::AudioFile> audio_;
  std::optional<files::VallenFile> vallen_;
  /// Of the open file: its instants or records so far, and when it begins.
  std::size_t position_ = 0;
  TimePoint start_;
  /// The block after this one, which tells whether this is the last.
  std::vector<std::byte> ahead_;
  /// Why it cannot be read beyond what has been.
  std::string fault_;

  v1::Header header_;
  std::vector<std::byte> samples_;
  std::optional<TimePoint> first_;
  TimePoint reached_;
  std::uint64_t rows_ = 0;
  files::Tally troubles_;
};

}  // namespace millwatch
