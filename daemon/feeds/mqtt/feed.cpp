#include "daemon/feeds/mqtt/feed.hpp"

#include <mosquitto.h>
#include <spdlog/spdlog.h>

#include "daemon/config/feeds.hpp"
#include "daemon/feeds/deliveries.hpp"
#include "daemon/runtime/clock.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::mqtt {
namespace {

using namespace std::chrono_literals;

/// What comes within this time shares one message, and one sync of the journal.
constexpr auto kGathering = 20ms;
constexpr auto kRetryPause = 500ms;
/// A broker may lock out a user who keeps trying a wrong password.
constexpr auto kRefusalPause = 5s;
constexpr std::size_t kLargestPayload = 4 << 20;

bool is_covered(const std::string& topic, const std::vector<std::string>& filters) {
  return std::ranges::any_of(filters, [&](const std::string& filter) {
    // A shared subscription is "$share/GROUP/FILTER".
    const std::size_t start = filter.starts_with("$share/") ? filter.find('/', 7) + 1 : 0;
    bool matches = false;
    mosquitto_topic_matches_sub(&filter[start], topic.c_str(), &matches);
    return matches;
  });
}

bool is_alarm_event(std::string_view payload) {
  return payload.starts_with(R"({"stream":")") && payload.find(R"("alarm":{"id":)") != std::string_view::npos;
}

}  // namespace

Feed::Feed(std::shared_ptr<StreamWorker> worker, const Publisher& publisher, FeedLog& log)
    : worker_(std::move(worker)),
      config_(worker_->config()),
      log_(log),
      filters_(config_.settings.list(kTopics)),
      harvest_(config_, log),
      text_(config_.settings, harvest_),
      sparkplug_(filters_, harvest_) {
  const Settings& settings = config_.settings;
  // First, so that the broker tells whether the device lives before it gives the retained values.
  if (settings.has(kStatusTopic)) filters_.insert(filters_.begin(), settings.text(kStatusTopic));
  if (settings.has(kAlarmTopic)) alarms_.emplace(config_.name, settings.text(kAlarmTopic), publisher);
  resume_losses(publisher);
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

/// A node that was dead before this start stays so until its birth.
void Feed::resume_losses(const Publisher& publisher) {
  if (std::ranges::none_of(
          filters_, [](const std::string& filter) { return filter[0] == '#' || filter.starts_with(kSparkplugRoot); }))
    return;
  for (const v1::Event& event : publisher.alarms()) {
    const v1::Alarm& alarm = event.alarm();
    const std::vector<std::string_view> levels = levels_of(alarm.subject());
    if (event.stream() != config_.name || alarm.kind() != v1::Alarm::LINK_LOST || !alarm.active() ||
        levels.size() < 2 || alarm.incident() != feed_incident(std::string(kFeedName)) || levels[1].empty() ||
        alarm.subject() == filters_[0] ||
        !is_covered(fmt::format("{}{}/NDEATH/{}", kSparkplugRoot, levels[0], levels[1]), filters_))
      continue;
    sparkplug_.expect(levels[0], levels[1]);
    harvest_.report(alarm.subject(), "it has had no birth since");
  }
}

void Feed::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    Duration pause = kRetryPause;
    try {
      converse(stop);
    } catch (const BadData& problem) {
      harvest_.note(problem);
      if (!filters_.empty()) harvest_.report(config_.settings.text(kBroker), problem.what());
      if (problem.problem() == FeedProblem::kForbidden) pause = kRefusalPause;
    } catch (const std::exception& error) {
      harvest_.note(BadData(error.what(), FeedProblem::kUnreachable));
    }
    harvest_.forget("");
    sparkplug_.lose_track();
    const Duration until = uptime() + pause;
    for (hand_over(); !stop.stop_requested() && uptime() < until; hand_over()) std::this_thread::sleep_for(kGathering);
  }
}

void Feed::converse(const std::stop_token& stop) {
  Connection connection(config_.settings, filters_, [this](const Publication& publication) {
    harvest_.attempt(publication, [&] { hear(publication); });
  });
  while (!connection.is_ready()) {
    if (stop.stop_requested()) return;
    connection.work(kGathering, true);
  }
  spdlog::info("{}: connected to {}", config_.name, config_.settings.text(kBroker));
  if (!filters_.empty()) harvest_.report(config_.settings.text(kBroker), "");
  if (alarms_) alarms_->reconnect();

  while (!stop.stop_requested()) {
    const bool has_room = hand_over();
    if (alarms_) alarms_->work(connection);
    for (const std::string& topic : sparkplug_.take_rebirths(uptime()))
      connection.publish(topic, SparkplugHost::rebirth_request(wall_time()), false);
    for (const Duration until = uptime() + kGathering; uptime() < until;)
      connection.work(std::chrono::ceil<std::chrono::milliseconds>(std::max(until - uptime(), Duration{0})), has_room);
  }
}

void Feed::hear(const Publication& publication) {
  const Settings& settings = config_.settings;
  // A session that the broker has kept may have the subscriptions of earlier settings.
  if (is_alarm_event(publication.payload) || !is_covered(std::string(publication.topic), filters_)) return;
  if (publication.payload.size() > kLargestPayload) {
    harvest_.forget_topic(publication.topic);
    throw BadData(fmt::format("a payload may take up to {}", format_bytes(kLargestPayload)), FeedProblem::kOversized);
  }
  if (publication.topic == settings.text(kStatusTopic)) return hear_status(publication);
  if (publication.topic.starts_with(kSparkplugRoot)) return sparkplug_.read(publication);
  text_.read(publication, settings.flag(kOnChange) && (online_ || !publication.retained));
}

void Feed::hear_status(const Publication& publication) {
  std::string word = lower_case(publication.payload);
  std::erase_if(word, [](unsigned char letter) { return std::isalnum(letter) == 0; });  // it may be JSON
  const auto among = [&](auto... words) { return ((word == words) || ...); };
  if (word.empty()) return;
  online_ = among("online", "connected", "true", "1", "stateonline", "statusonline", "onlinetrue", "connectedtrue");
  if (!online_) harvest_.forget("");
  harvest_.report(std::string(publication.topic),
                  online_ ? "" : fmt::format("it says '{}', and not 'online'", printable(publication.payload)));
}

bool Feed::hand_over() {
  // While the broker is not being read, silence does not mean that nothing has changed.
  if (harvest_.messages.empty()) harvest_.tick(tick_now());
  const auto settled = [&log = log_, stream = config_.name](const Outcome& outcome) {
    if (outcome.refusal) log.note(stream, kFeedName, BadData(outcome.refusal->what()));
  };
  std::deque<Samples>& messages = harvest_.messages;
  while (!messages.empty() && worker_->free_bytes() > 0 && deliver(*worker_, kFeedName, messages.front(), settled))
    messages.pop_front();
  return messages.empty();
}

}  // namespace millwatch::mqtt
