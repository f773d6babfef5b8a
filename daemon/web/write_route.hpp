#pragma once

#include "daemon/web/plant.hpp"

namespace httplib {
struct Request;
struct Response;
}  // namespace httplib

namespace millwatch::web {

/// The HTTP library would take a gzip stream that is cut short for a whole one, so Content-Encoding goes by this name.
inline constexpr const char* kEncodingHeader = "Millwatch-Content-Encoding";

/// InfluxDB's two routes for writing.
bool is_write_route(const std::string& path);

/// Answers as InfluxDB would. `read_body` is called only for a caller that may feed, and gives up to `most_bytes`.
void serve_write(const httplib::Request& request, const std::function<std::string()>& read_body, std::size_t most_bytes,
                 const Access& access, Plant& plant, httplib::Response& response);

}  // namespace millwatch::web
