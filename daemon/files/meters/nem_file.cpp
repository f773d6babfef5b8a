// The Australian market's files: NEM12 has a day of intervals to a record, and NEM13 two reads of a register.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "daemon/files/meters/meter_file.hpp"
#include "daemon/files/meters/meter_quality.hpp"

namespace millwatch::files {
namespace {

using namespace std::chrono_literals;

struct Start {
  char delimiter = ',';
  std::uint64_t line = 0;
};

/// Some retailers leave out the 100 record.
std::optional<Start> find_start(TextFile& text) {
  constexpr int kLinesSearched = 20;
  LineReader lines(text);
  for (int i = 0; i < kLinesSearched && lines.next(); ++i) {
    for (const char delimiter : {',', ';', '\t', '|'}) {
      Fields fields(delimiter);
      fields.split(lines.line().substr(0, 200));
      const bool header = fields[0].starts_with("100") && is_among(lower_case(fields[1]), "nem12 nem13");
      const bool channel = fields[0] == "200" && fields[1].size() >= 10 && is_among(fields[8], "5 05 10 15 30 60") &&
                           is_among(lower_case(fields[7]), "wh kwh mwh varh kvarh mvarh");
      if (header || channel) return Start{delimiter, lines.place().line};
    }
  }
  return std::nullopt;
}

char mark_of(std::string_view cell) { return cell.find(',') == std::string_view::npos ? '.' : ','; }

/// 0 unless it is a whole number from 1 to `most`.
std::size_t count_in(std::string_view cell, std::size_t most) {
  const double number = parse_plain_number(cell, '.').value_or(0);
  return number >= 1 && number <= static_cast<double>(most) && number == std::floor(number) ? std::lround(number) : 0;
}

class NemFile final : public MeterFile {
 public:
  NemFile(TextFile text, Start start, MeterContext& context)
      : text_(std::move(text)),
        start_(start),
        context_(context),
        fields_(start.delimiter),
        clock_(context.rules.zone, false) {}

  const std::string& name() const override { return text_.name(); }

  void read() override {
    bool closed = false;
    for (LineReader lines(text_); lines.next();) {
      place_ = lines.place();
      if (place_.line < start_.line) continue;
      fields_.split(lines.line());
      if (fields_.empty_from(0)) continue;
      closed = closed ? !is_among(fields_[0], "100 200 250 300") : fields_[0] == "900";
      if (const std::string fault = read_record(); !fault.empty()) {
        skipped_.add([&] { return fmt::format("{} ({})", place_.text(), fault); });
      }
    }
    store_day();
    if (records_ == 0 && skipped_.count() > 0) refuse({name()}, "no record can be read: " + skipped_.examples());
    context_.skipped.merge(skipped_);
    note(closed);
  }

 private:
  /// Returns what is wrong with it, or "".
  std::string read_record() {
    const std::string_view kind = fields_[0];
    if (kind == "400") return read_qualities();
    store_day();
    if (kind == "300") return read_day();
    if (kind == "500" || kind == "550") return "";
    series_ = kNoSeries;
    if (kind == "200") return read_channel();
    if (kind == "250") return read_register();
    return kind == "100" || kind == "900" ? "" : "no NEM record begins with " + in_quotes(kind);
  }

  std::string take_series(std::string_view unit) {
    if (fields_.noisy() || fields_[1].empty() || fields_[4].empty()) return "no NMI and suffix";
    if (unit.empty()) return "no unit";
    SeriesList& list = context_.series;
    series_ = list.add(list.add_name(fmt::format("{}/{}", fields_[1], fields_[4]), place_),
                       list.add_form({.unit = unit_in_cell(unit), .sized = true, .market = true}), place_);
    return "";
  }

  std::string read_channel() {
    constexpr std::size_t kMinutesInDay = 1440;
    const std::size_t minutes = count_in(fields_[8], kMinutesInDay);
    if (minutes == 0 || kMinutesInDay % minutes != 0) return in_quotes(fields_[8]) + " is no interval in minutes";
    length_ = std::chrono::minutes{minutes};
    return take_series(fields_[7]);
  }

  std::string read_day() {
    if (series_ == kNoSeries) return "no 200 record that can be read comes before it";
    const auto midnight = time_in(fields_[1]);
    if (!midnight) return in_quotes(fields_[1]) + " is not a date";
    const std::size_t count = 24h / length_;
    const std::string_view flag = fields_[2 + count];
    const bool variable = flag == "V" || flag == "v";
    // Until a 400 record says otherwise, an interval of variable quality is not known to be actual.
    const auto grade = variable ? Grade::kEstimate : parse_grade(flag);
    if (!grade || fields_.noisy()) return fmt::format("not {} values and then a quality flag", count);
    const std::string& meter = context_.series.name(context_.series.all()[series_]);
    for (std::size_t i = 0; i < count; ++i) {
      const std::string_view cell = fields_[2 + i];
      double value = 0;
      if (!parse_short_number(cell, '.', value)) value = context_.values.read(cell, mark_of(cell), meter, place_);
      day_.emplace_back(value, *grade);
    }
    midnight_ = *midnight;
    ++records_;
    return "";
  }

  std::string read_qualities() {
    if (day_.empty()) return "no 300 record that can be read comes before it";
    const std::size_t first = count_in(fields_[1], day_.size());
    const std::size_t last = count_in(fields_[2], day_.size());
    const auto grade = parse_grade(fields_[3]);
    if (first == 0 || last < first || !grade) {
      return fmt::format("not a range of intervals from 1 to {} and then a quality flag", day_.size());
    }
    for (std::size_t i = first - 1; i < last; ++i) day_[i].second = *grade;
    return "";
  }

  std::string read_register() {
    const auto from = time_in(fields_[9]);
    const auto to = time_in(fields_[14]);
    if (!from || !to) return in_quotes(fields_[from ? 14 : 9]) + " is not a time";
    const auto length = std::chrono::round<std::chrono::seconds>(*to - *from);
    if (length < kShortestInterval || length > kLongestInterval) return "its reads are not 1m to 400d apart";
    const auto quantity = parse_number(fields_[18], mark_of(fields_[18]));
    if (!quantity) return in_quotes(fields_[18]) + " is not a quantity";
    const auto before = parse_grade(fields_[10]);
    const auto after = parse_grade(fields_[15]);
    if (!after) return in_quotes(fields_[15]) + " is not a quality flag";
    if (std::string fault = take_series(fields_[19]); !fault.empty()) return fault;
    store(*from, length, *quantity, std::max(before.value_or(Grade::kActual), *after));
    series_ = kNoSeries;
    ++records_;
    return "";
  }

  void store_day() {
    TimePoint time = midnight_;
    for (const auto& [value, grade] : day_) store(std::exchange(time, time + length_), length_, value, grade);
    day_.clear();
  }

  void store(TimePoint time, Duration length, double value, Grade grade) {
    if (grade == Grade::kMissing) value = context_.values.discard("N");
    context_.store.add({time, series_, value, length, grade == Grade::kEstimate});
  }

  std::optional<TimePoint> time_in(std::string_view cell) {
    const auto stamp = parse_stamp(cell);
    const auto midnight = stamp && !stamp->order_open ? stamp->midnight(DateOrder::kDayFirst) : std::nullopt;
    if (!midnight || *midnight < kEarliestTime + 48h || *midnight > kLatestTime - 72h) return std::nullopt;
    return *midnight + stamp->clock - standard_offset(std::chrono::year{stamp->year});
  }

  bool on_market_time() const {
    const std::string& zone = context_.rules.zone;
    return zone.starts_with("Australia/") && zone != "Australia/Perth" && zone != "Australia/West";
  }

  Duration standard_offset(std::chrono::year year) {
    if (on_market_time()) return 10h;
    const auto offset_in = [&](int month) {
      const TimePoint face = std::chrono::sys_days{year / month / 15};
      return face - clock_.instants(face).earlier;
    };
    return std::min(offset_in(1), offset_in(7));
  }

  void note(bool closed) {
    Notes& notes = context_.notes;
    if (records_ == 0) notes.add("no records", fmt::format("{} holds no readings.", name()));
    if (!closed) notes.add("900", fmt::format("{} does not end with a 900 record, so it may be cut short.", name()));
    notes.add(clock_.is_utc() ? "NEM times were read at face value, as if they were UTC; set zone, such as "
                                "Australia/Sydney, to read them as market time."
              : on_market_time()
                  ? "NEM times were read as market time, which is UTC+10 all year."
                  : fmt::format("NEM times were read as the standard time of {}, all year.", context_.rules.zone));
  }

  TextFile text_;
  Start start_;
  MeterContext& context_;
  Fields fields_;
  LocalClock clock_;
  Place place_;
  Tally skipped_;
  std::uint64_t records_ = 0;

  // Of the latest 200 record.
  std::uint32_t series_ = kNoSeries;
  Duration length_{};
  // Of the latest 300 record, which waits for any 400 records.
  TimePoint midnight_;
  std::vector<std::pair<double, Grade>> day_;
};

}  // namespace

std::unique_ptr<MeterFile> open_nem_file(TextFile& text, MeterContext& context) {
  const auto start = find_start(text);
  return start ? std::make_unique<NemFile>(std::move(text), *start, context) : nullptr;
}

}  // namespace millwatch::files
