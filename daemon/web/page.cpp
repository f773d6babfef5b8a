#include "daemon/web/page.hpp"

#include <openssl/evp.h>
#include <zlib.h>

#include <stdexcept>
#include <vector>

asm(".pushsection .rodata\n"
    "millwatch_console:\n"
    ".incbin \"" MILLWATCH_CONSOLE
    "\"\n"
    ".byte 0\n"
    ".popsection");
extern "C" __attribute__((visibility("hidden"))) const char millwatch_console[];

namespace millwatch::web {

std::string_view console_page() { return millwatch_console; }

/// Deflated, to be small enough to mail, and in base64, so that no text in it can pass for markup.
std::string report_page(std::string_view json) {
  uLongf size = compressBound(json.size());
  std::vector<unsigned char> packed(size);
  if (compress(packed.data(), &size, reinterpret_cast<const Bytef*>(json.data()), json.size()) != Z_OK)
    throw std::runtime_error("cannot compress the report");
  std::string text(4 * ((size + 2) / 3) + 1, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), packed.data(), static_cast<int>(size)));

  constexpr std::string_view kPlace = R"(<script id="report" type="text/plain">)";
  std::string page(console_page());
  return page.insert(page.find(kPlace) + kPlace.size(), text);
}

}  // namespace millwatch::web
