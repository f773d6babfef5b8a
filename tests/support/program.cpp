#include "tests/support/program.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <google/protobuf/util/json_util.h>
#include <httplib.h>
#include <spawn.h>
#include <sys/wait.h>

#include <fstream>
#include <sstream>
#include <thread>

#include "tests/support/free_ports.hpp"

namespace millwatch::test {
namespace {

/// Read at the start: in a chroot, the link leads nowhere once a test has a mount namespace of its own.
const std::string kProgram = std::filesystem::read_symlink("/proc/self/exe").replace_filename("millwatch");

std::string between(const std::string& text, const std::string& before, char after) {
  const std::size_t start = text.find(before, text.find("listening:")) + before.size();
  return text.substr(start, text.find(after, start) - start);
}

}  // namespace

std::string read_file(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream(file, std::ios::binary).rdbuf();
  return text.str();
}

bool eventually(const std::function<bool()>& condition) {
  for (int tries = 0; tries < 3000; ++tries) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
  }
  return false;
}

std::vector<v1::Event> parse_events(const std::string& lines) {
  std::vector<v1::Event> events;
  std::istringstream in(lines);
  for (std::string line; std::getline(in, line) && !in.eof();) {
    EXPECT_TRUE(google::protobuf::util::JsonStringToMessage(line, &events.emplace_back()).ok()) << line;
  }
  return events;
}

Process::Process(std::vector<std::string> words, const std::filesystem::path& input) {
  if (words[0] == "millwatch") words[0] = kProgram;
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, 0, input.c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, 1, (folder_.path() / "out").c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, 2, (folder_.path() / "err").c_str(), O_WRONLY | O_CREAT, 0600);
  const int error = posix_spawnp(&pid_, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), words[0]);
}

Process::~Process() {
  signal(SIGKILL);
  wait();
  // A child that is killed, or is expected to fail, would not show this in its exit status.
  if (const std::string log = err();
      log.find("Sanitizer") != std::string::npos || log.find("runtime error:") != std::string::npos) {
    ADD_FAILURE() << log;
  }
}

void Process::reap(int options) {
  int status = 0;
  if (status_ || waitpid(pid_, &status, options) != pid_) return;
  status_ = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

int Process::wait() {
  reap(0);
  return status_.value_or(-1);
}

bool Process::running() {
  reap(WNOHANG);
  return !status_;
}

double Process::megabytes(const std::string& field) const {
  const std::string status = read_file("/proc/" + std::to_string(pid_) + "/status");
  return std::stod(status.substr(status.find(field) + field.size() + 1)) * 1024 / 1e6;
}

void Process::signal(int number) const {
  if (!status_) kill(pid_, number);
}

Finished millwatch(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "millwatch");
  Process process(std::move(arguments));
  return {process.wait(), process.out(), process.err()};
}

LiveDaemon::LiveDaemon(const std::string& yaml, Sockets sockets, std::filesystem::path state_dir)
    : config_(folder_.path() / "plant.yaml"),
      state_dir_(state_dir.empty() ? folder_.path() / "state" : std::move(state_dir)),
      listen_(sockets == kPorts ? kFreePorts
                                : fmt::format("listen: {{ingest: 'ipc://{0}/i', events: 'ipc://{0}/e', "
                                              "control: 'ipc://{0}/c', http: '127.0.0.1:0'}}\n",
                                              folder_.path().string())) {
  rewrite(yaml);
  start();
}

void LiveDaemon::rewrite(const std::string& yaml) const {
  folder_.write("plant.yaml", fmt::format("{}\n{}state_dir: '{}'\n", yaml, listen_, state_dir_.string()));
}

void LiveDaemon::launch(std::vector<std::string> flags) {
  flags.insert(flags.begin(), {"millwatch", "run", config_});
  process_.emplace(std::move(flags));
}

int LiveDaemon::stop(int signal) {
  process_->signal(signal);
  return process_->wait();
}

void LiveDaemon::start(std::vector<std::string> flags) {
  launch(std::move(flags));
  const auto ready = [&] { return process_->err().find("info: ready") != std::string::npos; };
  eventually([&] { return ready() || !process_->running(); });
  const std::string log = process_->err();
  if (!ready()) throw std::runtime_error("the daemon did not start:\n" + log);
  ingest_ = between(log, "ingest ", ',');
  events_ = between(log, "events ", ',');
  control_ = between(log, "control ", ',');
  http_ = between(log, log.find(", https://") == std::string::npos ? ", http://" : ", https://", '/');
}

Finished LiveDaemon::send(const std::string& stream, const std::filesystem::path& file) const {
  return millwatch({"send", stream, file, "--to", ingest_});
}

Finished LiveDaemon::ask(std::vector<std::string> arguments) const {
  arguments.insert(arguments.end(), {"--from", control_});
  return millwatch(std::move(arguments));
}

std::map<std::string, v1::Alarm> LiveDaemon::alarms() const {
  std::map<std::string, v1::Alarm> alarms;
  for (const v1::Event& event : parse_events(ask({"alarms", "list", "--json"}).out))
    alarms[event.alarm().id()] = event.alarm();
  return alarms;
}

std::vector<v1::Event> LiveDaemon::events() const {
  return parse_events(ask({"watch", "--since", "0", "--json", "--once", "--shadow"}).out);
}

std::pair<int, std::string> LiveDaemon::get(const std::string& path) const {
  const auto response = httplib::Client("http://" + http_).Get(path);
  if (!response) throw std::runtime_error("no answer for " + path);
  return {response->status, response->body};
}

double LiveDaemon::metric(const std::string& start) const {
  std::istringstream lines(get("/metrics").second);
  std::optional<double> sum;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("millwatch_" + start)) sum = sum.value_or(0) + std::stod(line.substr(line.rfind(' ')));
  }
  if (!sum) throw std::runtime_error("there is no metric " + start);
  return *sum;
}

}  // namespace millwatch::test
