#pragma once

#include <deque>

#include "daemon/config/config.hpp"
#include "daemon/feeds/mqtt/held_values.hpp"
#include "daemon/feeds/tag_names.hpp"

namespace millwatch::mqtt {

inline constexpr std::string_view kFeedName = "mqtt";
/// In an origin, between the topic and each id.
inline constexpr std::string_view kIdMark = ", id ";

/// What comes from a broker.
struct Publication {
  std::string_view topic;
  std::string_view payload;
  /// It is from the broker's memory, and may be of any age.
  bool retained = false;
  Tick arrival;
};

/// Turns what the payloads say into a stream's messages.
class Harvest {
 public:
  /// The log must outlive it.
  Harvest(const StreamConfig& stream, FeedLog& log);

  /// By `mqtt.tag`, or else `usual`. Throws BadData.
  std::string tag_of(const Publication& from, std::string_view field, std::string_view usual,
                     std::string_view id = "") const;
  /// Whether `mqtt.tag` is set, and leaves the id out.
  bool ignores_ids() const { return !pattern_.empty() && std::ranges::count(pattern_.keys(), "id") == 0; }
  /// A meter's readings are never repeated.
  bool can_hold() const { return held_.has_value(); }
  /// One that `stands` is repeated until its tag has another. Throws BadData.
  void take(const Sample& sample, const Origin& origin, bool stands, const Tick& now);
  /// Its value is no longer known.
  void release(const std::string& tag);
  void forget(const std::string& origin);
  /// Of plain values and JSON.
  void forget_topic(std::string_view topic);
  /// A link is lost or, with no trouble, there.
  void report(const std::string& link, const std::string& trouble);
  void note(const BadData& problem) {
    ++problems_;
    log_.note(stream_, kFeedName, problem);
  }
  std::uint64_t problems() const { return problems_; }
  /// So that one bad value costs no others.
  void attempt(const Publication& from, const std::function<void()>& work);

  /// Lets time pass, and closes the open message.
  void tick(const Tick& now);
  /// Oldest first. The caller takes them away.
  std::deque<Samples> messages;

 private:
  void close_message();
  void send_link(const std::string& name, const std::string& trouble);

  std::string stream_;
  FeedLog& log_;
  TagPattern pattern_;
  TagOwners owners_;
  std::optional<HeldValues> held_;
  Samples open_;
  std::string open_unit_;
  std::map<std::string, std::string> lost_;
  Duration reported_at_{};
  std::uint64_t problems_ = 0;
};

}  // namespace millwatch::mqtt
