#pragma once

#include <filesystem>
#include <fstream>
#include <string>

#include "daemon/publish/event_text.hpp"

namespace millwatch::cli {

/// A table for a spreadsheet.
class CsvFile {
 public:
  /// Throws InputError.
  CsvFile(std::filesystem::path file, std::string_view header);

  void add(std::string_view row) { out_ << row << '\n'; }
  /// Throws unless all has been written.
  void close();

 private:
  std::filesystem::path file_;
  std::ofstream out_;
};

}  // namespace millwatch::cli
