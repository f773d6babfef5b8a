#include "daemon/files/acoustic/vallen_file.hpp"

#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/Statement.h>
#include <fmt/core.h>

#include <fstream>
#include <optional>

#include "daemon/files/acoustic/audio_file.hpp"
#include "daemon/files/wording.hpp"
#include "pipeline/acoustic/waves.hpp"

namespace millwatch::files {
namespace {

constexpr int kPlain = 0;
constexpr int kFlac = 2;
constexpr double kLongestSeconds = 1e9;

void expect(bool condition, std::string_view problem) {
  if (!condition) throw InputError(std::string(problem));
}

std::vector<std::byte> decode(int format, std::span<const std::byte> data, std::size_t samples) {
  if (format == kPlain) return {data.begin(), data.end()};
  expect(format == kFlac, fmt::format("its DataFormat is {}, and only 0 and 2 are known", format));
  AudioFile flac(data);
  expect(flac.format().channels() == 1 && flac.format().full_scale() == INT16_MAX,
         "its FLAC stream is not one channel of 16 bits");
  return flac.read(samples + 1);
}

}  // namespace

struct VallenFile::Source {
  explicit Source(const std::filesystem::path& file)
      : database(std::filesystem::absolute(file).string(), SQLite::OPEN_READONLY) {}

  SQLite::Database database;
  std::optional<SQLite::Statement> row;
};

bool VallenFile::is_one(const std::filesystem::path& file) {
  std::string start(15, ' ');
  std::error_code unused;
  return is_regular_file(file, unused) && std::ifstream(file).read(start.data(), std::ssize(start)) &&
         start == "SQLite format 3";
}

VallenFile::VallenFile(const std::filesystem::path& file) try : source_(std::make_unique<Source>(file)) {
  SQLite::Database& database = source_->database;
  // A view of such a name could run any query.
  for (const char* table : {"tr_data", "tr_params", "tr_globalinfo"}) {
    expect(database.tableExists(table),
           fmt::format("it has no table {}; the waveforms are in the .tradb file, and not in the .pridb or .trfdb",
                       table));
  }
  SQLite::Statement base(database, "SELECT Value FROM tr_globalinfo WHERE Key = 'TimeBase'");
  if (base.executeStep()) ticks_per_second_ = base.getColumn(0).getDouble();
  expect(ticks_per_second_ >= 1, "it has no TimeBase in tr_globalinfo, so its times are unknown");
  for (SQLite::Statement rows(database, "SELECT rowid FROM tr_data ORDER BY Time, Chan"); rows.executeStep();)
    rows_.push_back(rows.getColumn(0).getInt64());
  expect(!rows_.empty(), "it holds no records");
  source_->row.emplace(database,
                       "SELECT d.TRAI, d.Chan, d.Time, d.Pretrigger, d.SampleRate, d.Samples, d.Thr, d.DataFormat, "
                       "d.Data, p.TR_mV, p.[ADC_µV] "
                       "FROM tr_data d LEFT JOIN tr_params p ON p.ID = d.ParamID WHERE d.rowid = ?");
} catch (const SQLite::Exception& error) {
  throw InputError(fmt::format("it is no .tradb file that can be read ({})", as_valid_text(error.what(), 200)));
}

VallenFile::~VallenFile() = default;

VallenFile::Record VallenFile::read(std::size_t index) {
  SQLite::Statement& row = *source_->row;
  std::string name = fmt::format("row {}", rows_.at(index));
  try {
    row.tryReset();
    row.bind(1, rows_[index]);
    expect(row.executeStep(), "it has gone");
    name = fmt::format("TRAI {}", row.getColumn("TRAI").getInt64());
    const auto figure = [&](const char* column, double least, double most) {
      const SQLite::Column cell = row.getColumn(column);
      if (!(cell.isInteger() || cell.isFloat()) || cell.getDouble() < least || cell.getDouble() > most)
        throw InputError(
            fmt::format("its {} is {}, and not from {} to {}", column, in_quotes(cell.getString()), least, most));
      return cell.getDouble();
    };
    Record record;
    v1::Waveforms& format = record.format;
    format.set_type(v1::INT16);
    format.set_channels(1);
    format.add_channel_numbers(static_cast<std::uint32_t>(figure("Chan", 1, acoustic::kLastChannel)));
    format.set_sample_rate(figure("SampleRate", acoustic::kLowestRate, acoustic::kHighestRate));
    format.set_samples(
        static_cast<std::uint32_t>(figure("Samples", acoustic::kShortestRecord, acoustic::kLongestRecord)));
    const double pretrigger = figure("Pretrigger", -acoustic::kLongestRecord, format.samples() - 1);
    format.set_pretrigger(static_cast<std::uint32_t>(std::max(pretrigger, 0.0)));
    format.set_volts_per_count(figure("TR_mV", 1e-9, 1e6) * 1e-3);
    if (row.getColumn("Thr").getDouble() > 0)
      format.set_threshold(figure("Thr", 1e-3, 1e9) * figure("ADC_µV", 1e-6, 1e9) * 1e-6 / format.volts_per_count());
    figure("Time", 0, std::min(kLongestSeconds * ticks_per_second_, 9e18));
    // A double would round the ticks of a long test.
    const long double ticks = row.getColumn("Time").getInt64();
    record.start = Duration{std::llround(1e9L * (ticks / ticks_per_second_ - pretrigger / format.sample_rate()))};

    const SQLite::Column data = row.getColumn("Data");
    const auto* bytes = static_cast<const std::byte*>(data.getBlob());
    record.samples =
        decode(static_cast<int>(figure("DataFormat", 0, 1e6)), {bytes, bytes + data.getBytes()}, format.samples());
    expect(record.samples.size() == 2 * std::size_t{format.samples()},
           fmt::format("its data does not hold the {} samples that it claims", format.samples()));
    return record;
  } catch (const std::runtime_error& error) {
    throw InputError(fmt::format("{}: {}", name, as_valid_text(error.what(), 300)));
  }
}

}  // namespace millwatch::files
