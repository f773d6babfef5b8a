#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "daemon/files/quality.hpp"

namespace millwatch::files {

enum class Grade { kActual, kEstimate, kMissing };

/// "A", "Estimated", "S14", "null".
std::optional<Grade> parse_grade(std::string_view cell);

/// A table's quality column: the flags of meters, and for other cells the scales that sensors have.
class GradeScale {
 public:
  /// `setting` is quality, other than ignore.
  GradeScale(std::string_view setting, std::string_view heading);

  void observe(std::string_view cell);
  void settle(std::string_view file, Notes& notes) { others_.settle(file, notes); }
  Grade grade(std::string_view cell);

 private:
  std::optional<Grade> known(std::string_view cell) const;

  QualityScale others_;
  std::string good_;
  /// The column is headed "Estimated", and says yes or no.
  bool marks_estimates_;
  // Most cells are the same as the one before.
  std::string observed_;
  std::string graded_;
  Grade grade_ = Grade::kActual;
};

}  // namespace millwatch::files
