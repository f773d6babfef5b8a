#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <cstring>
#include <functional>
#include <map>

#include "daemon/config/daemon_settings.hpp"
#include "daemon/feeds/meter_files.hpp"
#include "pipeline/core/errors.hpp"
#include "pipeline/meters/meter_settings.hpp"
#include "tests/support/environment.hpp"

namespace millwatch::test {

/// All that MeterFiles sends, tag by tag.
struct SentMeters {
  files::MeterSurvey survey;
  /// "03-01 00:30 30m 1.5", with "e" after an estimate. A register's has no interval.
  std::map<std::string, std::vector<std::string>> readings;
  /// "ENERGY kWh".
  std::map<std::string, std::string> forms;
  std::size_t dense = 0;
  std::size_t sparse = 0;
  std::size_t largest = 0;
  Duration longest{};
  /// One to a line.
  std::string notes;

  std::vector<std::string> names() const {
    std::vector<std::string> names;
    names.reserve(forms.size());
    for (const auto& form : forms) names.push_back(form.first);
    return names;
  }
};

class MeterFilesTest : public ::testing::Test {
 protected:
  using Lines = std::vector<std::string>;
  using Paths = std::vector<std::filesystem::path>;
  /// A key may come more than once, for a list.
  using Given = std::vector<std::pair<std::string, std::string>>;

  static Settings settings_of(const Given& given) {
    Schema schema = meters::meter_schema();
    for (const Setting* setting : file_schema()) schema.push_back(setting);
    for (const Setting* setting : meter_file_schema()) schema.push_back(setting);
    Settings settings(schema);
    std::map<std::string, Lines> words;
    for (const auto& [key, word] : given) words[key].push_back(word);
    for (const auto& [key, list] : words) settings.set(settings.find(key, "test"), list, "test");
    return settings;
  }

  SentMeters send_all(const Paths& paths, const Given& given = {}) const {
    MeterFiles feed(paths, settings_of(given), pick_temperature_);
    feed.limit(bytes_, span_);
    SentMeters sent{feed.survey()};
    TimePoint first = TimePoint::max();
    TimePoint last = TimePoint::min();
    while (feed.next()) {
      const Period period = take(feed, sent);
      // The parts of a fleet that is split by columns share their times.
      EXPECT_GE(feed.header().has_dense() ? period.end : period.start, last);
      first = std::min(first, period.start);
      last = period.end;
    }
    EXPECT_EQ(first, sent.survey.first);
    EXPECT_EQ(last, sent.survey.last);
    for (const std::string& note : feed.notes()) sent.notes += note + '\n';
    return sent;
  }

  SentMeters send(std::string_view text, const Given& given = {}) const {
    return send_all({folder_.write("site.csv", text)}, given);
  }

  static std::string refusal_in(const std::function<void()>& read) {
    try {
      read();
    } catch (const InputError& error) {
      return error.what();
    }
    return "it was read";
  }

  std::string refusal(std::string_view text, const Given& given = {}) const {
    return refusal_in([&] { send(text, given); });
  }

  /// So many minutes into March 2024.
  static std::string stamp(int minutes) {
    return fmt::format("2024-03-{:02} {:02}:{:02}", 1 + minutes / 1440, minutes / 60 % 24, minutes % 60);
  }

  /// What `piece` gives for each number from `from` up to `to`, joined.
  static std::string each(int from, int to, const std::function<std::string(int)>& piece) {
    std::string text;
    for (int i = from; i < to; ++i) text += piece(i);
    return text;
  }

  /// Values that go up and down, `step` minutes apart.
  static std::string rows(int first, int count, int step, const std::string& meter = "") {
    return each(0, count, [&](int i) { return fmt::format("{}{},{}\n", meter, stamp(first + i * step), 1 + i % 3); });
  }

  TempDir folder_;
  bool pick_temperature_ = true;
  std::size_t bytes_ = std::size_t{1} << 22;
  Duration span_ = Duration::max();

 private:
  static Period take(const MeterFiles& feed, SentMeters& sent) {
    const v1::Header& header = feed.header();
    const v1::Metering& metering = header.metering();
    const bool dense = header.has_dense();
    const auto& tags = dense ? header.dense().tags() : header.sparse().tags();
    const auto& units = dense ? header.dense().units() : header.sparse().units();
    const auto& times = dense ? header.dense().times_ns() : header.sparse().times_ns();
    const int width = dense ? tags.size() : 1;
    EXPECT_EQ(feed.frame().size(), sizeof(double) * times.size() * width);
    EXPECT_LE(tags.size(), 65536);
    EXPECT_TRUE(std::ranges::is_sorted(times));
    EXPECT_TRUE(metering.stamps() == v1::Metering::START && metering.has_zero_is_missing());
    for (int i = 0; i < times.size() * width; ++i) {
      const int row = i / width;
      const int tag = dense ? i % width : static_cast<int>(header.sparse().tag(i));
      const auto measure = metering.measures(metering.measures_size() == 1 ? 0 : tag);
      const Duration length{metering.intervals_ns(metering.intervals_ns_size() == 1 ? 0 : row)};
      const bool estimate =
          !header.sparse().quality().empty() && header.sparse().quality(i) == v1::SparseSamples::UNCERTAIN;
      double value = 0;
      std::memcpy(&value, feed.frame().data() + sizeof value * i, sizeof value);
      sent.forms[tags[tag]] = v1::Metering::Measure_Name(measure) + " " + units[tag];
      sent.readings[tags[tag]].push_back(fmt::format(
          "{} {}{}{}", format_time(from_ns(times[row])).substr(5, 11),
          measure == v1::Metering::REGISTER ? "" : format_duration(length) + " ", value, estimate ? "e" : ""));
    }
    const Period period{from_ns(times[0]), from_ns(times[times.size() - 1])};
    ++(dense ? sent.dense : sent.sparse);
    sent.largest = std::max(sent.largest, header.ByteSizeLong() + feed.frame().size());
    sent.longest = std::max(sent.longest, period.end - period.start);
    return period;
  }
};

}  // namespace millwatch::test
