#pragma once

#include "daemon/web/guard.hpp"
#include "daemon/web/overview.hpp"
#include "daemon/web/plant.hpp"
#include "daemon/web/query.hpp"
#include "daemon/web/view_cache.hpp"

namespace httplib {
struct Response;
}

namespace millwatch::web {

inline constexpr std::string_view kApiRoot = "/api/v1/";
inline constexpr const char* kJson = "application/json; charset=utf-8";

/// The routes of docs/api.md.
class Api {
 public:
  explicit Api(Plant& plant) : plant_(plant) {}

  /// For a caller that may watch. Throws HttpError and InputError.
  void answer(const httplib::Request& request, const Caller& caller, httplib::Response& response);

 private:
  struct Current {
    std::uint64_t revision = 0;
    AlarmList alarms;
  };

  std::shared_ptr<const Current> current();
  AlarmFilter filter_of(const Query& query) const;
  std::string status(const Caller& caller);
  std::string alarms(const Query& query);
  std::string history(const Query& query) const;
  void export_history(const Query& query, httplib::Response& response) const;
  v1::Event alarm_of(const Query& query);
  std::string view(const std::string& route, const Query& query);
  std::string command(const httplib::Request& request, const Caller& caller);

  Plant& plant_;
  const std::uint64_t run_ = new_run_id();
  ViewCache views_;
  std::mutex mutex_;
  std::shared_ptr<const Current> current_;
  /// Very many alarms take long to sort, and are not sorted again before this.
  Duration rest_until_{};
};

}  // namespace millwatch::web
