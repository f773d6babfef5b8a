#pragma once

#include <memory>

#include "daemon/feeds/file_feed.hpp"
#include "daemon/files/meters/meter_survey.hpp"

namespace millwatch {

/// Meter readings in any mix of layouts, as messages in time order that say in full what they mean.
class MeterFiles final : public FileFeed {
 public:
  /// With `pick_temperature`, a series that looks like the outdoor temperature is taken as it, unless the settings
  /// name one.
  MeterFiles(const std::vector<std::filesystem::path>& files, const Settings& settings, bool pick_temperature = false);
  ~MeterFiles() override;

  const files::MeterSurvey& survey() const;

  void limit(std::size_t bytes, Duration span) override;
  bool next() override;
  const v1::Header& header() const override;
  std::span<const std::byte> frame() const override;

  Duration elapsed() const override;
  double share_read() const override;
  std::uint64_t rows_read() const override;
  std::string sent_to(const std::string& stream) const override;
  std::vector<std::string> notes() const override;

 private:
  class Packer;
  std::unique_ptr<Packer> packer_;
};

}  // namespace millwatch
