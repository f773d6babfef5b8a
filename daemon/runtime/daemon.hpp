#pragma once

#include "daemon/feeds/ingest.hpp"
#include "daemon/feeds/plant_feeds.hpp"
#include "daemon/publish/alertmanager.hpp"
#include "daemon/publish/control_server.hpp"
#include "daemon/store/state_dir.hpp"
#include "daemon/web/http_server.hpp"

namespace millwatch {
namespace cluster {
class Member;
class Nats;
class Vault;
}  // namespace cluster

/// The running product: sockets, and a worker per stream. Destroying it works off the queues first.
class Daemon final : private web::Plant {
 public:
  /// The backend must outlive it. Throws, with nothing stored changed, if the state_dir or an address is taken, if a
  /// store is damaged, or if the settings would discard the model of a stream that is not in `may_discard`.
  Daemon(Config config, const Backend& backend, const std::vector<std::string>& may_discard = {});
  ~Daemon() override;

  /// Whether every stream has started. Throws what kept one from it.
  bool ready(std::chrono::milliseconds wait) const;
  Snapshot snapshot() const override;
  /// Whether every stream's thread has run since the last call.
  bool is_alive() const;
  /// Throws if it is a worker of a cluster, and has to leave that.
  void expect_in_charge() const;
  /// Reads the settings file again, and says and logs what came of it. If that is an error, nothing has changed.
  v1::ControlReply reload(const v1::ReloadRequest& request);

  const std::string& ingest_endpoint() const { return ingest_.endpoint(); }
  const std::string& events_endpoint() const { return publisher_.endpoint(); }
  const std::string& control_endpoint() const { return control_.endpoint(); }
  const std::string& http_address() const { return http_.address(); }

 private:
  using Workers = std::vector<std::shared_ptr<StreamWorker>>;
  using Pushers = std::vector<std::shared_ptr<AlertPusher>>;

  Workers workers() const;
  std::shared_ptr<StreamWorker> worker_of(const std::string& stream) const;
  void check_streams(const Config& config, const std::vector<std::string>& may_discard, std::string_view command);
  std::string take_on(Config config, Access access, const std::string& who);
  bool try_on_removed(const std::string& stream, const std::function<void(store::StreamStore&)>& work);
  void start_pushers(const Settings& settings);
  /// For consoles: its cluster, or else itself.
  web::Plant& front();

  Snapshot vitals() const override;
  FeedLog& feed_log() override { return feeds_.log(); }
  const Records& records() const override { return publisher_; }
  v1::Status status() const override;
  v1::Overview overview(const web::AlarmList& alarms) const override;
  std::future<Sketch> view(const std::string& stream, const v1::ViewRequest& request) override;
  void serve(const v1::ControlRequest& request, const Answer& answer) override;
  v1::cluster::Written write(const v1::cluster::Write& request) override;

  const Backend& backend_;
  const std::unique_ptr<Backend> cpu_ = cpu_backend();
  const std::uint64_t run_;
  /// These two, and `member_`, are null without a cluster.
  std::unique_ptr<cluster::Nats> nats_;
  std::unique_ptr<cluster::Vault> vault_;
  /// Held while the settings change. It guards the next two.
  std::mutex reload_mutex_;
  Config config_;
  store::StateDir state_dir_;

  zmq::context_t context_;
  Gate gate_;
  Publisher publisher_;
  PlantFeeds feeds_{publisher_};
  Ingest ingest_;
  ControlServer control_;
  std::unique_ptr<cluster::Member> member_;

  mutable std::mutex mutex_;
  Workers workers_;
  Pushers pushers_;
  bool reload_refused_ = false;

  /// Asked for on the control socket, which must go on answering meanwhile.
  std::future<void> reloading_;
  web::HttpServer http_;
};

}  // namespace millwatch
