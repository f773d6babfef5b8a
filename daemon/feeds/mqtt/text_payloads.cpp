#include "daemon/feeds/mqtt/text_payloads.hpp"

#include <set>

#include "daemon/feeds/mqtt/json_members.hpp"
#include "daemon/files/numbers.hpp"
#include "daemon/files/quality.hpp"
#include "daemon/files/stamps.hpp"
#include "daemon/files/wording.hpp"
#include "daemon/publish/event_text.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::mqtt {
namespace {

using namespace std::chrono_literals;
using files::is_among;
using nlohmann::json;
using Quality = v1::SparseSamples::Quality;

constexpr int kDeepest = 8;
constexpr std::size_t kLongestUnit = 32;
/// One more than a tag may have, so that a longer one is refused and not cut.
constexpr std::size_t kLongestPath = 257;

std::string text_of(const json& value) {
  return value.is_string() ? value.get<std::string>() : value.is_primitive() ? value.dump() : "...";
}

/// As OPC UA's JSON has it: a code whose top two bits are not clear, its name, or an object with those.
bool is_bad_status(const json& status) {
  const auto is_bad = [](const json& part) {
    const std::optional<std::uint32_t> code = files::parse_code(text_of(part));
    return code ? !files::is_good_in_ua(*code) : files::is_bad_word(text_of(part));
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
    /// All of them, as the origin has them.
    std::string ids;
    /// Its values have changed, but are not known.
    bool refused = false;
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
    const std::string lower = lower_case(word);
    if (is_among(lower, "true on")) return 1;
    if (is_among(lower, "false off")) return 0;
    if (is_among(lower, "nan null none unavailable unknown") || files::is_bad_word(word)) return NAN;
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
    if (context.refused) return reader_.harvest_.release(tag_in(context));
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
    try {
      reader_.harvest_.take(sample, Origin(std::string(from_.topic) + context.ids), on_change_, from_.arrival);
    } catch (const BadData& error) {
      if (error.problem() != FeedProblem::kClash || context.ids.empty()) throw;
      throw BadData(fmt::format("{}, or to one without {{id}} if `id` only numbers the messages", error.what()),
                    error.problem());
    }
  }

  void walk_object(const json& object, Context context) {
    JsonMembers members(object, std::exchange(context.in_list, false));
    if (reader_.settings_.text(kQuality) == "ignore") members.quality = nullptr;
    identify(members, context);
    try {
      if (members.time != nullptr) context.time = time_in(text_of(*members.time));
      if (members.quality != nullptr) context.quality = quality_in(text_of(*members.quality), members.value != nullptr);
    } catch (const BadData&) {
      context.refused = true;
      if (on_change_) walk_members(object, members, context);
      throw;
    }
    if (members.status != nullptr && is_bad_status(*members.status)) context.quality = v1::SparseSamples::BAD;
    walk_members(object, members, context);
  }

  void identify(const JsonMembers& members, Context& context) const {
    const auto cut = [](const json* id) { return text_of(*id).substr(0, kLongestPath); };
    for (const json* id : members.ids) {
      if (id == members.name || id != members.doubtful_id || !reader_.harvest_.ignores_ids())
        context.ids.append(kIdMark).append(cut(id));
    }
    if (members.name != nullptr) context.path = cut(members.name);
    const auto other = std::ranges::find_if(members.ids, [&](const json* id) { return id != members.name; });
    if (other != members.ids.end()) {
      context.id = cut(*other);
    } else if (context.id.empty() && members.name != nullptr) {
      context.id = context.path;
    }
  }

  void walk_members(const json& object, const JsonMembers& members, const Context& context) {
    if (const json* value = members.value; value != nullptr && value->is_primitive()) {
      const bool has_unit = members.unit != nullptr && members.unit->is_string();
      const std::string unit = has_unit ? as_utf8(printable(text_of(*members.unit), kLongestUnit)) : "";
      return value->is_number() ? take(value->get<double>(), context, unit)
                                : take_value(text_of(*value), context, unit);
    }
    const std::string prefix = context.path.empty() ? "" : context.path.substr(0, kLongestPath) + ".";
    for (auto entry = object.begin(); entry != object.end(); ++entry) {
      if (members.has_part(*entry)) continue;
      Context inner = context;
      if (entry->is_primitive() || !is_among(lower_case(entry.key()), "value values fields data metrics"))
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

  Quality quality_in(const std::string& text, bool beside_value) const {
    const std::string scale = reader_.settings_.text(kQuality);
    const auto by = [](bool good) { return good ? v1::SparseSamples::GOOD : v1::SparseSamples::BAD; };
    const std::string lower = lower_case(text);
    if (lower.starts_with("uncertain")) return v1::SparseSamples::UNCERTAIN;
    if (is_among(lower, "true false")) return by(lower == "true");
    if (files::is_good_word(text) || files::is_bad_word(text)) return by(files::is_good_word(text));
    if (scale != "auto") return by(files::QualityScale(scale, "quality").is_good(text));
    // Any other number may be a product's quality.
    const std::uint32_t code = files::parse_code(text).value_or(0);
    if (code >= 192 && code < 256) return by(true);
    if (!files::is_good_in_ua(code) || (beside_value && ((code > 3 && code < 36) || (code >= 64 && code < 92))))
      return by(false);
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
    harvest_.forget_topic(publication.topic);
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
