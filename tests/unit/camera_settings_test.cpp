#include <gmock/gmock.h>

#include "daemon/files/images/image_file.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/pictures.hpp"

namespace millwatch::test {
namespace {

using testing::HasSubstr;

TEST(CameraSettings, ThoseThatAreWrongSayWhatWouldWork) {
  const TempDir folder;
  files::write_png(discs(100, 100, {{50, 50, 30}}), folder.path() / "dirty.png");
  Picture speck = discs(100, 100, {});
  speck.pixels[30 * 100 + 70] = std::byte{255};
  files::write_png(speck, folder.path() / "speck.png");
  const std::string with_speck = "background=" + (folder.path() / "speck.png").string();
  EXPECT_NO_THROW(camera_config({with_speck, "roi=[0, 40, 100, 60]"}));
  EXPECT_NO_THROW(camera_config({with_speck, "blank_range=8"}));
  EXPECT_THAT([] { camera_config().assign_for_reading("bits=12"); },
              testing::ThrowsMessage<InputError>(HasSubstr("daemon's settings file")));
  for (const auto& [assignment, message] : std::vector<std::pair<std::string, std::string>>{
           {"pixel_size=1.2", "as in 1.2um"},
           {"pixel_size=1,2um", "as in 1.2um"},
           {"pixel_size=0um", "above 0"},
           {"roi=[1, 2, 3]", "[left, top, width, height]"},
           {"roi=[0, 0, 0, 5]", "[left, top, width, height]"},
           {"limits.d55=above 1", "the trends are d10"},
           {with_speck, "has a step of 15"},
           {"delimiter=comma", "no setting"},
           {"background=" + (folder.path() / "dirty.png").string(), "shows 1 particle"},
           {"background=" + (folder.path() / "none.png").string(), "No such file"}}) {
    EXPECT_THAT([assignment = assignment] { camera_config({assignment}); },
                testing::ThrowsMessage<InputError>(HasSubstr(message)));
  }
  EXPECT_THAT([] { camera_config({"window=1m", "hop=7s"}); },
              testing::ThrowsMessage<InputError>(HasSubstr("whole hops")));
}

}  // namespace
}  // namespace millwatch::test
