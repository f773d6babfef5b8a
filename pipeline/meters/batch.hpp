#pragma once

#include "pipeline/core/crew.hpp"
#include "pipeline/core/readings.hpp"
#include "pipeline/meters/account.hpp"

namespace millwatch::meters {

/// A checked view of a message, as readings in kWh and Celsius.
class Batch {
 public:
  struct Tag {
    enum Role { kUnwanted, kTemperature, kEnergy, kPower, kRegister };

    Role role = kUnwanted;
    /// To kWh, kW or Celsius: (value - zero) x size.
    double zero = 0;
    double size = 1;

    bool is_meter() const { return role >= kEnergy; }
    bool is_interval() const { return role == kEnergy || role == kPower; }
  };

  struct Row {
    std::uint32_t index;
    Second stamp;
    /// Of the interval that the stamp stands for. The length is 0 if that is not known, as no tag needs it.
    Second start;
    std::int32_t length;
    bool estimated;
    bool bad;
  };

  /// Throws Refused.
  Batch(const Message& message, const MeterConfig& config, const Crew& crew);

  const Readings& readings() const { return readings_; }
  /// One for each of the message's names.
  const std::vector<Tag>& tags() const { return tags_; }
  /// In the order of their times, and else as they came.
  std::vector<Row> rows() const;

  /// Missing values are NaN.
  Reading reading(const Row& row, std::size_t column, const Tag& tag) const {
    const double sent = row.bad ? NAN : readings_.value(row.index, column);
    double value = (sent - tag.zero) * tag.size;
    if (tag.role == Tag::kTemperature) {
      // No weather is beyond this, but placeholders such as -99 and 999 are.
      return {floor_div(row.start, 60) * 60, 0, row.estimated, std::abs(value) <= 70 ? value : NAN};
    }
    if (tag.role == Tag::kPower) value *= static_cast<double>(row.length) / kHour;
    const bool is_register = tag.role == Tag::kRegister;
    if (!(std::abs(value) <= (is_register ? 1e4 : 1) * kMostKwh) || (zero_is_missing_ && sent == 0)) value = NAN;
    return {is_register ? row.stamp : row.start, is_register ? 0 : row.length, row.estimated, value + 0.0};
  }

 private:
  Tag describe(int index, const MeterConfig& config) const;
  void check_intervals(const Message& message, const MeterConfig& config);

  Readings readings_;
  const v1::Metering& metering_;
  bool end_stamps_;
  bool zero_is_missing_;
  /// Of all rows, unless each has its own.
  Second length_ = 0;
  std::vector<Tag> tags_;
};

}  // namespace millwatch::meters
