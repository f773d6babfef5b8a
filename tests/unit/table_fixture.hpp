#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "daemon/files/sensor_table.hpp"
#include "pipeline/core/errors.hpp"
#include "tests/support/environment.hpp"

namespace millwatch::test {

/// All that a SensorTable gives, tag by tag.
struct WholeTable {
  /// Stands for NaN, so that values can be compared.
  static constexpr double kGap = -1e300;

  files::TableSurvey survey;
  std::map<std::string, std::vector<TimePoint>> times;
  std::map<std::string, std::vector<double>> values;
  /// One to a line.
  std::string notes;
};

inline WholeTable read_whole(const std::vector<std::filesystem::path>& paths, const files::TableOptions& options = {},
                             std::size_t batch_size = 7) {
  files::SensorTable table(paths, options);
  WholeTable whole{table.survey()};
  const std::size_t width = whole.survey.tags.size();
  std::vector<TimePoint> all_times;
  for (files::TableBatch batch; table.next(batch, batch_size);) {
    all_times.insert(all_times.end(), batch.times.begin(), batch.times.end());
    for (std::size_t i = 0; i < batch.values.size(); ++i) {
      const std::string& tag = whole.survey.tags.at(batch.tag.empty() ? i % width : batch.tag[i]);
      whole.times[tag].push_back(batch.times.at(batch.tag.empty() ? i / width : i));
      whole.values[tag].push_back(std::isnan(batch.values[i]) ? WholeTable::kGap : batch.values[i]);
    }
  }
  EXPECT_TRUE(std::ranges::is_sorted(all_times));
  EXPECT_EQ(all_times.at(0), whole.survey.first);
  EXPECT_EQ(all_times.back(), whole.survey.last);
  for (const std::string& note : table.notes()) whole.notes += note + '\n';
  return whole;
}

class TableTest : public ::testing::Test {
 protected:
  using Values = std::vector<double>;
  using Times = std::vector<TimePoint>;
  using Names = std::vector<std::string>;
  static constexpr double kGap = WholeTable::kGap;

  /// A time in 2024, UTC.
  static TimePoint at(int month, int day, int hour = 0, int minute = 0, int second = 0) {
    using namespace std::chrono;
    return sys_days{2024y / month / day} + hours{hour} + minutes{minute} + seconds{second};
  }

  WholeTable read(std::string_view text, const files::TableOptions& options = {}) {
    return read_whole({folder_.write("plant.csv", text)}, options);
  }

  std::string refusal_of(const std::vector<std::filesystem::path>& paths, const files::TableOptions& options = {}) {
    try {
      read_whole(paths, options);
    } catch (const InputError& error) {
      return error.what();
    }
    return "it was read";
  }

  std::string refusal(std::string_view text, const files::TableOptions& options = {}) {
    return refusal_of({folder_.write("plant.csv", text)}, options);
  }

  TempDir folder_;
};

}  // namespace millwatch::test
