#include <dlfcn.h>
#include <gmock/gmock.h>
#include <httplib.h>

#include "daemon/runtime/daemon.hpp"
#include "tests/support/feeding.hpp"
#include "tests/support/free_ports.hpp"
#include "tests/support/pretend_gpu.hpp"
#include "tests/support/program.hpp"

namespace millwatch::test {
namespace {

using testing::HasSubstr;

class DeviceFailure : public testing::Test {
 protected:
  Config config(const std::string& yaml) const {
    return load_config(folder.write("plant.yaml", yaml + "state_dir: state\n" + kFreePorts));
  }
  static std::vector<v1::Event> events_of(const Daemon& daemon) {
    return parse_events(
        millwatch({"watch", "--from", daemon.control_endpoint(), "--since", "0", "--json", "--once"}).out);
  }
  static httplib::Response health_of(const Daemon& daemon) {
    return httplib::Client("http://" + daemon.http_address()).Get("/healthz").value();
  }

  /// The alarms of the plant's own, and how many trends there are.
  static auto story(std::vector<v1::Event> events) {
    std::erase_if(events, [](const v1::Event& event) { return event.alarm().kind() == v1::Alarm::GPU_FAILED; });
    return std::pair(alarm_outline(events), trend(events, "drift_score").size());
  }
  auto expected_story() const {
    const auto kernels = backend("cpu")->open();
    Rig rig(*kernels);
    rig.feed(history.rows);
    return story(rig.events());
  }

  TempDir folder;
  const History history{{.tags = 12, .fault = demo::Fault::kStep}, 22};
};

TEST_F(DeviceFailure, TheCpuCarriesOnFromTheCheckpointAndTheJournal) {
  // In the fit, soon after it, and after the alarm.
  for (const int calls : {5, 60, 95}) {
    SCOPED_TRACE(calls);
    std::filesystem::remove_all(folder.path() / "state");
    std::atomic<int> left = calls;
    const PretendGpu device({[&](int) {
      if (--left < 0) throw DeviceError("an illegal memory access");
    }});
    {
      const Daemon daemon(config(mill("journal_limit: 500KiB")), device);
      feed(daemon.ingest_endpoint(), history.rows);
      const std::vector<v1::Event> events = events_of(daemon);
      EXPECT_EQ(story(events), expected_story());
      EXPECT_THAT(alarm_outline(events), testing::Contains(HasSubstr("mill/gpu GPU_FAILED RAISED")));
      EXPECT_EQ(health_of(daemon).status, 200);
      EXPECT_THAT(health_of(daemon).body, HasSubstr("degraded: mill has left the GPU for the CPU: an illegal"));
      EXPECT_THAT(httplib::Client("http://" + daemon.http_address()).Get("/api/v1/status")->body,
                  HasSubstr(R"("health":"GPU_FAILED")"));
      EXPECT_EQ(daemon.snapshot().streams[0].rows.received, history.rows.header.dense().rows());
    }
    const Daemon again(config(mill()), *backend("cpu"));
    ASSERT_TRUE(again.ready(std::chrono::minutes{1}));
    EXPECT_THAT(alarm_outline(events_of(again)).back(), HasSubstr("mill/gpu GPU_FAILED CLEARED"));
  }
}

TEST_F(DeviceFailure, AnyOtherFaultStopsOneStreamUntilARestartAndLosesNothing) {
  const History wide({.tags = 13}, 15);
  const std::string yaml = mill() + "  wide: {kind: sensors}\n";
  const PretendGpu device({[](int tags) {
    if (tags > 12) throw std::logic_error("a bug");
  }});
  std::uint64_t taken = 0;
  {
    const Daemon daemon(config(yaml), device);
    EXPECT_THAT([&] { feed(daemon.ingest_endpoint(), wide.rows, "wide"); },
                testing::ThrowsMessage<std::runtime_error>(HasSubstr("a bug")));
    feed(daemon.ingest_endpoint(), history.rows);
    EXPECT_THAT(alarm_outline(events_of(daemon)), testing::Contains(HasSubstr("wide/failed STREAM_FAILED RAISED")));
    EXPECT_EQ(health_of(daemon).status, 503);
    EXPECT_EQ(millwatch({"alarms", "ack", "wide/failed", "--from", daemon.control_endpoint()}).status, 0);
    taken = daemon.snapshot().streams[1].rows.received;
  }
  const Daemon daemon(config(yaml), *backend("cpu"));
  feed(daemon.ingest_endpoint(), slice(wide.rows, taken, SIZE_MAX), "wide");
  EXPECT_EQ(daemon.snapshot().streams[1].progress.learned, 1);
  EXPECT_EQ(daemon.snapshot().streams[1].rows.processed, wide.rows.header.dense().rows());
  EXPECT_EQ(health_of(daemon).body, "ok\n");
}

TEST_F(DeviceFailure, CheckpointsMoveBetweenTheGpuAndTheCpu) {
  if (backend("gpu") == nullptr) GTEST_SKIP() << "no GPU";
  const DenseMessage& rows = history.rows;
  constexpr std::size_t kStretch = 3001;
  std::vector<v1::Event> events;
  for (std::size_t i = 0; i * kStretch < rows.header.dense().rows(); ++i) {
    const Daemon daemon(config(mill()), *backend(i % 2 == 0 ? "gpu" : "cpu"));
    feed(daemon.ingest_endpoint(), slice(rows, i * kStretch, (i + 1) * kStretch));
    events = events_of(daemon);
  }
  EXPECT_EQ(story(events), expected_story());
}

/// Runs a kernel that traps. That ends this process's use of the card, and no other's.
void spoil_own_cuda_context() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  const auto call = [&]<class... Arguments>(const char* name, Arguments... arguments) {
    return reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, name))(arguments...);
  };
  void* context = nullptr;
  void* module = nullptr;
  void* kernel = nullptr;
  void* none = nullptr;
  call("cuDevicePrimaryCtxRetain", &context, 0);
  call("cuCtxSetCurrent", context);
  call("cuModuleLoadData", &module, ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry stop() { trap; }");
  call("cuModuleGetFunction", &kernel, module, "stop");
  call("cuLaunchKernel", kernel, 1U, 1U, 1U, 1U, 1U, 1U, 0U, none, none, none);
  ASSERT_NE(call("cuCtxSynchronize"), 0);
}

TEST_F(DeviceFailure, ARealGpuFaultLosesNoRowAndNoAlarm) {
  if (backend("gpu") == nullptr) GTEST_SKIP() << "no GPU";
  const auto scenario = [&] {
    {
      const Daemon daemon(config(mill()), *backend("gpu"));
      Sender sender(daemon.ingest_endpoint(), "mill");
      send_rows(sender, days(history, 0, 17));
      sender.drain();
      spoil_own_cuda_context();
      send_rows(sender, days(history, 17, 99));
      sender.finish();
      EXPECT_EQ(story(events_of(daemon)), expected_story());
      EXPECT_THAT(health_of(daemon).body, HasSubstr("degraded: mill has left the GPU"));
    }
    std::filesystem::remove_all(folder.path());
    std::_Exit(HasFailure() ? 1 : 0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(scenario(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace millwatch::test
