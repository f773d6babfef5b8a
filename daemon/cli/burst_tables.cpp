#include "daemon/cli/burst_tables.hpp"

#include <fmt/format.h>
#include <google/protobuf/util/time_util.h>

#include "daemon/files/folders.hpp"
#include "daemon/publish/burst_text.hpp"

namespace millwatch::cli {
namespace {

using google::protobuf::util::TimeUtil;

constexpr std::size_t kMostWaitingRows = 200'000;

std::string first_cells(const v1::Event& event) {
  return fmt::format("{},{}", csv_text(event.stream()), TimeUtil::ToString(event.time()));
}

template <class Number>
std::string cell(bool known, Number value) {
  return known ? fmt::format("{:.9g}", static_cast<double>(value)) : "";
}

}  // namespace

BurstTables::BurstTables(const BurstFiles& files) {
  for (const std::string& file : {files.hits, files.bursts, files.clusters}) {
    if (files::is_recording_name(file))
      throw InputError(fmt::format("{} would be overwritten; name a CSV file to write", file));
  }
  files::expect_distinct({files.hits, files.bursts, files.clusters});
  if (!files.hits.empty()) {
    hits_.emplace(files.hits,
                  "stream,time,name,channel,burst,first_sample,amplitude_db,threshold_db,rise_us,duration_us,counts,"
                  "energy_eu,signal_strength_nvs,cut");
  }
  if (!files.bursts.empty()) {
    bursts_.emplace(files.bursts,
                    "stream,time,name,burst,passed,located,x_m,y_m,residual_m,picks,first_channel,amplitude_db,ratio,"
                    "flags,cluster,family");
  }
  if (!files.clusters.empty()) {
    clusters_.emplace(files.clusters,
                      "stream,time,cluster,x_m,y_m,spread_m,recent,earlier,distinct,alarmed,channel,families,largest_"
                      "family,uncompared,first,last");
  }
}

void BurstTables::add(const v1::Event& event) {
  if (const v1::Hit& hit = event.hit(); event.has_hit() && hits_) {
    hits_->add(fmt::format("{},{},{},{},{},{:.9g},{:.6g},{:.9g},{:.9g},{},{:.9g},{:.9g},{:d}", first_cells(event),
                           csv_text(hit.name()), hit.channel(), hit.burst() > 0 ? std::to_string(hit.burst()) : "",
                           hit.first_sample(), hit.amplitude_db(), hit.threshold_db(), 1e6 * hit.rise_seconds(),
                           1e6 * hit.duration_seconds(), hit.counts(), hit.energy_eu(), hit.signal_strength_nvs(),
                           hit.cut()));
  }
  if (event.has_burst() && bursts_) add_burst(event);
  if (event.has_cluster()) add_cluster(event);
}

void BurstTables::add_burst(const v1::Event& event) {
  const v1::Burst& b = event.burst();
  std::map<std::uint64_t, Row>& rows = rows_[event.stream()];
  // The numbers start again when a stream's state is discarded.
  write_rows(rows, !rows.empty() && b.number() <= rows.rbegin()->first ? 0 : kMostWaitingRows);
  rows[b.number()].cells =
      fmt::format("{},{},{},{:d},{:d},{},{},{},{},{},{},{:.7g},{}", first_cells(event), csv_text(b.name()), b.number(),
                  b.passed(), b.located(), cell(b.located(), b.x()), cell(b.located(), b.y()),
                  cell(b.has_residual(), b.residual()), b.picks(), cell(b.first_channel() > 0, b.first_channel()),
                  cell(b.has_amplitude_db(), b.amplitude_db()), b.ratio(), fmt::join(flag_names(b), " "));
}

void BurstTables::add_cluster(const v1::Event& event) {
  const v1::Cluster& c = event.cluster();
  std::map<std::uint64_t, Row>& rows = rows_[event.stream()];
  for (int i = 0; i < std::min(c.members_size(), c.member_families_size()); ++i) {
    const auto row = rows.find(c.members(i));
    if (row == rows.end()) continue;
    row->second.cluster = c.id();
    row->second.family = c.member_families(i);
  }
  if (!clusters_) return;
  clusters_->add(fmt::format("{},{},{:.9g},{:.9g},{:.6g},{},{},{:d},{:d},{},{},{},{},{},{}", first_cells(event), c.id(),
                             c.x(), c.y(), c.spread(), c.recent(), c.earlier(), c.distinct(), c.alarmed(), c.channel(),
                             c.families_size(), c.families().empty() ? 0 : c.families(0), c.uncompared(),
                             TimeUtil::ToString(c.first()), TimeUtil::ToString(c.last())));
}

void BurstTables::write_rows(std::map<std::uint64_t, Row>& rows, std::size_t but) {
  for (; rows.size() > but; rows.erase(rows.begin())) {
    const Row& row = rows.begin()->second;
    bursts_->add(fmt::format("{},{},{}", row.cells, row.cluster, cell(row.family > 0, row.family)));
  }
}

void BurstTables::close() {
  for (auto& [stream, rows] : rows_) write_rows(rows, 0);
  for (std::optional<CsvFile>* file : {&hits_, &bursts_, &clusters_}) {
    if (*file) (*file)->close();
  }
}

}  // namespace millwatch::cli
