#include "tests/support/program.hpp"

#include <fcntl.h>
#include <google/protobuf/util/json_util.h>
#include <httplib.h>
#include <spawn.h>
#include <sys/wait.h>

#include <fstream>
#include <sstream>
#include <thread>

namespace millwatch::test {
namespace {

const std::string kFreePorts =
    "listen: {ingest: 'tcp://127.0.0.1:*', events: 'tcp://127.0.0.1:*', control: 'tcp://127.0.0.1:*', "
    "http: '127.0.0.1:0'}\n";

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
  if (words[0] == "millwatch") words[0] = std::filesystem::read_symlink("/proc/self/exe").replace_filename(words[0]);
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

void Process::signal(int number) const {
  if (!status_) kill(pid_, number);
}

Finished millwatch(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "millwatch");
  Process process(std::move(arguments));
  return {process.wait(), process.out(), process.err()};
}

LiveDaemon::LiveDaemon(const std::string& yaml)
    : config_(folder_.write("plant.yaml", yaml + "\n" + kFreePorts)), process_({"millwatch", "run", config_}) {
  const auto ready = [&] { return process_.err().find("info: ready") != std::string::npos; };
  eventually([&] { return ready() || !process_.running(); });
  const std::string log = process_.err();
  if (!ready()) throw std::runtime_error("the daemon did not start:\n" + log);
  ingest_ = between(log, "ingest ", ',');
  events_ = between(log, "events ", ',');
  control_ = between(log, "control ", ',');
  http_ = between(log, "http://", '/');
}

Finished LiveDaemon::send(const std::string& stream, const std::filesystem::path& file) const {
  return millwatch({"send", stream, file, "--to", ingest_});
}

std::vector<v1::Event> LiveDaemon::events() const {
  return parse_events(millwatch({"watch", "--from", control_, "--since", "0", "--json", "--once"}).out);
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
