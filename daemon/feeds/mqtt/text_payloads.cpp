#include "daemon/feeds/mqtt/text_payloads.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "daemon/files/numbers.hpp"
#include "daemon/files/quality.hpp"
#include "daemon/files/stamps.hpp"
#include "daemon/publish/event_text.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::mqtt {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;
using Quality = v1::SparseSamples::Quality;
using Words = std::initializer_list<std::string_view>;

constexpr int kDeepest = 8;
constexpr std::size_t kLongestUnit = 32;
/// One more than a tag may have, so that a longer one is refused and not cut.
constexpr std::size_t kLongestPath = 257;

bool is_among(const std::string& text, Words words) { return std::ranges::count(words, lower_case(text)) > 0; }

/// Keys may be in any letter case.
const json* member(const json& object, Words keys) {
  for (auto entry = object.begin(); entry != object.end(); ++entry) {
    if (is_among(entry.key(), keys)) return &*entry;
  }
  return nullptr;
}

std::string text_of(const json& value) {
  return value.is_string() ? value.get<std::string>() : value.is_primitive() ? value.dump() : "...";
}

/// As OPC UA's JSON has it: a code whose top two bits are not clear, its name, or an object with those.
bool is_bad_status(const json& status) {
  const auto is_bad = [](const json& part) {
    return part.is_number() ? part.get<double>() >= (1 << 30) : files::is_bad_word(text_of(part));
  };
  return status.is_object() ? std::any_of(status.begin(), status.end(), is_bad) : is_bad(status);
}

/// Its size tells its unit, for any time since 2001.
TimePoint from_epoch(const std::string& text, double number) {
  const Duration unit = number < 1e11 ? 1s : number < 1e14 ? 1ms : number < 1e17 ? 1us : Duration{1};
  const double seconds = number * to_seconds(unit);
  if (seconds < 1e9 || seconds >= to_seconds(kLatestTime.time_since_epoch()))
    throw BadData(fmt::format("the time {} is not from 2001 to 2150 in s, ms, us or ns since 1970", printable(text)));
  return files::parse_epoch(text, unit)
      .value_or(TimePoint{std::chrono::round<Duration>(std::chrono::duration<double>(seconds))});
}

}  // namespace

/// Of one payload.
class TextPayloads::Reading {
 public:
  /// What an object passes on to those within it.
  struct Context {
    std::optional<TimePoint> time;
    Quality quality = v1::SparseSamples::GOOD;
    std::string path;
    /// Of the sensor or device that it is about, if it says.
    std::string id;
    bool in_list = false;
    int depth = 0;
  };

  Reading(TextPayloads& reader, const Publication& from, bool on_change)
      : reader_(reader), from_(from), on_change_(on_change && reader.harvest_.can_hold()) {}

  /// NaN for a word that says that there is no value.
  std::optional<double> number_in(std::string_view text) const {
    const std::string word(trim(text));
    const char mark = reader_.settings_.text(kDecimal) == "comma" ? ',' : '.';
    if (const auto number = files::parse_plain_number(word.substr(word.starts_with('+') ? 1 : 0), mark)) return number;
    if (is_among(word, {"true", "on"})) return 1;
    if (is_among(word, {"false", "off"})) return 0;
    if (is_among(word, {"nan", "null", "none", "unavailable", "unknown"}) || files::is_bad_word(word)) return NAN;
    return std::nullopt;
  }

  void take_value(const std::string& text, const Context& context, const std::string& unit = "") {
    if (const auto number = number_in(text)) return take(*number, context, unit);
    reader_.harvest_.release(tag_in(context));
    throw BadData(
        fmt::format("'{}' is no value; send a bare number such as 21.5, true or false, or JSON. For 21,5, "
                    "set decimal: comma",
                    printable(text)));
  }

  void walk(const json& value, Context context) {
    if (++context.depth > kDeepest) throw BadData(fmt::format("the JSON is nested over {} deep", kDeepest));
    if (value.is_object()) return walk_object(value, std::move(context));
    if (value.is_array()) {
      context.in_list = true;
      for (const json& item : value) {
        if (item.is_object()) reader_.harvest_.attempt(from_, [&] { walk(item, context); });
      }
    } else if (value.is_number()) {
      take(value.get<double>(), context);
    } else if (const auto number = number_in(text_of(value))) {
      take(*number, context);
    } else if (on_change_) {
      reader_.harvest_.release(tag_in(context));
    }
  }

  bool found_any() const { return found_any_; }

 private:
  std::string tag_in(const Context& context) const {
    if (!context.path.empty()) return reader_.harvest_.tag_of(from_, context.path, context.path, context.id);
    return reader_.harvest_.tag_of(from_, from_.topic.substr(from_.topic.rfind('/') + 1), from_.topic, context.id);
  }

  void take(double value, const Context& context, const std::string& unit = "") {
    found_any_ = true;
    // A value from the broker's memory shows how things are now only if changes are all that is sent.
    if (from_.retained && !on_change_ && !context.time) return;
    const TimePoint time =
        from_.retained && on_change_ ? from_.arrival.wall : context.time.value_or(from_.arrival.wall);
    const Sample sample{tag_in(context), time, value, context.quality, unit};
    if (!taken_.emplace(sample.tag, context.time.value_or(time)).second) {
      throw BadData(fmt::format("it has '{}' twice for one time; give each an id and set mqtt.tag to "
                                "'{{id}}.{{field}}', or give each a time",
                                printable(sample.tag)),
                    FeedProblem::kClash);
    }
    const bool by_topic = context.id.empty() || reader_.harvest_.ignores_ids();
    reader_.harvest_.take(
        sample, Origin(by_topic ? std::string(from_.topic) : fmt::format("{}, id {}", from_.topic, context.id)),
        on_change_, from_.arrival);
  }

  void walk_object(const json& object, Context context) {
    // Outside a list, a number may as well count the messages.
    const auto id_in = [&, in_list = std::exchange(context.in_list, false)](Words keys) -> const json* {
      const json* found = member(object, keys);
      return found != nullptr && (found->is_string() || (in_list && found->is_number())) ? found : nullptr;
    };
    const json* name = id_in({"tag", "name", "id", "sensor"});
    const json* id = name != nullptr ? name : id_in({"device", "device_id", "deviceid", "sensor_id", "sensorid"});
    if (id != nullptr) context.id = text_of(*id).substr(0, kLongestPath);
    // Alone, these letters may be a voltage and a temperature.
    const bool terse = name != nullptr && object.contains("v") && object.contains("t");
    const json* value = member(object, {terse ? "v" : "value"});
    const json* time = terse ? member(object, {"t"}) : member(object, {"sourcetimestamp"});
    if (time == nullptr) time = member(object, {"time", "timestamp", "ts"});
    const json* quality = value != nullptr ? member(object, {"quality", "q"}) : member(object, {"quality"});
    if (reader_.settings_.text(kQuality) == "ignore") quality = nullptr;
    if (time != nullptr) context.time = time_in(text_of(*time));
    if (quality != nullptr) context.quality = quality_in(text_of(*quality));
    if (const json* status = value != nullptr ? member(object, {"statuscode", "status"}) : nullptr;
        status != nullptr && is_bad_status(*status))
      context.quality = v1::SparseSamples::BAD;

    if (value != nullptr && value->is_primitive()) {
      if (name != nullptr) context.path = context.id;
      const json* given = member(object, {"unit"});
      const std::string unit =
          given != nullptr && given->is_string() ? as_utf8(printable(text_of(*given), kLongestUnit)) : "";
      return value->is_number() ? take(value->get<double>(), context, unit)
                                : take_value(text_of(*value), context, unit);
    }
    const std::string prefix = context.path.empty() ? "" : context.path.substr(0, kLongestPath) + ".";
    for (auto entry = object.begin(); entry != object.end(); ++entry) {
      if (&*entry == time || &*entry == quality || &*entry == id) continue;
      Context inner = context;
      if (entry->is_primitive() || !is_among(entry.key(), {"value", "values", "fields", "data", "metrics"}))
        inner.path = prefix + entry.key().substr(0, kLongestPath);
      reader_.harvest_.attempt(from_, [&] { walk(*entry, std::move(inner)); });
    }
  }

  TimePoint time_in(const std::string& text) {
    if (const auto number = files::parse_plain_number(text, '.')) return from_epoch(text, *number);
    const std::optional<files::Stamp> stamp = files::parse_stamp(text);
    const std::string order = reader_.settings_.text(kDateOrder);
    if (stamp && stamp->order_open && order == "auto")
      throw BadData(fmt::format("the time '{}' may have its day or its month first; set date_order", printable(text)));
    const auto midnight =
        stamp ? stamp->midnight(order == "month_first" ? files::DateOrder::kMonthFirst : files::DateOrder::kDayFirst)
              : std::nullopt;
    if (!midnight)
      throw BadData(fmt::format("'{}' is no time; write 2025-03-27T06:00:00Z, or count from 1970", printable(text)));
    if (stamp->offset) return *midnight + stamp->clock - *stamp->offset;
    // In the hour that is repeated, live data is of the instant that is nearer to now.
    const auto [earlier, later, exists] = reader_.clock_.instants(*midnight + stamp->clock);
    return from_.arrival.wall - earlier < later - from_.arrival.wall ? earlier : later;
  }

  Quality quality_in(const std::string& text) const {
    const std::string scale = reader_.settings_.text(kQuality);
    const auto by = [](bool good) { return good ? v1::SparseSamples::GOOD : v1::SparseSamples::BAD; };
    if (lower_case(text).starts_with("uncertain")) return v1::SparseSamples::UNCERTAIN;
    if (is_among(text, {"true", "false"})) return by(lower_case(text) == "true");
    if (files::is_good_word(text) || files::is_bad_word(text)) return by(files::is_good_word(text));
    if (scale != "auto") return by(files::QualityScale(scale, "quality").is_good(text));
    // Any other number may be a product's quality.
    if (const double code = files::parse_plain_number(text, '.').value_or(0); code == std::floor(code)) {
      if (code >= 192 && code < 256) return by(true);
      if ((code > 3 && code < 36) || (code >= 64 && code < 92) || code >= (1 << 30)) return by(false);
    }
    throw BadData(fmt::format(
        "the quality '{}' may be good or bad; set quality to opc_da, opc_ua, ignore or the code that means good",
        printable(text)));
  }

  TextPayloads& reader_;
  const Publication& from_;
  bool on_change_;
  bool found_any_ = false;
  std::set<std::pair<std::string, TimePoint>> taken_;
};

TextPayloads::TextPayloads(const Settings& settings, Harvest& harvest)
    : settings_(settings), harvest_(harvest), clock_(settings.text(kZone), false) {}

void TextPayloads::read(const Publication& publication, bool on_change) {
  std::string_view text = publication.payload;
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  text = trim(text.substr(0, text.find_last_not_of('\0') + 1));  // some controllers send a string's end along
  if (text.empty()) return;                                      // that is how a retained value is deleted
  Reading reading(*this, publication, on_change);
  if (text[0] != '{' && text[0] != '[') {
    const bool quoted = text.size() > 1 && text.front() == '"' && text.back() == '"';
    return reading.take_value(std::string(quoted ? text.substr(1, text.size() - 2) : text), {});
  }
  json payload;
  try {
    payload = json::parse(text);
  } catch (const json::exception& error) {
    const std::string_view why = error.what();
    throw BadData(
        fmt::format("this is no JSON ({}); for NaN, send null", printable(why.substr(why.find(' ') + 1), 160)));
  }
  const std::uint64_t problems = harvest_.problems();
  reading.walk(payload, {});
  if (!reading.found_any() && harvest_.problems() == problems)
    throw BadData(R"(the JSON has no value; send {"flow": 1.5} or {"tag": "flow", "value": 1.5}, or a list of such)");
}

}  // namespace millwatch::mqtt
