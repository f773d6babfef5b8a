#pragma once

#include "daemon/access/access.hpp"

namespace httplib {
struct Request;
}

namespace millwatch::web {

/// Whom a request's token shows it to be from (docs/access.md).
struct Caller {
  Caller(const httplib::Request& request, const Access& access);

  /// Metrics and health are open unless there is a token.
  bool may_scrape = false;
  bool may_watch = false;
  bool may_operate = false;
  /// Of the file of its token to operate, if it has one.
  std::string token_name;
};

/// Throws HttpError if a browser may have sent the request for a page of another site.
void expect_own_site(const httplib::Request& request, const Access& access);

/// Throws HttpError unless the request may write data.
void expect_feeder(const httplib::Request& request, const Access& access);

}  // namespace millwatch::web
