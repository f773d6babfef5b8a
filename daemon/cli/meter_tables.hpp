#pragma once

#include <functional>
#include <map>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/csv_file.hpp"

namespace millwatch::cli {

/// Writes the results of a stream of meters as CSV (docs/meters.md).
class MeterTables {
 public:
  /// Throws InputError, also if a table would take the place of one of the inputs.
  MeterTables(const MeterOutputs& outputs, const std::vector<std::filesystem::path>& inputs);

  /// Alarms and days.
  void add(const v1::Event& event);
  /// Worst first.
  void add(const v1::Meter& meter);
  void close();

 private:
  void add_row(std::string_view table, const std::string& meter, std::string_view cells);
  void add_thermal(const v1::Meter& meter);

  std::map<std::string_view, CsvFile> tables_;
  int rank_ = 0;
};

/// Calls `take` with each part of the fleet, worst first, until it has had `most` meters.
void read_fleet(v1::MeterRequest request, std::uint32_t most,
                const std::function<v1::Fleet(const v1::MeterRequest&)>& ask,
                const std::function<void(const v1::Fleet&)>& take);

}  // namespace millwatch::cli
