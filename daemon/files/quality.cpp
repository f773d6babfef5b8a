#include "daemon/files/quality.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "daemon/files/numbers.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::files {
namespace {

/// Bits 6 and 7 of 16 are set.
bool is_good_in_da(std::uint32_t code) { return code <= 0xFFFF && (code & 0xC0) == 0xC0; }

}  // namespace

std::optional<std::uint32_t> parse_code(std::string_view cell) {
  if (cell.starts_with("0x") || cell.starts_with("0X")) {
    std::uint32_t code = 0;
    const auto [end, error] = std::from_chars(cell.data() + 2, cell.data() + cell.size(), code, 16);
    return error == std::errc() && end == cell.data() + cell.size() ? std::optional(code) : std::nullopt;
  }
  const auto number = parse_plain_number(cell, cell.find(',') == std::string_view::npos ? '.' : ',');
  if (!number || *number != std::floor(*number) || *number < INT32_MIN || *number > UINT32_MAX) return std::nullopt;
  return static_cast<std::uint32_t>(static_cast<std::int64_t>(*number));
}

bool is_good_word(std::string_view cell) {
  const std::string word = lower_case(cell);
  return word.starts_with("good") || is_among(word, "ok valid gut");
}

bool is_bad_word(std::string_view cell) {
  const std::string word = lower_case(cell);
  return word.starts_with("bad") || word.starts_with("uncertain") || word.starts_with("questionable");
}

QualityScale::QualityScale(std::string_view setting, std::string_view heading) : heading_(heading) {
  if (heading_key(heading) == "isgood") scale_ = Scale::kGoodIfSet;
  if (heading_key(heading) == "questionable") scale_ = Scale::kBadIfSet;
  if (setting == "auto") return;
  scale_ = setting == "opc_da" ? Scale::kOpcDa : setting == "opc_ua" ? Scale::kOpcUa : Scale::kOneCode;
  good_code_ = lower_case(setting);
}

void QualityScale::observe(std::string_view cell) {
  if (cell == latest_ || cell.empty()) return;
  latest_ = cell;
  const auto code = parse_code(cell);
  if (!code) {
    saw_good_word_ = saw_good_word_ || is_good_word(cell);
    if (!is_good_word(cell) && !is_bad_word(cell)) other_word_ = cell;
  } else if (*code == 0) {
    saw_zero_ = true;
  } else if (is_good_in_da(*code)) {
    saw_da_good_ = true;
  } else if (!is_good_in_ua(*code)) {
    saw_ua_fault_ = true;
  } else {
    other_number_ = cell;
  }
}

void QualityScale::settle(std::string_view file, Notes& notes) {
  latest_.clear();
  if (scale_ != Scale::kOpen) return;
  const auto ask = [&](std::string_view found) {
    refuse({file}, fmt::format("quality column {} holds {}; set quality to opc_da (192 is good), opc_ua (0 is good), "
                               "the code or word that means good, or ignore",
                               in_quotes(heading_), found));
  };
  if (saw_da_good_ && saw_ua_fault_) ask("codes of both OPC DA and OPC UA");
  scale_ = saw_da_good_ ? Scale::kOpcDa : Scale::kOpcUa;
  if (saw_da_good_ || saw_ua_fault_) return;
  if (!other_number_.empty()) ask("codes such as " + in_quotes(other_number_) + ", of no known scale");
  if (saw_zero_) {
    // A status of 0 is good everywhere; a quality of 0 is not.
    if (!heading_key(heading_).starts_with("status")) ask("no code but 0, which is bad in OPC DA and good in OPC UA");
    notes.add("status", fmt::format("A {} of 0 was taken to mean good.", in_quotes(heading_)));
  } else if (!saw_good_word_ && !other_word_.empty()) {
    ask("words such as " + in_quotes(other_word_) + ", but never Good");
  }
}

bool QualityScale::is_good(std::string_view cell) {
  if (cell != latest_) {
    latest_ = cell;
    latest_good_ = judge(cell);
  }
  return latest_good_;
}

bool QualityScale::judge(std::string_view cell) const {
  if (cell.empty()) return true;
  const auto code = parse_code(cell);
  if (scale_ == Scale::kOneCode) return code ? code == parse_code(good_code_) : lower_case(cell) == good_code_;
  if (scale_ == Scale::kGoodIfSet) return is_among(lower_case(cell), "true yes 1 wahr");
  if (scale_ == Scale::kBadIfSet) return is_among(lower_case(cell), "false no 0 falsch");
  if (!code) return is_good_word(cell);
  return scale_ == Scale::kOpcDa ? is_good_in_da(*code) : is_good_in_ua(*code);
}

}  // namespace millwatch::files
