#include "daemon/cli/report.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <fstream>
#include <ranges>

#include "daemon/publish/event_text.hpp"
#include "daemon/runtime/clock.hpp"
#include "daemon/web/page.hpp"
#include "millwatch/v1/views.pb.h"
#include "pipeline/core/text.hpp"

namespace millwatch::cli {
namespace {

/// These keep the file to a few megabytes. docs/console.md states them.
constexpr std::size_t kMostEvents = 20'000;
constexpr std::size_t kMostExplained = 150;
constexpr std::size_t kMostTags = 100;

double at_stake(const v1::Alarm& alarm) {
  const bool of_a_meter = alarm.kind() >= v1::Alarm::DAY_HIGH && alarm.kind() <= v1::Alarm::REGISTER;
  return of_a_meter ? std::abs(alarm.causes().at(0).change()) : HUGE_VAL;
}

v1::ViewRequest why(const v1::Event& alarm) {
  v1::ViewRequest request;
  *request.mutable_alarm() = alarm;
  return request;
}

}  // namespace

Report::Report(std::filesystem::path file) : file_(std::move(file)) {
  if (const std::string ending = lower_case(file_.extension().string()); ending != ".html" && ending != ".htm")
    throw InputError(fmt::format("--report would write {}; give it a name that ends in .html", file_.string()));
  const std::filesystem::path existing = exists(file_) ? file_ : absolute(file_).parent_path();
  if (is_directory(file_)) throw InputError(fmt::format("cannot write {}: it is a folder", file_.string()));
  if (access(existing.c_str(), W_OK) != 0)
    throw InputError(fmt::format("cannot write {}: {}", file_.string(), std::strerror(errno)));
}

void Report::hear(const v1::Event& event) {
  if (!event.has_alarm()) return;
  events_.size() < kMostEvents ? events_.push_back(event) : static_cast<void>(++events_left_out_);
  active_[event.alarm().id()] = event;
  if (!event.alarm().active()) active_.erase(event.alarm().id());
  if (is_news_of_alarm(event) && events_left_out_ == 0) heard_.push_back(event);
}

void Report::explain(Stream& stream, const v1::Event& alarm) {
  const Worth worth{alarm.alarm().transition() == v1::Alarm::RAISED, at_stake(alarm.alarm()),
                    -static_cast<std::int64_t>(alarm.sequence())};
  if (explained_.size() == kMostExplained) {
    if (worth < explained_.begin()->first) return;
    answers_.erase(explained_.extract(explained_.begin()).mapped());
  }
  answers_[explained_[worth] = fmt::format("why/{}", alarm.sequence())] = to_json(stream.view(why(alarm)));
}

void Report::follow(Stream& stream) {
  for (const v1::Event& alarm : std::exchange(heard_, {}))
    unexplained_.emplace(stream.period_of(why(alarm)).end, alarm);
  while (!unexplained_.empty() && unexplained_.begin()->first <= stream.pipeline().progress().judged)
    explain(stream, unexplained_.extract(unexplained_.begin()).mapped());
}

/// The whole stream, and the tags or the meters that matter most.
void Report::add_parts(Stream& stream) {
  const v1::View whole = stream.view({});
  answers_["stream"] = to_json(whole);
  std::vector<std::string> tags;
  const auto add = [&](const std::string& name) {
    if (tags.size() < kMostTags && std::ranges::binary_search(whole.tag_names(), name) &&
        std::ranges::count(tags, name) == 0)
      tags.push_back(name);
  };
  for (const v1::Event& event : events_) std::ranges::for_each(event.alarm().causes(), add, &v1::Cause::name);
  std::ranges::for_each(whole.tag_names(), add);
  v1::ViewRequest request;
  for (const std::string& name : tags) {
    request.set_tag(name);
    answers_["tag/" + name] = to_json(stream.view(request));
  }
  if (whole.kind() != "meters") return;
  request.mutable_ranking();
  const v1::View ranking = stream.view(request);
  answers_["ranking"] = to_json(ranking);
  for (const v1::Meter& meter : ranking.fleet().meters()) {
    request.set_meter(meter.name());
    for (const bool analytics : {false, true}) {
      request.set_analytics(analytics);
      answers_[(analytics ? "analytics/" : "meter/") + meter.name()] = to_json(stream.view(request));
    }
  }
}

void Report::write(Stream& stream, const std::vector<std::filesystem::path>& inputs) {
  for (const auto& [due, alarm] : unexplained_) explain(stream, alarm);
  add_parts(stream);

  v1::Report report;
  set_time(*report.mutable_made(), wall_time());
  report.set_version(MILLWATCH_VERSION);
  for (const auto& input : inputs)
    report.add_files(as_utf8((input.has_filename() ? input : input.parent_path()).filename().string()));
  for (const std::string& remark : remarks_) report.add_remarks(as_utf8(remark));
  if (events_left_out_ > 0)
    report.add_remarks(fmt::format("This report leaves out the last {}.", count_of(events_left_out_, "alarm event")));
  report.mutable_history()->Assign(events_.rbegin(), events_.rend());
  for (const auto& [id, event] : active_) {
    if (std::cmp_less(report.active_size(), kMostEvents)) *report.add_active() = event;
  }
  for (const auto& [worth, key] : std::views::reverse(explained_)) {
    if (const auto& [raised, stake, order] = worth; raised) report.add_chief(-order);
  }
  for (auto& [key, json] : answers_) (*report.mutable_views())[key] = std::move(json);

  std::ofstream out(file_);
  if (!(out << web::report_page(to_json(report))).flush())
    throw std::runtime_error(fmt::format("cannot write {}: {}", file_.string(), std::strerror(errno)));
}

}  // namespace millwatch::cli
