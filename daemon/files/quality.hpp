#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "daemon/files/wording.hpp"

namespace millwatch::files {

/// Decimal, perhaps as a signed 32-bit number or with ".0", or hexadecimal.
std::optional<std::uint32_t> parse_code(std::string_view cell);
/// The top two bits of 32 are clear.
inline bool is_good_in_ua(std::uint32_t code) { return code >> 30 == 0; }

/// "Good", "Good (local override)", "OK".
bool is_good_word(std::string_view cell);
/// "Bad", "Uncertain", "Questionable" and what begins with them.
bool is_bad_word(std::string_view cell);

/// What a quality column means. Words speak for themselves, but 0 is bad in OPC DA and good in OPC UA, so the whole
/// column is observed before any cell is judged.
class QualityScale {
 public:
  /// `setting` is quality, other than ignore.
  QualityScale(std::string_view setting, std::string_view heading);

  void observe(std::string_view cell);
  /// Refuses a column that could mean either, or has no good value.
  void settle(std::string_view file, Notes& notes);
  /// An empty cell is good. Uncertain is not.
  bool is_good(std::string_view cell);

 private:
  enum class Scale { kOpen, kOpcDa, kOpcUa, kOneCode, kGoodIfSet, kBadIfSet };

  bool judge(std::string_view cell) const;

  Scale scale_ = Scale::kOpen;
  std::string good_code_;
  std::string heading_;

  bool saw_good_word_ = false;
  bool saw_zero_ = false;
  bool saw_da_good_ = false;
  bool saw_ua_fault_ = false;
  std::string other_number_;
  std::string other_word_;

  // Most cells are the same as the one before.
  std::string latest_;
  bool latest_good_ = true;
};

}  // namespace millwatch::files
