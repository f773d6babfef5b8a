#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "daemon/files/time_format.hpp"

namespace millwatch::files {

inline constexpr std::string_view kUnitHeadings[] = {"unit units uom engunit engunits engineeringunits eu einheit"};

/// The columns that have no role yet.
class FreeColumns {
 public:
  FreeColumns(const TableShape& shape, const TimeFormat& time) : columns_(shape.columns) {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (!time.uses(i)) free_.push_back(i);
    }
  }

  const std::vector<std::size_t>& indices() const { return free_; }

  std::optional<std::size_t> take_headed(std::span<const std::string_view> lists) {
    for (const std::string_view list : lists) {
      const auto found =
          std::ranges::find_if(free_, [&](auto i) { return is_among(heading_key(columns_[i].name), list); });
      if (found != free_.end()) return take(*found);
    }
    return std::nullopt;
  }

  std::optional<std::size_t> take_first(CellKind kind) {
    const auto found = std::ranges::find(free_, kind, [&](auto i) { return columns_[i].kind; });
    return found != free_.end() ? std::optional(take(*found)) : std::nullopt;
  }

  std::ptrdiff_t count(CellKind kind) const {
    return std::ranges::count(free_, kind, [&](auto i) { return columns_[i].kind; });
  }

  std::size_t take(std::size_t index) {
    std::erase(free_, index);
    return index;
  }

 private:
  const std::vector<Column>& columns_;
  std::vector<std::size_t> free_;
};

/// `setting` is tag_column.
std::vector<std::size_t> take_tag_columns(FreeColumns& free, const std::string& setting, Place header);
/// Whether the column moves by the same amount in nearly every row, as an index or an elapsed time does.
bool moves_evenly(const Sample& sample, std::size_t column);
bool is_index_or_time(const TableShape& shape, const Sample& sample, std::size_t index);
void note_unused(const TableShape& shape, std::span<const std::size_t> indices, std::string_view reason, Notes& notes);

}  // namespace millwatch::files
