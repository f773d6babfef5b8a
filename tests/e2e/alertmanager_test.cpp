#include <fmt/core.h>
#include <gmock/gmock.h>
#include <google/protobuf/util/time_util.h>
#include <httplib.h>

#include <csignal>
#include <regex>

#include "daemon/runtime/clock.hpp"
#include "tests/support/feeding.hpp"
#include "tests/support/program.hpp"

namespace millwatch::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

/// The real program, which sends its notifications to a web hook in this one.
class Alertmanager {
 public:
  Alertmanager() {
    hook_.Post("/", [this](const httplib::Request& request, httplib::Response&) {
      const std::lock_guard lock(mutex_);
      notified_ += request.body;
    });
    folder_.write("config.yml",
                  fmt::format("route: {{receiver: hook, group_by: [incident], group_wait: 0s, group_interval: 1s}}\n"
                              "receivers: [{{name: hook, webhook_configs: [{{url: 'http://127.0.0.1:{}/'}}]}}]\n",
                              hook_.bind_to_any_port("127.0.0.1")));
    thread_ = std::jthread([this] { hook_.listen_after_bind(); });
    start();
  }
  ~Alertmanager() { hook_.stop(); }

  /// On the same address as before.
  void start() {
    process_.emplace(std::vector<std::string>{
        "prometheus-alertmanager", "--cluster.listen-address=", "--web.listen-address=" + address_,
        "--config.file=" + (folder_.path() / "config.yml").string(), "--storage.path=" + folder_.path().string()});
    std::string log;
    std::smatch found;
    const std::regex listening("Listening on.* address=(127.0.0.1:[0-9]+)");
    if (!eventually([&] { return std::regex_search(log = process_->err(), found, listening); }))
      throw std::runtime_error(log);
    address_ = found[1];
  }
  void stop() { process_.reset(); }

  std::string url() const { return "http://" + address_; }
  std::string get(const std::string& path) const { return httplib::Client(url()).Get(path).value().body; }
  bool fires(const std::string& words) const { return get("/api/v2/alerts").find(words) != std::string::npos; }
  std::string notified() const {
    const std::lock_guard lock(mutex_);
    return notified_;
  }

 private:
  TempDir folder_;
  std::string address_ = "127.0.0.1:0";
  mutable std::mutex mutex_;
  std::string notified_;
  httplib::Server hook_;
  std::jthread thread_;
  std::optional<Process> process_;
};

class Paging : public testing::Test {
 protected:
  const History history{{.tags = 12, .fault = demo::Fault::kStep}, 20};
  const std::string id = "mill/drift/" + history.plant.guilty_tag();
  Alertmanager manager;
};

TEST_F(Paging, AnAlarmFiresAndIsResolvedUnderOneSetOfLabels) {
  LiveDaemon daemon(
      mill("guidance: 'Say \"<hello>\"'") + "  quiet: {kind: sensors, shadow: true}\nalertmanager: " + manager.url(),
      LiveDaemon::kFiles);
  feed(daemon.ingest(), history.rows, "quiet");
  feed(daemon.ingest(), history.rows);
  ASSERT_TRUE(eventually([&] { return !manager.notified().empty(); }));
  EXPECT_THAT(manager.notified(),
              AllOf(HasSubstr(R"("status":"firing")"), HasSubstr(R"("alertname":"ABRUPT_CHANGE")"),
                    HasSubstr(R"("priority":"high")"), HasSubstr("has jumped"), HasSubstr("hello")));
  EXPECT_FALSE(manager.fires("quiet"));

  daemon.ask({"alarms", "ack", id});
  EXPECT_TRUE(eventually([&] { return manager.fires(R"("state":"acknowledged")"); }));
  EXPECT_FALSE(manager.fires("unacknowledged"));
  daemon.ask({"alarms", "shelve", id, "--for", "1h", "--why", "known"});
  EXPECT_TRUE(eventually([&] { return !manager.fires(id); }));
  daemon.ask({"alarms", "unshelve", id});
  EXPECT_TRUE(eventually([&] { return manager.fires(id); }));

  daemon.stop(SIGKILL);
  daemon.start();
  EXPECT_TRUE(manager.fires(id));
  daemon.ask({"baseline", "rezero", "--stream", "mill", history.plant.guilty_tag()});
  EXPECT_TRUE(eventually([&] { return !manager.fires(id); }));
  EXPECT_TRUE(eventually([&] { return manager.notified().find(R"("status":"resolved")") != std::string::npos; }));
}

TEST_F(Paging, AnAlertIsMadeToOutlastALongerRepeat) {
  const std::string settings = mill() + "alertmanager: " + manager.url() + "\nalertmanager_repeat: ";
  const LiveDaemon daemon(settings + "1m");
  feed(daemon.ingest(), history.rows);
  ASSERT_TRUE(eventually([&] { return manager.fires(id); }));
  const auto lasts_for_hours = [&] {
    const std::string alerts = manager.get("/api/v2/alerts");
    const std::string key = R"("endsAt":")";
    const std::size_t start = alerts.find(key) + key.size();
    google::protobuf::Timestamp end;
    EXPECT_TRUE(
        google::protobuf::util::TimeUtil::FromString(alerts.substr(start, alerts.find('"', start) - start), &end));
    return time_of(end) > wall_time() + std::chrono::hours{2};
  };
  EXPECT_FALSE(lasts_for_hours());
  daemon.rewrite(settings + "1h");
  daemon.ask({"reload"});
  EXPECT_TRUE(eventually(lasts_for_hours));
}

TEST_F(Paging, AnAlertmanagerThatWasAwayOrHasForgottenIsToldAgain) {
  const LiveDaemon daemon(mill() + "alertmanager_repeat: 1s\nalertmanager: [" + manager.url() + "/api/v2/alerts]");
  manager.stop();
  feed(daemon.ingest(), history.rows);
  EXPECT_TRUE(eventually([&] { return daemon.metric("alertmanager_up") == 0; }));
  EXPECT_THAT(daemon.get("/healthz").second, HasSubstr("degraded: cannot push alarms to " + manager.url()));
  for (int i = 0; i < 2; ++i) {
    manager.stop();
    manager.start();
    EXPECT_TRUE(eventually([&] { return manager.fires(id); }));
  }
  EXPECT_TRUE(eventually([&] { return daemon.get("/healthz").second == "ok\n"; }));
}

}  // namespace
}  // namespace millwatch::test
