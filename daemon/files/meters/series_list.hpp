#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "daemon/files/meters/meter_headings.hpp"
#include "daemon/files/meters/spacing.hpp"
#include "daemon/files/wording.hpp"

namespace millwatch::files {

inline constexpr std::uint32_t kNoSeries = std::numeric_limits<std::uint32_t>::max();

enum class Measure : std::uint8_t { kEnergy, kPower, kRegister, kTemperature, kLeftOut };

/// What a file says of some values, apart from whose they are.
struct Form {
  StatedUnit unit;
  /// What the lines above the header give as the unit.
  StatedUnit title;
  /// Its stamps mark the ends of intervals.
  bool ends = false;
  /// Neither the file nor a setting says what they mark.
  bool stamps_assumed = false;
  /// They have no time of day.
  bool dates_only = false;
  /// The file has a multiplier, which `unit` may take in.
  bool scaled = false;
  /// Each reading comes with its length.
  bool sized = false;
  /// The format holds nothing but energy by the interval.
  bool market = false;
  // By its heading.
  bool temperature = false;
  bool power = false;
  bool cumulative = false;
  /// "Reading", which may be a register or not.
  bool reading = false;
  /// It repeats other columns, as their total or as the power that goes with an energy.
  bool spare = false;
  /// It is probably no meter: it has no unit among columns that have one, or the name of another quantity.
  bool doubted = false;
  /// Why it may or may not be a meter, so that the user has to say.
  enum Question : std::uint8_t { kNoQuestion, kLacksUnit, kLikeWeather } question = kNoQuestion;
  /// `unit` is for the meters beside it that state none.
  bool keeps_unit = false;
  /// A column of a wide table, which may turn out to hold no numbers.
  bool column = false;
  /// The only meter of its file, and named by no more than a heading.
  bool lone = false;

  auto operator<=>(const Form&) const = default;
};

/// What one series' readings show, taken in time order.
struct History {
  TimePoint first_row = TimePoint::max();
  TimePoint last_row = TimePoint::min();
  /// Between rows, with or without a number.
  Duration least_row_step = Duration::max();
  /// Of a sized series, the first length.
  Duration length{};
  TimePoint first = TimePoint::max();
  TimePoint last = TimePoint::min();
  Spacing spacing;
  std::uint64_t steps = 0;
  /// Some short step is a little off a round one.
  bool jitters = false;
  double first_value = 0;
  double last_value = 0;
  double highest = -std::numeric_limits<double>::infinity();
  std::uint64_t readings = 0;
  std::uint32_t rises = 0;
  std::uint32_t falls = 0;
  /// Readings for a time that already had another value.
  std::uint32_t clashes = 0;
};

/// The values of one name in one form. A meter has several if its files differ, say in their units.
struct Series {
  std::uint32_t name = 0;
  std::uint32_t form = 0;
  std::uint32_t next_of_name = kNoSeries;
  /// Where it first appears.
  Place place;
  bool in_several_files = false;
  /// How long after a midnight its files begin, if they end on one and do not say what their stamps mark.
  Duration lead{};
  History history;

  // As it is sent.
  Measure measure = Measure::kLeftOut;
  std::uint32_t unit = 0;
  bool unit_assumed = false;
  /// Zero if it changes with time.
  Duration interval{};
};

/// Numbers texts in order of appearance.
class NameList {
 public:
  /// Quick when the names come in the same order as before.
  std::uint32_t add(std::string_view text) {
    const std::uint32_t guess = latest_ < followers_.size() ? followers_[latest_] : 0;
    return latest_ = guess < names_.size() && names_[guess] == text ? guess : look_up(text);
  }
  const std::string& operator[](std::uint32_t number) const { return names_[number]; }
  std::size_t size() const { return names_.size(); }

 private:
  std::uint32_t look_up(std::string_view text);

  std::deque<std::string> names_;
  std::unordered_map<std::string_view, std::uint32_t> numbers_;
  std::vector<std::uint32_t> followers_;
  std::uint32_t latest_ = 0;
};

/// The series of all the files, in order of appearance.
class SeriesList {
 public:
  /// Refuses a cell that is not text, and far more names than a stream can have.
  std::uint32_t add_name(std::string_view cell, Place place);
  std::uint32_t add_form(const Form& form);
  std::uint32_t add(std::uint32_t name, std::uint32_t form, Place place, Duration lead = {});

  std::vector<Series>& all() { return series_; }
  const std::vector<Series>& all() const { return series_; }
  const std::string& name(std::uint32_t name) const { return names_[name]; }
  const std::string& name(const Series& series) const { return names_[series.name]; }
  std::size_t name_count() const { return names_.size(); }
  const Form& form(const Series& series) const { return forms_[series.form]; }

 private:
  NameList names_;
  std::vector<std::uint32_t> first_of_name_;
  std::vector<Form> forms_;
  std::map<Form, std::uint32_t> form_numbers_;
  std::vector<Series> series_;
};

}  // namespace millwatch::files
