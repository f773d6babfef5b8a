// A stream worker's commands and views.
#include <fmt/format.h>

#include "daemon/publish/control_errors.hpp"
#include "daemon/runtime/clock.hpp"
#include "daemon/runtime/stream_worker.hpp"
#include "millwatch/v1/views.pb.h"

namespace millwatch {
namespace {

constexpr std::size_t kMostOrders = 256;

v1::ControlReply done_reply(std::string outcome) {
  v1::ControlReply reply;
  reply.set_done(std::move(outcome));
  return reply;
}

}  // namespace

void StreamWorker::operate(v1::Command command, Answer answer) {
  const auto carry_out = [this, command = std::move(command)] {
    try {
      return done_reply(stream_.operate(command));
    } catch (const InputError& error) {
      return error_reply(error.what());
    }
  };
  give({carry_out, std::move(answer)});
}

void StreamWorker::describe_model(Answer answer) {
  const auto describe = [this] {
    v1::ControlReply reply;
    *reply.mutable_model() = stream_.engine().stream().pipeline().model();
    reply.mutable_model()->set_stream(name_);
    for (const std::string& warning : stream_.engine().stream().unmatched_names())
      reply.mutable_model()->mutable_baseline()->add_warnings(warning);
    return reply;
  };
  give({describe, std::move(answer)});
}

void StreamWorker::describe_meters(v1::MeterRequest request, Answer answer) {
  const auto describe = [this, request = std::move(request)] {
    try {
      v1::ControlReply reply;
      *reply.mutable_meters() = stream_.engine().stream().pipeline().meters(request);
      return reply;
    } catch (const InputError& error) {
      return error_reply(error.what());
    }
  };
  give({describe, std::move(answer)});
}

void StreamWorker::reconfigure(StreamConfig config, std::string who, Answer answer) {
  const auto reopen = [this, config = std::move(config), who = std::move(who)] {
    stream_.close();
    stream_.reconfigure(config, who);
    const std::lock_guard lock(mutex_);
    config_ = config;
    capacity_ = config.settings.integer(kQueue);
    return done_reply("");
  };
  give({reopen, std::move(answer), false});
}

std::future<Sketch> StreamWorker::view(const v1::ViewRequest& request) {
  const auto answer = std::make_shared<std::promise<Sketch>>();
  const auto look = [this, request, answer](const std::string& refusal) {
    try {
      if (!refusal.empty()) throw std::runtime_error(refusal);
      answer->set_value(stream_.engine().stream().sketch(request));
    } catch (const DeviceError&) {
      answer->set_exception(std::current_exception());
      throw;
    } catch (const std::exception&) {
      answer->set_exception(std::current_exception());  // a view that fails must not stop the monitoring
    }
  };
  const std::lock_guard lock(mutex_);
  if (ended_ || !looks_.add(look))
    throw std::runtime_error(name_ + (ended_ ? " has stopped" : " is busy; try again later"));
  arrived_.notify_one();
  return answer->get_future();
}

void StreamWorker::give(Order order) {
  std::unique_lock lock(mutex_);
  if (ended_ || (order.needs_stream && orders_.size() >= kMostOrders)) {
    const char* why = ended_ ? " has stopped" : " has too many commands waiting; try again later";
    lock.unlock();
    return order.answer(error_reply(name_ + why, true));
  }
  orders_.push_back(std::move(order));
  arrived_.notify_one();
}

void StreamWorker::carry_out_order(const std::stop_token& stop) {
  if (given_up_) return refuse_orders(name_ + " has stopped: " + status_.failure);
  std::unique_lock lock(mutex_);
  const Order& order = orders_.front();
  lock.unlock();
  v1::ControlReply reply = order.carry_out();
  if (!stream_.is_open()) {
    open(stop);
    if (stream_.is_open()) reply.set_done(fmt::to_string(fmt::join(stream_.engine().stream().unmatched_names(), " ")));
  }
  commit_and_answer([&] {
    lock.lock();
    const Answer answer = order.answer;
    orders_.pop_front();
    lock.unlock();
    answer(std::move(reply));
  });
}

void StreamWorker::take_look() {
  std::unique_lock lock(mutex_);
  const Duration start = uptime();
  if (!looks_.is_due(start)) return;
  const Looks::Look look = looks_.take();
  lock.unlock();
  look(stream_.is_open() ? "" : name_ + " has stopped: " + status_.failure);
  lock.lock();
  looks_.charge(start, uptime());
}

/// New settings are taken even so. Only call it while the stream is closed.
void StreamWorker::refuse_orders(const std::string& why) {
  std::unique_lock lock(mutex_);
  const std::deque<Order> orders = std::exchange(orders_, {});
  const std::deque<Looks::Look> looks = looks_.take_all();
  lock.unlock();
  for (const Looks::Look& look : looks) look(why);
  for (const Order& order : orders) order.answer(order.needs_stream ? error_reply(why, true) : order.carry_out());
}

}  // namespace millwatch
