#include "daemon/cli/csv_file.hpp"

#include <fmt/core.h>

#include <cstring>
#include <iomanip>

#include "pipeline/core/errors.hpp"

namespace millwatch::cli {

CsvFile::CsvFile(std::filesystem::path file, std::string_view header) : file_(std::move(file)), out_(file_) {
  if (!out_) throw InputError(fmt::format("cannot write {}: {}", file_.string(), std::strerror(errno)));
  add(header);
}

void CsvFile::close() {
  if (!out_.flush()) throw std::runtime_error(fmt::format("cannot write {}: {}", file_.string(), std::strerror(errno)));
}

std::string csv_text(const std::string& text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  const bool formula = first != std::string::npos && text.find_first_of("=+-@") == first;
  std::ostringstream cell;
  cell << std::quoted(formula ? fmt::format("'{}", text) : text, '"', '"');
  return cell.str();
}

}  // namespace millwatch::cli
