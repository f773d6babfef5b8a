#include "daemon/cluster/member.hpp"

#include <httplib.h>

#include <boost/algorithm/string/replace.hpp>

#include "daemon/config/cluster.hpp"
#include "daemon/publish/control_errors.hpp"
#include "daemon/web/drawing.hpp"

namespace millwatch::cluster {
namespace {

constexpr int kThreads = 32;

const std::string& stream_in(const v1::ControlRequest& request) {
  return request.has_model()    ? request.model().stream()
         : request.has_meters() ? request.meters().stream()
                                : request.command().stream();
}

}  // namespace

Member::Pool::Pool() : queue_(std::make_unique<httplib::ThreadPool>(kThreads)) {}
Member::Pool::~Pool() { stop(); }

void Member::Pool::add(std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  if (queue_) queue_->enqueue(std::move(work));
}

void Member::Pool::stop() {
  std::unique_lock lock(mutex_);
  const auto queue = std::move(queue_);
  lock.unlock();
  if (queue) queue->shutdown();
}

Member::Member(const Config& config, Nats& nats, Publisher& publisher, web::Plant& own)
    : publisher_(publisher),
      own_(own),
      ingest_(config.settings.text(kAdvertise)),
      calls_(nats, config.settings.text(kClusterName)),
      peers_(config, calls_, publisher) {}

Member::~Member() { stop(); }

void Member::start(const std::string& ingest) {
  if (ingest_.empty()) {
    ingest_ = ingest;
    for (const char* anywhere : {"//0.0.0.0:", "//[::]:"})
      boost::replace_first(ingest_, anywhere, "//" + host_name() + ":");
  }
  boost::replace_all(ingest_, "{worker}", std::to_string(peers_.index()));
  calls_.serve(peers_.index(),
               [this](const wire::Request& request, const Calls::Respond& respond) { hear(request, respond); });
}

void Member::stop() {
  calls_.stop_serving();
  peers_.stop();
  asking_.stop();
  answering_.stop();
}

v1::Status Member::status() const {
  peers_.refresh_all(true);
  v1::Status status = own_.status();
  peers_.add_to(status);
  return status;
}

v1::Overview Member::overview(const web::AlarmList& alarms) const {
  v1::Overview overview = own_.overview(alarms);
  peers_.add_to(overview);
  return overview;
}

std::future<Sketch> Member::view(const std::string& stream, const v1::ViewRequest& request) {
  const int worker = peers_.worker_of(stream);
  if (worker == peers_.index()) return own_.view(stream, request);
  wire::Request look;
  look.mutable_look()->set_stream(stream);
  *look.mutable_look()->mutable_request() = request;
  std::promise<Sketch> answer;
  answer.set_value([view = peers_.ask(worker, look).view()] { return view; });
  return answer.get_future();
}

void Member::serve(const v1::ControlRequest& request, const Answer& answer) {
  const bool on_all = request.has_status() || request.has_history();
  const bool on_stream = request.has_model() || request.has_meters() || request.has_command();
  const int worker = on_stream ? peers_.worker_of(stream_in(request)) : peers_.index();
  if (!on_all && worker == peers_.index()) return own_.serve(request, answer);
  asking_.add([this, request, answer, worker] {
    v1::ControlReply reply;
    try {
      if (request.has_status()) {
        *reply.mutable_status() = status();
      } else if (request.has_history()) {
        peers_.refresh_all(false);
        *reply.mutable_history() = peers_.history(request.history());
      } else {
        reply = pass_on(worker, request);
      }
    } catch (const std::exception& error) {
      reply = error_reply(error);
    }
    answer(std::move(reply));
  });
}

v1::ControlReply Member::pass_on(int worker, const v1::ControlRequest& request) {
  wire::Request call;
  *call.mutable_control() = request;
  const wire::Reply reply = peers_.ask(worker, call);
  if (request.has_command()) peers_.refresh(worker);  // so that whoever gave it sees what it did
  return reply.control();
}

wire::Written Member::write(const wire::Write& request) {
  const int worker = peers_.worker_of(request.stream());
  if (worker == peers_.index()) return own_.write(request);
  wire::Request call;
  *call.mutable_write() = request;
  return peers_.ask(worker, call).written();
}

void Member::hear(const wire::Request& request, const Calls::Respond& respond) {
  const Answer respond_control = [respond](v1::ControlReply control) {
    wire::Reply reply;
    *reply.mutable_control() = std::move(control);
    respond(reply);
  };
  const auto work = [this, request, respond, respond_control] {
    try {
      request.has_control() ? own_.serve(request.control(), respond_control) : respond(answer(request));
    } catch (const std::exception& error) {
      respond_control(error_reply(error));
    }
  };
  // A summary shows that this worker lives, and so waits for nothing.
  request.has_summary() || request.has_control() ? work() : answering_.add(work);
}

wire::Reply Member::answer(const wire::Request& request) {
  wire::Reply reply;
  if (request.has_summary()) {
    *reply.mutable_summary() = summary(request.summary());
  } else if (request.has_write()) {
    *reply.mutable_written() = own_.write(request.write());
  } else if (request.has_look()) {
    const std::string& stream = request.look().stream();
    web::with_view(own_.view(stream, request.look().request()), stream,
                   [&](v1::View view) { *reply.mutable_view() = std::move(view); });
  } else if (request.has_stored()) {
    for (const auto& wanted : request.stored().stretches()) {
      for (auto& [recorded, event] : publisher_.stored(wanted.topic(), wanted.after(), wanted.most())) {
        reply.mutable_stored()->add_recorded_ns(to_ns(recorded));
        *reply.mutable_stored()->add_events() = std::move(event);
      }
    }
  } else {
    throw std::runtime_error("the workers have different versions of millwatch");
  }
  return reply;
}

wire::Summary Member::summary(const wire::SummaryRequest& request) {
  wire::Summary summary;
  // In this order, no alarm is newer than the status that the asker has, unless the revision says so.
  *summary.mutable_heartbeat() = publisher_.heartbeat();
  summary.set_revision(publisher_.alarm_revision());
  if (request.daemon_run() != summary.heartbeat().daemon_run() || request.revision() != summary.revision()) {
    *summary.mutable_status() = own_.status();
    summary.mutable_heartbeat()->Swap(summary.mutable_status()->mutable_heartbeat());
  }
  if (!alarms_ || alarms_->first != summary.revision())
    alarms_.emplace(summary.revision(), web::AlarmList(publisher_.alarms()));
  *summary.mutable_overview() = own_.overview(alarms_->second);
  summary.set_ingest(ingest_);
  summary.set_workers(peers_.count());
  return summary;
}

}  // namespace millwatch::cluster
