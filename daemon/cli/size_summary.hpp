#pragma once

#include "daemon/cli/alarm_list.hpp"
#include "pipeline/images/size_tally.hpp"

namespace millwatch::cli {

/// Boils a camera's events down to one screen. Its frames must list their particles.
class SizeSummary {
 public:
  /// Unless `all` is set, lists are cut short.
  SizeSummary(const images::ImageConfig& config, bool all) : config_(config), all_(all), alarms_(all) {}

  void add(const v1::Event& event);
  std::vector<std::string> lines() const;

 private:
  void add_frame(const v1::Frame& frame);
  std::string course() const;
  std::string headline() const;

  const images::ImageConfig& config_;
  bool all_;
  std::vector<std::string> frame_lines_;
  std::map<v1::Frame::Condition, std::uint64_t> conditions_;
  std::uint64_t frames_ = 0;
  std::uint64_t usable_ = 0;
  images::SizeTally sizes_;
  /// Particles that span over a third of their frame.
  std::uint64_t huge_ = 0;
  std::optional<v1::Baseline> baseline_;
  AlarmList alarms_;
  /// The windows: all, those with size trends, and those that were compared with the baseline.
  std::uint64_t windows_ = 0;
  std::uint64_t sized_ = 0;
  std::uint64_t compared_ = 0;
  std::uint64_t frames_in_windows_ = 0;
  double first_d50_ = 0;
  double last_d50_ = 0;
};

}  // namespace millwatch::cli
