#include "daemon/runtime/thread_crew.hpp"

#include <algorithm>
#include <atomic>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <future>
#include <latch>
#include <map>
#include <mutex>
#include <thread>

#include "daemon/runtime/thread_name.hpp"

namespace millwatch {
namespace {

/// The widest row has eight parts to scale, and its history is made beside that.
constexpr unsigned kMostHelpers = 12;

/// A helper may come to it after it has ended, and then finds no part left.
struct Job {
  Job(std::size_t parts, std::function<void(std::size_t)> work)
      : parts(parts), work(std::move(work)), unfinished(static_cast<std::ptrdiff_t>(parts)) {}

  void join_in() {
    for (std::size_t part = next++; part < parts; part = next++) {
      try {
        work(part);
      } catch (...) {
        const std::lock_guard lock(mutex);
        failures[part] = std::current_exception();
      }
      unfinished.count_down();
    }
  }

  void finish() {
    join_in();
    unfinished.wait();
    if (!failures.empty()) std::rethrow_exception(failures.begin()->second);
  }

  std::size_t parts;
  std::function<void(std::size_t)> work;
  std::atomic<std::size_t> next = 0;
  std::latch unfinished;
  std::mutex mutex;
  std::map<std::size_t, std::exception_ptr> failures;
};

class ThreadCrew final : public Crew {
 public:
  explicit ThreadCrew(std::size_t helpers) : helpers_(helpers), pool_(helpers) {}

  std::function<void()> hand_off(std::function<void()> work) const override {
    return [job = start(1, [work = std::move(work)](std::size_t) { work(); }, 1)] { job->finish(); };
  }

 private:
  std::shared_ptr<Job> start(std::size_t parts, std::function<void(std::size_t)> work, std::size_t wanted) const {
    auto job = std::make_shared<Job>(parts, std::move(work));
    for (std::size_t i = 0; i < std::min(helpers_, wanted); ++i) boost::asio::post(pool_, [job] { job->join_in(); });
    return job;
  }

  void spread(std::size_t parts, const std::function<void(std::size_t)>& work) const override {
    start(parts, work, parts - 1)->finish();
  }

  void fork(const std::function<void()>& own, const std::function<void()>& other) const override {
    const auto finish = hand_off(std::cref(other));
    try {
      own();
    } catch (...) {
      finish();
      throw;
    }
    finish();
  }

  std::size_t helpers_;
  mutable boost::asio::thread_pool pool_;
};

}  // namespace

std::unique_ptr<Crew> thread_crew(std::size_t helpers) { return std::make_unique<ThreadCrew>(helpers); }

const Crew& shared_crew() {
  const auto make = [] {
    name_thread("crew");  // or the helpers would bear the name of the stream that came first
    return thread_crew(std::min(std::thread::hardware_concurrency() * 3 / 4, kMostHelpers));
  };
  static const auto crew = std::async(std::launch::async, make).get();
  return *crew;
}

}  // namespace millwatch
