#pragma once

#include "daemon/cli/alarm_list.hpp"

namespace millwatch::cli {

/// What `analyze acoustic` says without --json.
class BurstSummary {
 public:
  /// With `all`, it lists every event, cluster and alarm.
  BurstSummary(bool has_sensors, bool all) : has_sensors_(has_sensors), all_(all), alarms_(all) {}

  void add(const v1::Event& event);
  std::vector<std::string> lines() const;

 private:
  void add_counts(std::vector<std::string>& lines) const;
  void add_noise(std::vector<std::string>& lines) const;
  void add_clusters(std::vector<std::string>& lines) const;

  bool has_sensors_;
  bool all_;
  std::uint64_t hits_ = 0;
  std::uint64_t events_ = 0;
  std::uint64_t passed_ = 0;
  std::uint64_t located_ = 0;
  std::uint64_t unclustered_ = 0;
  std::map<int, std::uint64_t> flags_;
  /// By channel: the arrivals that were left out, and the lowest noise in dB.
  std::map<std::uint32_t, std::uint64_t> dropped_;
  std::map<std::string, double> noises_;
  std::vector<std::string> listed_;
  /// Each at its largest, by id.
  std::map<std::string, v1::Cluster> clusters_;
  std::optional<double> b_value_;
  AlarmList alarms_;
};

}  // namespace millwatch::cli
