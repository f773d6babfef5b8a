#include "daemon/web/api.hpp"

#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>
#include <httplib.h>

#include <ranges>

#include "daemon/config/config.hpp"
#include "daemon/publish/event_text.hpp"
#include "daemon/web/drawing.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::web {
namespace {

using v1::Action;

constexpr int kUsualCount = 100;
constexpr int kMostCount = 1000;
constexpr std::uint64_t kMostSeconds = 1'000'000'000;

/// With their parameters.
const std::map<std::string, std::vector<std::string>> kRoutes{
    {"status", {}},
    {"alarms", {"stream", "id", "text", "priority", "state", "skip", "count"}},
    {"history", {"stream", "id", "text", "priority", "state", "before", "count"}},
    {"history.csv", {"stream", "id", "text", "priority", "state"}},
    {"why", {"stream", "sequence", "shadow", "seconds"}},
    {"stream", {"stream", "seconds"}},
    {"tag", {"stream", "name", "seconds"}},
    {"meter", {"stream", "name", "seconds"}},
    {"analytics", {"stream", "name"}},
    {"ranking", {"stream", "text", "skip"}},
    {"commands", {}}};

std::string no_such_route(const std::string& path) {
  const auto names = std::views::keys(kRoutes);
  return fmt::format("there is no route {}; under {} there are {}", printable(path), kApiRoot, fmt::join(names, ", "));
}

}  // namespace

void Api::answer(const httplib::Request& request, const Caller& caller, httplib::Response& response) {
  const std::string route = request.path.starts_with(kApiRoot) ? request.path.substr(kApiRoot.size()) : "";
  if (!kRoutes.contains(route)) throw HttpError(404, no_such_route(request.path));
  const bool changes = route == "commands";
  if (changes ? request.method != "POST" : request.method != "GET" && request.method != "HEAD") {
    response.set_header("Allow", changes ? "POST" : "GET, HEAD");
    throw HttpError(405, fmt::format("this route takes {}", changes ? "POST" : "GET"));
  }
  const Query query(request.params, kRoutes.at(route));
  if (route == "history.csv") return export_history(query, response);
  response.set_content(changes             ? command(request, caller)
                       : route == "status" ? status(caller)
                       : route == "alarms" ? alarms(query)
                       : route == "history"
                           ? views_.get(fmt::format("{} {}", plant_.records().alarm_revision(), request.target),
                                        [&] { return history(query); })
                           : views_.get(request.target, [&] { return view(route, query); }),
                       kJson);
}

std::shared_ptr<const Api::Current> Api::current() {
  constexpr int kRestPerWork = 10;
  const std::lock_guard lock(mutex_);
  const std::uint64_t revision = plant_.records().alarm_revision();
  const Duration start = uptime();
  if (current_ && (current_->revision == revision || start < rest_until_)) return current_;
  current_ = std::make_shared<Current>(Current{revision, AlarmList(plant_.records().alarms())});
  if (current_->alarms.events.size() > kMostCount) rest_until_ = uptime() + kRestPerWork * (uptime() - start);
  return current_;
}

std::string Api::status(const Caller& caller) {
  const auto now = current();
  v1::Overview overview = plant_.overview(now->alarms);
  overview.set_alarm_revision(fmt::format("{:x}-{}", run_, now->revision));
  overview.set_may_operate(caller.may_operate);
  return to_json(overview);
}

AlarmFilter Api::filter_of(const Query& query) const {
  AlarmFilter filter = query.filter();
  const std::vector<std::string> streams = plant_.records().streams();
  if (!filter.stream.empty() && std::ranges::count(streams, filter.stream) == 0)
    throw InputError(no_such_stream(filter.stream, streams));
  return filter;
}

std::string Api::alarms(const Query& query) {
  const AlarmFilter filter = filter_of(query);
  const std::uint64_t skip = query.number("skip", 0, UINT32_MAX);
  const std::uint64_t count = query.number("count", kUsualCount, kMostCount);
  const auto now = current();
  v1::AlarmPage page;
  for (const v1::Event& event : now->alarms.events) {
    if (!filter.takes(event)) continue;
    if (page.matching() >= skip && page.matching() < skip + count) *page.add_events() = event;
    page.set_matching(page.matching() + 1);
  }
  for (const std::string& trouble : plant_.records().troubles()) page.add_troubles(trouble);
  return to_json(page);
}

std::string Api::history(const Query& query) const {
  const auto before = static_cast<std::int64_t>(query.number("before", INT64_MAX, INT64_MAX));
  const auto count = static_cast<int>(query.number("count", kUsualCount, kMostCount));
  return to_json(HistoryWalk(plant_.records(), filter_of(query), from_ns(before)).page(std::max(count, 1)));
}

void Api::export_history(const Query& query, httplib::Response& response) const {
  const Records& records = plant_.records();
  if (const auto troubles = records.troubles(); !troubles.empty()) throw HttpError(503, troubles[0]);
  const auto walk = std::make_shared<HistoryWalk>(records, filter_of(query), TimePoint::max());
  response.set_header("Content-Disposition", "attachment; filename=\"alarms.csv\"");
  response.set_chunked_content_provider(
      "text/csv; charset=utf-8", [walk, &records](std::size_t offset, httplib::DataSink& sink) {
        // Excel takes UTF-8 only with its mark.
        std::string rows = offset == 0 ? fmt::format("\xEF\xBB\xBF{}\r\n", kCsvHeader) : "";
        try {
          v1::AlarmPage page;
          do {
            page = walk->page(kMostCount);
            for (const v1::Event& event : page.events()) rows += csv_row(event) + "\r\n";
          } while (rows.empty() && !page.next().empty());
          if (!records.troubles().empty() || (!rows.empty() && !sink.write(rows.data(), rows.size()))) return false;
          if (page.next().empty()) sink.done();
          return true;
        } catch (const std::runtime_error&) {
          return false;  // the download fails, and so cannot pass for a whole one
        }
      });
}

v1::Event Api::alarm_of(const Query& query) {
  const std::string stream = filter_of(query).stream;
  query.required("sequence");
  const std::uint64_t sequence = query.number("sequence", 0, INT64_MAX);
  if (sequence == 0) {
    const auto now = current();
    for (const v1::Event& event : now->alarms.events) {
      if (event.stream() == stream && event.sequence() == 0) return event;
    }
  } else {
    const std::string topic = (query.number("shadow", 0, 1) == 1 ? "shadow/" : "alarm/") + stream;
    const auto found = plant_.records().stored(topic, sequence - 1, 1);
    if (!found.empty() && found[0].event.sequence() == sequence) return last_news(plant_.records(), found[0].event);
  }
  if (const auto troubles = plant_.records().troubles(); !troubles.empty()) throw HttpError(503, troubles[0]);
  throw HttpError(404, fmt::format("the history of {} has no alarm event {}, or no longer", stream, sequence));
}

std::string Api::view(const std::string& route, const Query& query) {
  const std::string stream = query.required("stream");
  v1::ViewRequest request;
  request.set_seconds(static_cast<double>(query.number("seconds", 0, kMostSeconds)));
  if (route == "why") *request.mutable_alarm() = alarm_of(query);
  if (route == "tag") request.set_tag(query.required("name"));
  if (route == "meter" || route == "analytics") request.set_meter(query.required("name"));
  request.set_analytics(route == "analytics");
  if (route == "ranking") {
    request.mutable_ranking()->set_text(std::string(trim(query.text("text"))));
    request.mutable_ranking()->set_skip(query.number("skip", 0, UINT32_MAX));
  }
  return with_view(plant_.view(stream, request), stream, [](const v1::View& view) { return to_json(view); });
}

std::string Api::command(const httplib::Request& request, const Caller& caller) {
  if (!caller.may_operate) throw HttpError(403, "commands take one of the tokens in access.operate_tokens");
  // No browser sends this type for another site without asking first, and it is never told yes.
  if (!lower_case(request.get_header_value("Content-Type")).starts_with("application/json"))
    throw HttpError(415, "send a millwatch.v1.Command as application/json");
  const std::string verbs =
      "action.verb must be ACK, SHELVE, UNSHELVE, TAKE_OUT_OF_SERVICE, RETURN_TO_SERVICE, MARK_TRUE or MARK_NUISANCE";
  v1::Command command;
  if (const auto status = google::protobuf::util::JsonStringToMessage(request.body, &command); !status.ok()) {
    throw HttpError(400, fmt::format("the body is no millwatch.v1.Command in JSON: {}; {}",
                                     printable(trim(std::string(status.message())), 200), verbs));
  }
  Action& action = *command.mutable_action();
  if (action.verb() < Action::ACK || action.verb() > Action::MARK_NUISANCE || command.has_upload()) {
    throw HttpError(400, verbs + "; `millwatch baseline` changes the model");
  }
  // The name is only what the caller says. The token is proven.
  if (!caller.token_name.empty() && !trim(action.who()).empty())
    action.set_who(fmt::format("{} (token {})", action.who(), as_utf8(caller.token_name)));

  const auto answer = std::make_shared<std::promise<v1::ControlReply>>();
  std::future<v1::ControlReply> answered = answer->get_future();
  v1::ControlRequest order;
  *order.mutable_command() = command;
  plant_.serve(order, [answer](v1::ControlReply reply) { answer->set_value(std::move(reply)); });
  if (answered.wait_for(kPatience) != std::future_status::ready)
    throw HttpError(504, command.stream() + " is busy, and will carry the command out when it can");
  const v1::ControlReply reply = answered.get();
  if (reply.has_error()) throw HttpError(reply.failed() ? 503 : 409, reply.error());
  v1::Outcome outcome;
  outcome.set_done(reply.done());
  return to_json(outcome);
}

}  // namespace millwatch::web
