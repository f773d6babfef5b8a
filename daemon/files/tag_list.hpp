#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "daemon/files/sensor_table.hpp"
#include "daemon/files/wording.hpp"

namespace millwatch::files {

/// Every column or tag name of all the files, numbered in order of appearance. Those that ever have a number become
/// the table's tags.
class TagList {
 public:
  struct Entry {
    std::string name;
    std::string unit;
    bool has_number = false;
    /// What it holds instead.
    std::string example;
    /// Among the table's tags, after select().
    std::optional<std::uint32_t> index;
  };

  std::uint32_t add(const std::string& name, Place place);
  /// The same for a cell of a long table, and quick when the names come in the same order as before.
  std::uint32_t add_cell(std::string_view cell, Place place) {
    const std::uint32_t guess = latest_ < cells_.size() ? cells_[latest_].follower : 0;
    latest_ = guess < cells_.size() && cells_[guess].text == cell ? guess : look_up(cell, place);
    return cells_[latest_].entry;
  }

  void observe_value(std::uint32_t entry, std::string_view cell, Place place);
  void observe_unit(std::uint32_t entry, std::string_view unit, Place place, Notes& notes);
  /// Puts the tags and their units in the survey. `files` is for the message if there are none.
  void select(TableSurvey& survey, std::string_view files, Notes& notes);

  const Entry& operator[](std::uint32_t entry) const { return entries_[entry]; }

 private:
  struct Cell {
    std::string text;
    std::uint32_t entry = 0;
    /// The cell that came next last time.
    std::uint32_t follower = 0;
  };
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  using Lookup = std::unordered_map<std::string, std::uint32_t, Hash, std::equal_to<>>;

  std::uint32_t look_up(std::string_view cell, Place place);

  std::vector<Entry> entries_;
  Lookup entry_by_name_;
  std::size_t with_numbers_ = 0;
  std::vector<Cell> cells_;
  Lookup cell_by_text_;
  std::uint32_t latest_ = 0;
};

}  // namespace millwatch::files
