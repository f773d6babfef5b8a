#include "daemon/web/write_route.hpp"

#include <httplib.h>
#include <zlib.h>

#include <boost/scope_exit.hpp>
#include <nlohmann/json.hpp>

#include "daemon/feeds/influx/inlet.hpp"
#include "daemon/publish/event_text.hpp"
#include "daemon/web/guard.hpp"
#include "pipeline/core/text.hpp"

namespace millwatch::web {
namespace {

using namespace std::chrono_literals;

constexpr int kGzipWindow = 16 + MAX_WBITS;

/// With the names of both versions of InfluxDB.
Duration precision_of(const std::string& name) {
  static const std::map<std::string, Duration> units{{"", 0ns},   {"n", 1ns}, {"ns", 1ns}, {"u", 1us}, {"us", 1us},
                                                     {"ms", 1ms}, {"s", 1s},  {"m", 1min}, {"h", 1h}};
  if (units.contains(name)) return units.at(name);
  throw HttpError(400, fmt::format("precision is '{}'; use ns, us, ms or s", printable(name)));
}

std::string gunzip(std::string packed, std::size_t most_bytes) {
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(packed.data()), .avail_in = static_cast<uInt>(packed.size())};
  if (inflateInit2(&stream, kGzipWindow) != Z_OK) throw std::bad_alloc();
  BOOST_SCOPE_EXIT_ALL(&stream) { inflateEnd(&stream); };
  std::string text;
  std::array<char, 1 << 16> block{};
  for (int result = Z_OK; result != Z_STREAM_END || stream.avail_in > 0;) {
    if (result == Z_STREAM_END) inflateReset(&stream);  // one file may have several members
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    result = inflate(&stream, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END) throw HttpError(400, "the body is cut short, or is no gzip");
    text.append(block.data(), block.size() - stream.avail_out);
    if (text.size() > most_bytes) throw too_large(most_bytes);
  }
  return text;
}

v1::cluster::Write read_request(const httplib::Request& request, const std::function<std::string()>& read_body,
                                std::size_t most_bytes) {
  v1::cluster::Write write;
  const char* parameter = request.path == "/write" ? "db" : "bucket";
  if (!request.has_param(parameter)) throw HttpError(400, fmt::format("name the stream, as in ?{}=mill", parameter));
  // A bucket may be "DATABASE/RETENTION_POLICY".
  const std::string bucket = request.get_param_value(parameter);
  write.set_stream(as_utf8(bucket.substr(0, bucket.find('/'))));
  write.set_precision_ns(precision_of(request.get_param_value("precision")).count());
  const std::string encoding = lower_case(request.get_header_value(kEncodingHeader));
  if (!encoding.empty() && encoding != "identity" && encoding != "gzip")
    throw HttpError(415, "send the body as it is, or with Content-Encoding: gzip");
  write.set_body(encoding == "gzip" ? gunzip(read_body(), most_bytes) : read_body());
  if (write.body().starts_with("\x1F\x8B"))
    throw HttpError(400, "the body is gzip; say so with Content-Encoding: gzip");
  return write;
}

FeedProblem problem_of(int status) {
  if (status == 401 || status == 403) return FeedProblem::kForbidden;
  return status == 404   ? FeedProblem::kUnknownStream
         : status == 413 ? FeedProblem::kOversized
                         : FeedProblem::kMalformed;
}

/// Version 1 has `error`, and version 2 the others.
std::string error_body(const v1::cluster::Written& answer) {
  static const std::map<int, std::string> codes{{401, "unauthorized"},
                                                {403, "forbidden"},
                                                {404, "not found"},
                                                {413, "request too large"},
                                                {415, "unsupported media type"},
                                                {422, "unprocessable entity"},
                                                {503, "unavailable"}};
  const std::string code = codes.contains(answer.status()) ? codes.at(answer.status()) : "invalid";
  return nlohmann::json{{"code", code}, {"message", answer.message()}, {"error", answer.message()}}.dump();
}

}  // namespace

bool is_write_route(const std::string& path) { return path == "/api/v2/write" || path == "/write"; }

void serve_write(const httplib::Request& request, const std::function<std::string()>& read_body, std::size_t most_bytes,
                 const Access& access, Plant& plant, httplib::Response& response) {
  v1::cluster::Written answer;
  const auto refuse = [&](int status, const char* why) {
    answer = influx::written(status, why);
    if (status != 503) plant.feed_log().note("", influx::kFeedName, BadData(why, problem_of(status)));
  };
  try {
    expect_feeder(request, access);
    answer = plant.write(read_request(request, read_body, most_bytes));
  } catch (const HttpError& error) {
    refuse(error.status, error.what());
  } catch (const InputError& error) {
    refuse(404, error.what());
  } catch (const std::exception& error) {
    refuse(503, error.what());
  }
  response.status = answer.status();
  if (answer.status() == 503) response.set_header("Retry-After", "1");
  if (answer.status() != 204) response.set_content(error_body(answer), "application/json; charset=utf-8");
}

}  // namespace millwatch::web
