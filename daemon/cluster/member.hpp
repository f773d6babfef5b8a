#pragma once

#include <future>

#include "daemon/cluster/peers.hpp"
#include "daemon/cluster/vault.hpp"
#include "daemon/web/overview.hpp"
#include "daemon/web/plant.hpp"

namespace httplib {
class TaskQueue;
}

namespace millwatch::cluster {

/// Makes one daemon a worker of a cluster. To consoles it is the whole plant: what concerns another worker's stream is
/// passed on to that one. Metrics, health and Alertmanager stay each worker's own.
class Member final : public web::Plant {
 public:
  /// `own` is not used before start(). All but the settings must outlive it.
  Member(const Config& config, Nats& nats, Publisher& publisher, web::Plant& own);
  ~Member() override;

  /// `ingest` is the socket as it is bound.
  void start(const std::string& ingest);
  /// Takes no more requests, and ends those that wait for another worker.
  void stop();
  Peers& peers() { return peers_; }

  Snapshot snapshot() const override { return own_.snapshot(); }
  Snapshot vitals() const override { return own_.vitals(); }
  FeedLog& feed_log() override { return own_.feed_log(); }
  const Records& records() const override { return peers_; }
  v1::Status status() const override;
  v1::Overview overview(const web::AlarmList& alarms) const override;
  std::future<Sketch> view(const std::string& stream, const v1::ViewRequest& request) override;
  void serve(const v1::ControlRequest& request, const Answer& answer) override;
  wire::Written write(const wire::Write& request) override;

 private:
  /// Threads for work that waits.
  class Pool {
   public:
    Pool();
    ~Pool();
    /// After stop(), it is dropped.
    void add(std::function<void()> work);
    void stop();

   private:
    std::mutex mutex_;
    std::unique_ptr<httplib::TaskQueue> queue_;
  };

  v1::ControlReply pass_on(int worker, const v1::ControlRequest& request);
  void hear(const wire::Request& request, const Calls::Respond& respond);
  wire::Reply answer(const wire::Request& request);
  wire::Summary summary(const wire::SummaryRequest& request);

  Publisher& publisher_;
  web::Plant& own_;
  std::string ingest_;
  Calls calls_;
  Peers peers_;
  /// Our own, as of that revision. Only the thread of the calls uses them.
  std::optional<std::pair<std::uint64_t, web::AlarmList>> alarms_;
  /// Two, so that workers which ask each other cannot block each other.
  Pool asking_;
  Pool answering_;
};

}  // namespace millwatch::cluster
