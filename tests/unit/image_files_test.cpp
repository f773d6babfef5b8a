#include "daemon/feeds/image_files.hpp"

#include <gmock/gmock.h>
#include <zlib.h>

#include "tests/support/pictures.hpp"
#include "tests/support/program.hpp"

namespace millwatch::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// Files that other libraries have written.
class ImageFilesTest : public testing::Test {
 protected:
  void SetUp() override {
    files::write_png(original, folder.path() / "original.png");
    Process writer({"/usr/bin/python3", source_dir() / "tests/support/save_images.py", folder.path() / "original.png",
                    folder.path()});
    ASSERT_EQ(writer.wait(), 0) << writer.err();
  }

  static std::vector<std::byte> grey_of(const fs::path& file) {
    const Picture picture = read_picture(file);
    return images::to_grey(picture.raster, picture.pixels, 16);
  }

  static std::vector<std::string> names_in(ImageFiles& files) {
    std::vector<std::string> names;
    while (files.next())
      names.insert(names.end(), files.header().images().names().begin(), files.header().images().names().end());
    return names;
  }

  TempDir folder;
  Picture original = discs(151, 100, {{50, 50, 40}, {110, 40, 30}});
  Settings settings = camera_config().settings;
};

TEST_F(ImageFilesTest, EveryWayOfSavingGivesTheSamePixels) {
  int files = 0;
  for (const fs::path& file : fs::directory_iterator(folder.path() / "same")) {
    EXPECT_TRUE(grey_of(file) == original.pixels) << file;
    ++files;
  }
  EXPECT_EQ(files, 20);
  for (const fs::path& file : fs::directory_iterator(folder.path() / "lossy")) {
    const auto close = [](std::byte a, std::byte b) {
      return std::abs(static_cast<int>(a) - static_cast<int>(b)) < 10;
    };
    EXPECT_TRUE(std::ranges::equal(grey_of(file), original.pixels, close)) << file;
  }
  const Picture one_bit =
      paint(151, 100, [&](int x, int y) { return original.pixels[y * 151 + x] > std::byte{130} ? 255 : 0; });
  for (const char* name : {"one-bit.png", "one-bit.tif"})
    EXPECT_TRUE(grey_of(folder.path() / name) == one_bit.pixels) << name;
}

TEST_F(ImageFilesTest, WhatCannotBeMeasuredIsNamed) {
  for (const fs::path& file : fs::directory_iterator(folder.path() / "refused")) {
    EXPECT_THAT([&] { read_picture(file); }, ThrowsMessage<InputError>(HasSubstr(file.stem().string())));
  }
}

TEST_F(ImageFilesTest, ACutFileIsNeverMisread) {
  for (const char* part : {"same", "lossy"}) {
    for (const fs::path& file : fs::directory_iterator(folder.path() / part)) {
      const std::string bytes = read_file(file);
      int refused = 0;
      for (int share = 0; share < 40; ++share) {
        try {
          EXPECT_TRUE(grey_of(folder.write("cut", bytes.substr(0, (bytes.size() - 1) * share / 39))) == grey_of(file))
              << file << share;
        } catch (const InputError&) {
          ++refused;
        }
      }
      EXPECT_GE(refused, 38) << file;
    }
  }
}

TEST_F(ImageFilesTest, AChangedBitInAPngIsNoticed) {
  const std::string bytes = read_file(folder.path() / "original.png");
  for (std::size_t at = 0; at < bytes.size() - 12; at += at < 60 || at > bytes.size() - 60 ? 1 : 53) {
    std::string changed = bytes;
    changed[at] ^= 4;
    try {
      EXPECT_TRUE(grey_of(folder.write("changed", changed)) == original.pixels) << at;
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), testing::ContainsRegex("PNG|crop or bin"));
    }
  }
}

TEST_F(ImageFilesTest, AHeaderThatClaimsAHugeImageIsRefused) {
  std::string png = read_file(folder.path() / "original.png");
  png.replace(16, 8, std::string("\0\1\0\0\0\1\0\0", 8));
  const auto sum = crc32(0, reinterpret_cast<const Bytef*>(&png[12]), 17);
  for (int i = 0; i < 4; ++i) png[29 + i] = static_cast<char>(sum >> (24 - 8 * i));
  std::string jpeg = read_file(folder.path() / "lossy/grey.jpg");
  jpeg.replace(jpeg.find("\xFF\xC0") + 5, 4, "\xF0\x01\xF0\x01");
  std::string tiff = read_file(folder.path() / "same/tiff-by-another-name.png");
  tiff.replace(tiff.find(std::string("\x97\0\0\0", 4)), 4, "\x01\x01\x01\x01");
  for (const std::string& bytes : {png, jpeg, tiff}) {
    EXPECT_THAT([&] { read_picture(folder.write("huge", bytes)); },
                ThrowsMessage<InputError>(HasSubstr("crop or bin")));
  }
}

TEST_F(ImageFilesTest, AStackGivesItsPagesAndACutOneSaysSo) {
  ImageFiles stack({folder.path() / "stack.tif"}, settings);
  EXPECT_EQ(stack.frames(), 5);
  EXPECT_THAT(names_in(stack), ElementsAre("stack.tif#1", "stack.tif#2", "stack.tif#3", "stack.tif#4", "stack.tif#5"));
  stack.expect_all_read();

  const std::string bytes = read_file(folder.path() / "stack.tif");
  for (std::size_t size = 1;
       size<bytes.size(); size += size> bytes.size() / 5 - 200 && size < bytes.size() / 5 + 200 ? 1 : 997) {
    ImageFiles cut({folder.write("cut.tif", bytes.substr(0, size))}, settings);
    EXPECT_LT(names_in(cut).size(), 5);
    EXPECT_THAT([&] { cut.expect_all_read(); }, ThrowsMessage<InputError>(HasSubstr("cut.tif"))) << size;
  }
}

TEST_F(ImageFilesTest, AFolderIsReadAsPeopleCountAndPastABadFile) {
  const TempDir frames;
  const std::string bytes = read_file(folder.path() / "original.png");
  for (const char* name : {"f10.png", "F9.PNG", "f002.png", "f1\xFF.png", ".f0.png", "notes.txt"})
    frames.write(name, bytes);
  frames.write("f5.png", bytes.substr(0, 100));
  ImageFiles files({frames.path()}, settings);
  EXPECT_THAT(names_in(files), ElementsAre("f1?.png", "f002.png", "F9.PNG", "f10.png"));
  EXPECT_THAT(files.notes(), ElementsAre(HasSubstr("left out 'notes.txt'")));
  EXPECT_THAT([&] { files.expect_all_read(); },
              ThrowsMessage<InputError>(testing::ContainsRegex("1 of 5 frames .*f5.png: .*cut short")));
}

TEST_F(ImageFilesTest, AFrameThatIsTooLargeForAMessageGoesAsGrey) {
  const auto first_of = [&](std::size_t bytes) {
    ImageFiles files({folder.path() / "same/deep-colour.tif"}, settings);
    files.limit(bytes, Duration::max());
    if (!files.next()) files.expect_all_read();
    return std::vector(files.frame().begin(), files.frame().end());
  };
  EXPECT_EQ(first_of(1 << 20).size(), 6 * original.pixels.size());
  EXPECT_TRUE(first_of(20000) == original.pixels);
  EXPECT_THAT([&] { first_of(10000); }, ThrowsMessage<InputError>(HasSubstr("max_message")));
}

TEST_F(ImageFilesTest, TwelveBitsInSixteenArePointedOut) {
  const auto notes_on = [&](const char* file, const std::vector<std::string>& assignments) {
    ImageFiles files({folder.path() / file}, camera_config(assignments).settings);
    names_in(files);
    return files.notes();
  };
  EXPECT_THAT(notes_on("twelve-bits.tif", {}), ElementsAre(HasSubstr("use 12 bits")));
  EXPECT_THAT(notes_on("twelve-bits.tif", {"bits=12"}), ElementsAre());
  EXPECT_THAT(notes_on("same/deep.png", {"bits=12"}), ElementsAre(HasSubstr("use 16 bits")));
  EXPECT_THAT(notes_on("same/deep.png", {}), ElementsAre());
}

}  // namespace
}  // namespace millwatch::test
