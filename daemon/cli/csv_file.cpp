#include "daemon/cli/csv_file.hpp"

#include <fmt/core.h>

#include <cstring>

#include "pipeline/core/errors.hpp"

namespace millwatch::cli {

CsvFile::CsvFile(std::filesystem::path file, std::string_view header) : file_(std::move(file)), out_(file_) {
  if (!out_) throw InputError(fmt::format("cannot write {}: {}", file_.string(), std::strerror(errno)));
  add(header);
}

void CsvFile::close() {
  if (!out_.flush()) throw std::runtime_error(fmt::format("cannot write {}: {}", file_.string(), std::strerror(errno)));
}

}  // namespace millwatch::cli
