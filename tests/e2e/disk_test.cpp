#include <gmock/gmock.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include <csignal>
#include <fstream>
#include <future>

#include "tests/support/feeding.hpp"
#include "tests/support/program.hpp"

namespace millwatch::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;

void limit_files(LiveDaemon& daemon, rlim_t bytes) {
  const rlimit limit{bytes, RLIM_INFINITY};
  ASSERT_EQ(prlimit(daemon.process().pid(), RLIMIT_FSIZE, &limit, nullptr), 0);
}

class FullDisk : public testing::Test {
 protected:
  /// `fill` is called between two stretches of the feed, and `free` once the daemon has said so. Unless the disk
  /// is `airtight`, a checkpoint may win back enough room for some progress meanwhile.
  void expect_recovery(LiveDaemon& daemon, double day, bool airtight, const std::function<void()>& fill,
                       const std::function<void()>& free) {
    Process console({"millwatch", "watch", "--from", daemon.control()});
    Sender sender(daemon.ingest(), "mill");
    send_rows(sender, days(history, 0, day));
    sender.drain();
    ASSERT_TRUE(eventually([&] { return console.err().find("watching") != std::string::npos; }));
    fill();
    auto feeding = std::async(std::launch::async, [&] {
      send_rows(sender, days(history, day, 99));
      sender.finish();
    });
    EXPECT_TRUE(eventually([&] { return daemon.alarms().contains("mill/storage"); }));
    EXPECT_TRUE(eventually([&] { return console.out().find("STORAGE_FAILED raised") != std::string::npos; }));
    if (airtight) {
      EXPECT_THAT(daemon.get("/healthz"), testing::Pair(503, HasSubstr(daemon.state_dir().string())));
      EXPECT_THAT(daemon.get("/api/v1/status").second, HasSubstr(R"("health":"STORAGE_FAILED")"));
      EXPECT_EQ(daemon.metric("stream_up"), 0);
      EXPECT_THAT(daemon.ask({"alarms", "ack", "--all"}).err, HasSubstr("nothing can be done or stored now"));
      const double processed = daemon.metric("messages_processed_total");
      EXPECT_EQ(feeding.wait_for(1s), std::future_status::timeout);
      EXPECT_EQ(daemon.metric("messages_processed_total"), processed);
    }
    free();
    feeding.get();

    EXPECT_TRUE(eventually([&] { return daemon.get("/healthz").first == 200; }));
    EXPECT_EQ(daemon.alarms().at("mill/storage").state(), v1::Alarm::RETURNED_UNACKNOWLEDGED);
    EXPECT_EQ(daemon.metric("rows_received_total"), history.rows.header.dense().rows());
    const auto trends_in = [](std::vector<std::string> lines) {
      std::erase_if(lines, [](const std::string& line) { return line.find("\"alarm\":") != std::string::npos; });
      return lines;
    };
    EXPECT_EQ(trends_in(as_json(daemon.events())), trends_in(unbroken_run(history.rows)));
    EXPECT_EQ(alarms_in(daemon.events()).size(), 2) << "the disk and the step";
  }

  const History history{{.tags = 12, .fault = demo::Fault::kStep}, 22};
};

TEST_F(FullDisk, StopsAcknowledgementsRaisesAnAlarmAndRecovers) {
  // In a namespace of this thread's own, so that the mount cannot outlast the test.
  const TempDir disk;
  if (unshare(CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
      mount("tmpfs", disk.path().c_str(), "tmpfs", 0, "size=24m") != 0) {
    GTEST_SKIP() << "cannot mount a small file system; the next test stands in for this one";
  }
  // What is left decides whether the journal, a spool or the database is the first to find no room.
  for (const auto& [day, left] : {std::pair(3.0, 0), {5.0, 600'000}, {13.5, 300'000}, {17.0, 50'000}}) {
    SCOPED_TRACE(day);
    LiveDaemon daemon(mill("silent_after: 0s, journal_limit: 700KiB"), LiveDaemon::kFiles, disk.path() / "state");
    const auto ballast = disk.path() / "ballast";
    expect_recovery(
        daemon, day, left == 0,
        [&] {
          // Or a checkpoint that is under way could give back the baseline's room, and the disk would never be full.
          daemon.stop(SIGTERM);
          daemon.start();
          disk.write("ballast", std::string(std::filesystem::space(disk.path()).available - left, 'x'));
        },
        [&] { std::filesystem::remove(ballast); });
    daemon.stop(SIGKILL);
    std::filesystem::remove_all(daemon.state_dir());
  }
  umount(disk.path().c_str());
}

TEST_F(FullDisk, SoDoesALimitOnTheSizeOfFiles) {
  LiveDaemon daemon(mill("silent_after: 0s"), LiveDaemon::kFiles);
  expect_recovery(daemon, 10, true, [&] { limit_files(daemon, 100'000); }, [&] { limit_files(daemon, RLIM_INFINITY); });
}

TEST_F(FullDisk, ACheckpointThatFailsRepeatsNoMessageThatWasCommitted) {
  LiveDaemon daemon(mill("silent_after: 0s, checkpoint_every: 10ms"), LiveDaemon::kFiles);
  Sender sender(daemon.ingest(), "mill");
  send_rows(sender, days(history, 0, 15));
  sender.drain();
  // A row at a time has room in the journal and in the database's log, and a checkpoint has not.
  limit_files(daemon, 200'000);
  std::atomic<bool> failed = false;
  auto feeding = std::async(std::launch::async, [&] {
    std::size_t row = days(history, 0, 15).header.dense().rows();
    for (; !failed; ++row, sender.drain()) send_rows(sender, slice(history.rows, row, row + 1));
    return row;
  });
  EXPECT_TRUE(eventually([&] { return daemon.alarms().contains("mill/storage"); }));
  failed = true;
  limit_files(daemon, RLIM_INFINITY);
  const std::size_t rows = feeding.get();
  EXPECT_TRUE(eventually([&] { return daemon.get("/healthz").first == 200; }));
  EXPECT_EQ(daemon.metric("rows_received_total"), rows);
}

TEST_F(FullDisk, AStreamThatIsRemovedMeanwhileLeavesNoAlarmStanding) {
  LiveDaemon daemon(mill());
  feed(daemon.ingest(), history.rows);
  ASSERT_NO_FATAL_FAILURE(limit_files(daemon, 8000));
  EXPECT_EQ(daemon.ask({"alarms", "ack", "--all"}).status, 1);
  daemon.rewrite("device: cpu\nstreams: {other: {kind: sensors}}");
  EXPECT_THAT(daemon.ask({"reload"}).err, HasSubstr("nothing has changed")) << "there is no room for a new store";
  ASSERT_NO_FATAL_FAILURE(limit_files(daemon, 100'000));
  EXPECT_EQ(daemon.ask({"reload"}).status, 0);
  EXPECT_EQ(daemon.ask({"watch", "--once"}).out.find("mill "), std::string::npos);
}

std::map<std::string, std::string> contents(const std::filesystem::path& folder) {
  std::map<std::string, std::string> files;
  for (const auto& file : std::filesystem::recursive_directory_iterator(folder)) {
    if (file.is_regular_file() && file.file_size() > 0) files[file.path()] = read_file(file.path());
  }
  return files;
}

TEST(DamagedStore, IsReportedByNameAndLeftAsItIs) {
  LiveDaemon daemon(mill() + "  other: {kind: sensors}\n", LiveDaemon::kFiles);
  const History history({.tags = 12}, 17);
  feed(daemon.ingest(), days(history, 0, 16));
  daemon.stop(SIGTERM);
  daemon.start();
  feed(daemon.ingest(), days(history, 16, 17));
  daemon.stop(SIGKILL);

  const auto folder = daemon.state_dir() / "streams/mill";
  const auto expect_refusal = [&](const std::string& name, const std::string& words, const auto& spoil) {
    const std::string sound = read_file(folder / name);
    ASSERT_FALSE(sound.empty()) << name;
    std::string bytes = sound;
    spoil(bytes);
    std::ofstream(folder / name) << bytes;
    const auto before = contents(daemon.state_dir());
    const Finished run = millwatch({"run", daemon.config()});
    EXPECT_EQ(run.status, 1);
    EXPECT_THAT(run.err, AllOf(HasSubstr((folder / name).string()), HasSubstr(words)));
    EXPECT_TRUE(contents(daemon.state_dir()) == before) << name;
    std::ofstream(folder / name) << sound;
  };
  for (const char* name : {"state.db", "journal", "spool-2"}) {
    expect_refusal(name, "is damaged", [](std::string& bytes) { bytes.resize(bytes.size() / 2); });
    expect_refusal(name, "is damaged", [](std::string& bytes) { bytes.clear(); });
    expect_refusal(name, "is damaged", [](std::string& bytes) { bytes[bytes.size() / 2] ^= 4; });
  }
  daemon.start();
  EXPECT_EQ(daemon.metric("rows_received_total"), history.rows.header.dense().rows());
  daemon.stop(SIGTERM);
  constexpr std::size_t kUserVersion = 63;
  expect_refusal("state.db", "from a later millwatch", [](std::string& bytes) { ++bytes[kUserVersion]; });
}

TEST(SecondDaemon, IsKeptOutOfTheStateDir) {
  const LiveDaemon daemon(mill());
  const auto before = contents(daemon.state_dir());
  const Finished second = millwatch({"run", daemon.config()});
  EXPECT_EQ(second.status, 1);
  EXPECT_THAT(second.err, HasSubstr(daemon.state_dir().string() + " is in use by another millwatch"));
  EXPECT_TRUE(contents(daemon.state_dir()) == before);
}

}  // namespace
}  // namespace millwatch::test
