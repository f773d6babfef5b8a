#include "daemon/feeds/recording_files.hpp"

#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/Statement.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sndfile.h>

#include <cstring>

#include "daemon/files/acoustic/sensor_places.hpp"
#include "tests/support/program.hpp"
#include "tests/support/waves.hpp"

namespace millwatch::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class RecordingFile : public testing::Test {
 protected:
  /// The sound is of one channel.
  fs::path save(const std::string& name, int format, int rate = 500'000) {
    fs::path file = folder_.path() / name;
    SF_INFO info{.samplerate = rate, .channels = 1, .format = format};
    SNDFILE* out = sf_open(file.c_str(), SFM_WRITE, &info);
    sf_write_short(out, sound_.samples.data(), sound_.length);
    sf_close(out);
    return file;
  }

  fs::path save_tradb(const std::string& change = "") {
    fs::path file = folder_.path() / "test.tradb";
    fs::remove(file);
    SQLite::Database database(file.string(), SQLite::OPEN_CREATE | SQLite::OPEN_READWRITE);
    database.exec(
        "CREATE TABLE tr_globalinfo (Key, Value); INSERT INTO tr_globalinfo VALUES ('TimeBase', '10000000');"
        "CREATE TABLE tr_params (ID INTEGER PRIMARY KEY, ADC_µV, TR_mV); INSERT INTO tr_params VALUES (1, 1.5, 0.003);"
        "CREATE TABLE tr_data (TRAI, Chan, Time, DataFormat, Data, Pretrigger DEFAULT 500, SampleRate DEFAULT 5000000,"
        " Samples DEFAULT 40000, Thr DEFAULT 66, ParamID DEFAULT 1)");
    const std::string flac = read_file(save("hit.flac", SF_FORMAT_FLAC | SF_FORMAT_PCM_16));
    SQLite::Statement insert(database,
                             "INSERT INTO tr_data (TRAI, Chan, Time, DataFormat, Data) VALUES (2, 7, 90000000000001, "
                             "2, ?), (1, 3, 20000, 0, ?)");
    insert.bind(1, flac.data(), static_cast<int>(flac.size()));
    insert.bind(2, sound_.samples.data(), 2 * sound_.length);
    insert.exec();
    database.exec(change);
    return file;
  }

  /// Fills in the members below, and returns what could not be read.
  std::string read(const std::vector<fs::path>& paths, const std::vector<std::string>& settings = {}) {
    RecordingFiles files(paths, acoustic_config({}, settings).settings);
    files.limit(64 << 10, Duration::max());
    messages_.clear();
    values_.clear();
    while (files.next()) {
      const bool whole = messages_.emplace_back(files.header().waveforms()).type() == v1::INT16;
      for (std::size_t at = 0; at < files.frame().size(); at += whole ? 2 : 4) {
        const std::byte* sample = &files.frame()[at];
        values_.push_back(whole ? *reinterpret_cast<const std::int16_t*>(sample)
                                : *reinterpret_cast<const float*>(sample));
      }
    }
    try {
      files.expect_all_read();
      return "";
    } catch (const InputError& error) {
      return error.what();
    }
  }

  bool holds_the_sound(float scale) const {
    return std::ranges::equal(values_, sound_.samples,
                              [&](float value, std::int16_t sample) { return value == scale * sample; });
  }

  TempDir folder_;
  Sound sound_ = crackle(1, 40'000, 3);
  std::vector<v1::Waveforms> messages_;
  std::vector<float> values_;
};

TEST_F(RecordingFile, EverySpellingHoldsTheSameSamples) {
  for (const auto& [format, scale] :
       std::vector<std::pair<int, float>>{{SF_FORMAT_WAV | SF_FORMAT_PCM_16, 1},
                                          {SF_FORMAT_WAV | SF_FORMAT_PCM_16 | SF_ENDIAN_BIG, 1},
                                          {SF_FORMAT_WAVEX | SF_FORMAT_PCM_24, 256},
                                          {SF_FORMAT_RF64 | SF_FORMAT_PCM_32, 65536},
                                          {SF_FORMAT_W64 | SF_FORMAT_FLOAT, 1},
                                          {SF_FORMAT_WAV | SF_FORMAT_DOUBLE, 1},
                                          {SF_FORMAT_FLAC | SF_FORMAT_PCM_16, 1},
                                          {SF_FORMAT_FLAC | SF_FORMAT_PCM_24, 256}}) {
    EXPECT_EQ(read({save("any.WAV", format)}), "") << format;
    EXPECT_TRUE(holds_the_sound(scale)) << format;
    EXPECT_EQ(std::ranges::count_if(messages_, &v1::Waveforms::last), 1);
    EXPECT_TRUE(messages_.size() > 1 && messages_.back().last());
  }
}

TEST_F(RecordingFile, WhatCannotBeReadIsNamedAndTheRestIsKept) {
  const fs::path good = save("good.wav", SF_FORMAT_WAV | SF_FORMAT_PCM_16);
  const std::string flac = read_file(save("good.flac", SF_FORMAT_FLAC | SF_FORMAT_PCM_16));
  std::string flipped = flac;
  flipped[flac.size() / 2] ^= 0x10;
  std::string nan = read_file(save("float.wav", SF_FORMAT_WAV | SF_FORMAT_FLOAT));
  std::fill_n(nan.end() - 8, 4, '\xFF');
  const auto cut = [&](const std::string& name, int container) {
    return folder_.write(name, read_file(save(name, container | SF_FORMAT_PCM_16)).substr(0, 50'000));
  };
  for (const auto& [file, words] : std::vector<std::pair<fs::path, std::string>>{
           {folder_.write("cut.wav", read_file(good).substr(0, 50'001)), "cut short"},
           {folder_.write("cut.flac", flac.substr(0, flac.size() / 2)), "cut short"},
           {cut("cut.rf64", SF_FORMAT_RF64), "cut short"},
           {cut("cut.w64", SF_FORMAT_W64), "cut short"},
           {folder_.write("nan.wav", nan), "sample 39998 of channel 1"},
           {folder_.write("flipped.flac", flipped), "after"},
           {folder_.write("empty.wav", ""), "no WAV"},
           {folder_.write("text.au", std::string(999, 'a')), "no WAV"},
           {save("lossy.wav", SF_FORMAT_WAV | SF_FORMAT_ULAW), "with loss"},
           {save("slow.wav", SF_FORMAT_WAV | SF_FORMAT_PCM_16, 5), "set sample_rate"},
           {folder_.path() / "absent.wav", "No such file"}}) {
    for (const char* records : {"records=true", "records=false"}) {
      EXPECT_THAT(read({file, good}, {records}), AllOf(HasSubstr(file.filename().string() + ": "), HasSubstr(words)));
      EXPECT_EQ(messages_.back().names(0), "good.wav");
      ASSERT_GE(values_.size(), sound_.samples.size());
      values_.resize(values_.size() - sound_.samples.size());
      EXPECT_TRUE(std::equal(values_.begin(), values_.end(), sound_.samples.begin())) << file;
    }
  }
}

TEST_F(RecordingFile, WhatComesBeforeANanIsKept) {
  std::string bytes = read_file(save("float.wav", SF_FORMAT_WAV | SF_FORMAT_FLOAT));
  std::fill_n(bytes.end() - 8, 4, '\xFF');
  const fs::path file = folder_.write("nan.wav", bytes);
  EXPECT_THAT(read({file}), HasSubstr("sample 39998"));
  EXPECT_EQ(values_.size(), 39'998);
  EXPECT_TRUE(messages_.back().last());
  EXPECT_THAT(read({file}, {"records=true", "split=1000"}), HasSubstr("sample 39998"));
  EXPECT_EQ(values_.size(), 39'000);
}

TEST_F(RecordingFile, SettingsGiveWhatAFileCannotSay) {
  const fs::path file = save("a.flac", SF_FORMAT_FLAC | SF_FORMAT_PCM_16);
  EXPECT_EQ(
      read({file, file}, {"sample_rate=5MHz", "channels=[17]", "start=1970-01-01 01:00:01", "zone=Europe/Berlin"}), "");
  EXPECT_EQ(messages_[0].sample_rate(), 5e6);
  EXPECT_THAT(messages_[0].channel_numbers(), ElementsAre(17));
  EXPECT_THAT(messages_.at(messages_.size() / 2).times_ns(), ElementsAre(1'008'000'000));
  EXPECT_THAT(read({file}, {"channels=[1, 2]"}), HasSubstr("channels lists 2"));
  EXPECT_EQ(read({file}, {"records=true", "split=4000"}), "");
  EXPECT_TRUE(holds_the_sound(1));
  EXPECT_THAT(read({file}, {"records=true", "split=4096"}), HasSubstr("the last 3136 samples are no whole record"));
}

TEST_F(RecordingFile, AVallenFileComesInTheOrderOfTime) {
  EXPECT_EQ(read({save_tradb()}, {"records=true"}), "");
  ASSERT_EQ(messages_.size(), 2);
  EXPECT_THAT(messages_[0].channel_numbers(), ElementsAre(3));
  EXPECT_THAT(messages_[0].times_ns(), ElementsAre(1'900'000));
  EXPECT_THAT(messages_[1].times_ns(), ElementsAre(8'999'999'999'900'100));
  EXPECT_DOUBLE_EQ(messages_[1].threshold(), 33);
  values_.erase(values_.begin(), values_.begin() + sound_.length);
  EXPECT_TRUE(holds_the_sound(1));
  EXPECT_THAT([&] { read({save_tradb()}); }, ThrowsMessage<InputError>(HasSubstr("set records: true")));
}

TEST_F(RecordingFile, ABadRecordOfAVallenFileCostsOnlyItself) {
  for (const auto& [change, words] :
       {std::pair("DataFormat = 1", "only 0 and 2"), std::pair("Samples = 39999", "does not hold"),
        std::pair("Data = NULL", "no WAV"), std::pair("ParamID = 5", "TR_mV"),
        std::pair("SampleRate = 0", "SampleRate"), std::pair("Time = 'soon'", "Time")}) {
    EXPECT_THAT(read({save_tradb(fmt::format("UPDATE tr_data SET {} WHERE TRAI = 2", change))}, {"records=true"}),
                AllOf(HasSubstr("test.tradb: TRAI 2: "), HasSubstr(words)));
    EXPECT_TRUE(holds_the_sound(1));
  }
  EXPECT_THAT(read({save_tradb("DROP TABLE tr_data")}, {"records=true"}), HasSubstr("not in the .pridb"));
  EXPECT_THAT(read({save_tradb("DELETE FROM tr_globalinfo")}, {"records=true"}), HasSubstr("no TimeBase"));
}

std::vector<std::array<double, 4>> places_in(const std::string& text) {
  const TempDir folder;
  files::TextFile file(folder.write("sensors.csv", text), "UTF-8");
  return files::read_sensor_places(file, {});
}

TEST(SensorTable, IsReadAsPeopleSaveIt) {
  for (const char* text :
       {"channel,x_m,y_m\n1,0.5,-0.25\n2,1.5,2\n",
        "\xEF\xBB\xBFVessel 4, sensors;;\r\n\r\nY [m];X [m];Channel\r\n2;1,5;2\r\n;;\r\n-0,25;0,5;1\r\n",
        "Chan\tSensor\tX (mm)\tY (mm)\tZ (mm)\nCH 1\tA\t500\t-250\t\nCh2\tB\t1500\t2000\t0\nChecked in May\n",
        "CHANNEL X Y\n- cm cm\n1.0 50 -25\n# moved\n2 150 200"}) {
    EXPECT_THAT(places_in(text), ElementsAre(ElementsAre(1, 0.5, -0.25, 0), ElementsAre(2, 1.5, 2, 0))) << text;
  }
}

TEST(SensorTable, IsRefusedIfItCouldBeMisread) {
  for (const auto& [text, words] :
       {std::pair("1,0.5,0.5\n2,1,1\n", "no header"),
        std::pair("sensor,x_m,y_m\nA,0,0\n", ":1: there is no column 'channel'"),
        std::pair("channel,x,y\n1,0,0\n", "'x' has no unit"), std::pair("channel,x_m\n1,0\n", "no column 'y_m'"),
        std::pair("channel,x_m,y_m,z_um\n1,0,0,70\n", "no known unit"),
        std::pair("channel,x_m,x_mm,y_m\n1,0,0,0\n", "second column"),
        std::pair("channel,x_m,y_m\n1,0,0\n1,1,1\n", ":3: channel 1 is listed twice"),
        std::pair("channel,x_m,y_m\n0,0,0\n", "from 1"), std::pair("channel,x_m,y_m\n1,0,0\n2,,1\n", ":3: x is ''"),
        std::pair("channel,x_m,y_m\n1,0,0\n2,0,0\n3,0,5,1,5\n", ":4: the line has 5 fields"),
        std::pair("channel,x_m,y_m\n", "0 sensors")}) {
    EXPECT_THAT([text = text] { places_in(text); }, ThrowsMessage<InputError>(HasSubstr(words))) << text;
  }
}

}  // namespace
}  // namespace millwatch::test
