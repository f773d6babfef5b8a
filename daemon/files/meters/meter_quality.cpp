#include "daemon/files/meters/meter_quality.hpp"

#include <algorithm>

#include "daemon/files/meters/meter_headings.hpp"
#include "daemon/files/numbers.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::files {

std::optional<Grade> parse_grade(std::string_view cell) {
  std::string word = lower_case(cell);
  // The digits after a flag give the method of the estimate.
  if (word.size() == 3 && is_digit(word[1]) && is_digit(word[2]) && !is_digit(word[0])) word.resize(1);
  if (is_among(word, "a act actual measured metered real") || is_good_word(word)) return Grade::kActual;
  if (is_among(word, "e s f est sub interpolated") || word.starts_with("estimat") || word.starts_with("substitut") ||
      word.starts_with("final sub") || word.starts_with("uncertain")) {
    return Grade::kEstimate;
  }
  if (is_among(word, "n null missing invalid") || is_bad_word(word)) return Grade::kMissing;
  return std::nullopt;
}

GradeScale::GradeScale(std::string_view setting, std::string_view heading)
    : others_(setting, heading),
      good_(lower_case(setting)),
      marks_estimates_(has_word(heading, "estimated estimate")) {}

std::optional<Grade> GradeScale::known(std::string_view cell) const {
  const std::string word = lower_case(cell);
  if (word.empty() || word == good_) return Grade::kActual;
  if (marks_estimates_ && is_among(word, "y yes true 1 x *")) return Grade::kEstimate;
  if (marks_estimates_ && is_among(word, "n no false 0")) return Grade::kActual;
  return parse_grade(word);
}

void GradeScale::observe(std::string_view cell) {
  if (cell == observed_) return;
  observed_ = cell;
  if (!known(cell) || is_good_word(cell)) others_.observe(cell);
}

Grade GradeScale::grade(std::string_view cell) {
  if (cell != graded_) {
    graded_ = cell;
    const auto grade = known(cell);
    grade_ = grade ? *grade : others_.is_good(cell) ? Grade::kActual : Grade::kMissing;
  }
  return grade_;
}

}  // namespace millwatch::files
