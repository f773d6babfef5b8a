#pragma once

#include <map>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/csv_file.hpp"

namespace millwatch::cli {

/// Writes the hits, events and clusters of acoustic streams to those CSV files that are asked for.
class BurstTables {
 public:
  /// Throws InputError.
  explicit BurstTables(const BurstFiles& files);

  void add(const v1::Event& event);
  /// Throws unless all has been written.
  void close();

 private:
  /// It waits for as long as a cluster may yet claim it.
  struct Row {
    std::string cells;
    std::string cluster;
    std::uint32_t family = 0;
  };

  void add_burst(const v1::Event& event);
  void add_cluster(const v1::Event& event);
  void write_rows(std::map<std::uint64_t, Row>& rows, std::size_t but);

  std::optional<CsvFile> hits_;
  std::optional<CsvFile> bursts_;
  std::optional<CsvFile> clusters_;
  /// By stream and number.
  std::map<std::string, std::map<std::uint64_t, Row>> rows_;
};

}  // namespace millwatch::cli
