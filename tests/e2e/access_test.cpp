#include <fmt/core.h>
#include <gmock/gmock.h>
#include <httplib.h>

#include "daemon/publish/control_client.hpp"
#include "tests/support/feeding.hpp"
#include "tests/support/program.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class Keys : public testing::Test {
 protected:
  Keys() {
    for (const char* name : {"daemon", "gateway", "console", "operator", "stranger"}) millwatch({"keygen", path(name)});
  }

  std::string path(const std::string& name) const { return folder.path() / name; }
  ClientKeys keys(const std::string& name) const {
    return name.empty() ? ClientKeys{}
                        : ClientKeys{read_secret_key(path(name + ".key")), read_public_key(path("daemon.pub"))};
  }
  std::string settings(const std::string& feeder = "gateway", const std::string& stream = "silent_after: 100ms") const {
    return mill(stream) + fmt::format(
                              "access: {{key: {0}/daemon.key, feed: {0}/{1}.pub, watch: [{0}/console.pub], "
                              "operate: [{0}/operator.pub]}}",
                              folder.path().string(), feeder);
  }
  Finished ask_as(const LiveDaemon& daemon, const std::string& name, std::vector<std::string> arguments) const {
    arguments.insert(arguments.end(), {"--key", path(name + ".key"), "--server-key", path("daemon.pub")});
    return daemon.ask(arguments);
  }

  TempDir folder;
};

TEST_F(Keys, EachKeyHasItsOwnRightsAndAnUnlistedOneNone) {
  LiveDaemon daemon(settings());
  ASSERT_TRUE(eventually([&] { return daemon.metric("alarms_active") == 1; }));
  v1::ControlRequest ack;
  *ack.mutable_command() = command(v1::Action::ACK, "mill/silent");

  for (const std::string name : {"", "stranger", "gateway", "console", "operator"}) {
    SCOPED_TRACE(name);
    const bool watches = name == "console" || name == "operator";
    const auto wait_if = [](bool expected) { return expected ? 60'000ms : 700ms; };
    ControlClient client(daemon.control(), keys(name));
    zmq::socket_t events = client.connect_to(daemon.events_endpoint(), zmq::socket_type::sub);
    events.set(zmq::sockopt::subscribe, "");
    RawSender sender(daemon.ingest(), keys(name));
    sender.post(frames_of(row(0), 0));
    EXPECT_EQ(sender.has_reply(wait_if(name == "gateway")), name == "gateway");
    EXPECT_EQ(wait_readable(events, wait_if(watches)), watches);

    const auto reply = client.try_ask(ack, wait_if(watches));
    ASSERT_EQ(reply.has_value(), watches);
    if (watches) {
      EXPECT_EQ(reply->error(), name == "console" ? "this key is not listed in access.operate" : "");
    }
    EXPECT_EQ(daemon.metric("alarms{stream=\"mill\",state=\"ACKNOWLEDGED\""), name == "operator");
  }
  EXPECT_EQ(daemon.metric("messages_received_total"), 1);
  EXPECT_THAT(daemon.process().err(), HasSubstr("unlisted key " + read_public_key(path("stranger.pub"))));
  EXPECT_THAT(ask_as(daemon, "console", {"alarms", "history"}).out, HasSubstr("ack by anna (key operator)"));
  EXPECT_EQ(ask_as(daemon, "console", {"baseline", "relearn"}).status, 1);
  EXPECT_EQ(ask_as(daemon, "console", {"reload"}).status, 1);
}

TEST_F(Keys, AKeyThatIsStruckOffLosesItsOpenConnections) {
  const LiveDaemon daemon(settings());
  RawSender sender(daemon.ingest(), keys("gateway"));
  EXPECT_FALSE(sender.ask(frames_of(row(0), 0)).has_refusal());
  ControlClient client(daemon.control(), keys("console"));
  zmq::socket_t events = client.connect_to(daemon.events_endpoint(), zmq::socket_type::sub);
  events.set(zmq::sockopt::subscribe, "");
  ASSERT_TRUE(wait_readable(events, 60s));

  std::string yaml = settings("stranger");
  daemon.rewrite(yaml.replace(yaml.find("console.pub"), 7, "gateway"));
  ASSERT_EQ(ask_as(daemon, "operator", {"reload"}).status, 0);
  EXPECT_EQ(sender.ask(frames_of(row(1), 0)).refusal().reason(), "forbidden");
  EXPECT_FALSE(RawSender(daemon.ingest(), keys("stranger")).ask(frames_of(row(1), 0)).has_refusal());
  EXPECT_TRUE(eventually([&] { return receive(events).empty() && !wait_readable(events, 1500ms); }));
  ControlClient successor(daemon.control(), keys("gateway"));
  zmq::socket_t others = successor.connect_to(daemon.events_endpoint(), zmq::socket_type::sub);
  others.set(zmq::sockopt::subscribe, "");
  EXPECT_TRUE(wait_readable(others, 60s));
}

TEST_F(Keys, APlantsOwnSocketMayUseCurveToo) {
  zmq::context_t context;
  zmq::socket_t plant = open_socket(context, zmq::socket_type::push);
  plant.set(zmq::sockopt::curve_server, true);
  plant.set(zmq::sockopt::curve_secretkey, read_secret_key(path("gateway.key")));
  plant.bind("tcp://127.0.0.1:*");
  const LiveDaemon daemon(
      settings("gateway",
               fmt::format("pull: '{}', server_key: {}", plant.get(zmq::sockopt::last_endpoint), path("gateway.pub"))));
  const auto frames = frames_of(row(0), 1);
  plant.send(zmq::buffer(frames[0]), zmq::send_flags::sndmore);
  plant.send(zmq::buffer(frames[1]));
  EXPECT_TRUE(eventually([&] { return daemon.metric("rows_received_total") == 1; }));
}

TEST_F(Keys, HttpTakesTlsAndAToken) {
  ASSERT_EQ(Process({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                     "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", path("tls.key"), "-out",
                     path("tls.pem")})
                .wait(),
            0);
  const std::string token = "0123456789abcdef0123";
  const LiveDaemon daemon(mill() + fmt::format("access: {{tls_certificate: {}, tls_key: {}, watch_tokens: [{}, {}]}}",
                                               path("tls.pem"), path("tls.key"),
                                               folder.write("other", "another-token-of-a-scraper").string(),
                                               folder.write("token", token + "\r\n").string()));
  httplib::Client client("https://" + daemon.http());
  client.set_ca_cert_path(path("tls.pem"));
  for (const char* route : {"/metrics", "/healthz", "/readyz"}) {
    EXPECT_EQ(client.Get(route).value().status, 401);
    EXPECT_EQ(client.Get(route, {{"Authorization", "Bearer 0123456789abcdef012x"}}).value().status, 401);
    EXPECT_EQ(client.Get(route, {{"Authorization", "Bearer " + token}}).value().status, 200);
    EXPECT_EQ(client.Get(route, {{"Authorization", "Bearer another-token-of-a-scraper"}}).value().status, 200);
  }
  EXPECT_FALSE(httplib::Client("http://" + daemon.http()).Get("/healthz", {{"Authorization", "Bearer " + token}}));
}

TEST_F(Keys, AnAddressBeyondTheMachineNeedsProtectionOrTheWordInsecure) {
  // `check` opens no socket.
  const auto check = [&](const std::string& yaml) { return millwatch({"check", folder.write("plant.yaml", yaml)}); };
  for (const std::string& yaml :
       {mill() + "listen: {ingest: 'tcp://*:5570'}", mill() + "listen: {events: 'tcp://[::]:5571'}",
        mill() + "listen: {control: 'tcp://127.example:5572'}", mill() + "listen: {http: '0.0.0.0:9570'}",
        settings() + "\nlisten: {http: '0.0.0.0:9570'}", mill("subscribe: 'tcp://gateway.example:1'")}) {
    EXPECT_THAT(check(yaml).err, HasSubstr("or else insecure: true")) << yaml;
    EXPECT_EQ(check(yaml + "\ninsecure: true").status, 0) << yaml;
  }
  EXPECT_EQ(check(settings() + "\nlisten: {ingest: 'tcp://*:5570'}").status, 0);
  EXPECT_THAT(check(mill() + "access: {key: daemon.pub}").err,
              HasSubstr("plant.yaml:4: " + path("daemon.pub") + " holds no secret key"));
  for (const char* token : {"short", "\xEF\xBB\xBFstarts-with-a-byte-order-mark"}) {
    folder.write("token", token);
    EXPECT_THAT(check(mill() + "access: {watch_tokens: token}").err, HasSubstr("16 to 1024 plain ASCII characters"));
  }
  EXPECT_THAT(check(mill() + "access: {tls_certificate: token, tls_key: token}").err, HasSubstr("PEM"));
}

TEST_F(Keys, KeygenKeepsSecretsPrivateAndOverwritesNothing) {
  EXPECT_EQ(std::filesystem::status(path("daemon.key")).permissions(), std::filesystem::perms{0600});
  EXPECT_THAT(read_file(path("daemon.pub")), testing::Not(HasSubstr("secret")));
  const std::string key = read_file(path("daemon.key"));
  EXPECT_EQ(millwatch({"keygen", path("daemon")}).status, 2);
  EXPECT_EQ(read_file(path("daemon.key")), key);
  Process python({"/usr/bin/python3", "-c",
                  "import sys, zmq.auth; print(zmq.auth.load_certificate(sys.argv[1])[1].decode())",
                  path("daemon.key")});
  python.wait();
  EXPECT_EQ(python.out(), read_secret_key(path("daemon.key")) + "\n");
}

}  // namespace
}  // namespace millwatch::test
