#pragma once

#include <fmt/core.h>
#include <google/protobuf/message_lite.h>

#include <Eigen/Core>
#include <cereal/archives/portable_binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/chrono.hpp>
#include <cereal/types/deque.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/set.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/tuple.hpp>
#include <cereal/types/vector.hpp>
#include <cstring>
#include <functional>
#include <sstream>

#include "pipeline/core/errors.hpp"

namespace cereal {

template <class Archive, class Dense>
  requires std::derived_from<Dense, Eigen::PlainObjectBase<Dense>>
void serialize(Archive& archive, Dense& dense) {
  std::int64_t rows = dense.rows();
  std::int64_t columns = dense.cols();
  archive(rows, columns);
  dense.resize(rows, columns);
  archive(binary_data(dense.data(), dense.size() * sizeof(typename Dense::Scalar)));
}

template <class Archive, std::derived_from<google::protobuf::MessageLite> Message>
void serialize(Archive& archive, Message& message) {
  std::string bytes = message.SerializeAsString();
  archive(bytes);
  if (Archive::is_loading::value && !message.ParseFromString(bytes)) throw Exception("not a message");
}

/// cereal's own would reverse the entries of equal keys.
template <class Archive, class Key, class Value>
void load(Archive& archive, std::multimap<Key, Value>& map) {
  size_type size = 0;
  archive(make_size_tag(size));
  for (map.clear(); size > 0; --size) {
    std::pair<Key, Value> entry;
    archive(entry.first, entry.second);
    map.insert(map.end(), std::move(entry));
  }
}

}  // namespace cereal

namespace millwatch {

/// Raise the version with any change to what is packed, and keep reading the released ones.
struct StateFormat {
  std::string_view name;
  std::uint32_t version;
};

/// Packs a state into bytes. A stream stands still meanwhile, and the time goes into fresh pages, so nothing is copied
/// that need not be.
class Packer final : std::streambuf {
 public:
  /// A state within a state. It is unpacked as a string, which is what `fill` would have made of an empty Packer.
  struct Inner {
    Packer& packer;
    std::function<void()> fill;

    template <class Archive>
    void save(Archive& archive) const {
      archive(cereal::size_type{});
      const std::size_t start = packer.bytes_.size();
      fill();
      const cereal::size_type size = packer.bytes_.size() - start;
      std::memcpy(&packer.bytes_[start - sizeof size], &size, sizeof size);
    }
  };

  /// Room that is never touched costs nothing.
  explicit Packer(std::size_t room = 0) { bytes_.reserve(room); }

  template <class... Parts>
  void add(const StateFormat& format, const Parts&... parts) {
    std::ostream out(this);
    cereal::PortableBinaryOutputArchive{out}(format.version, parts...);
  }
  Inner inner(std::function<void()> fill) { return {*this, std::move(fill)}; }
  std::string take() { return std::move(bytes_); }

 private:
  std::streamsize xsputn(const char* part, std::streamsize size) override {
    if (const std::size_t needed = bytes_.size() + size; needed > bytes_.capacity()) bytes_.reserve(4 * needed);
    bytes_.append(part, size);
    return size;
  }

  std::string bytes_;
};

template <class... Parts>
std::string pack(const StateFormat& format, const Parts&... parts) {
  Packer packer;
  packer.add(format, parts...);
  return packer.take();
}

template <class... Parts>
void unpack(const StateFormat& format, const std::string& state, Parts&... parts) {
  std::istringstream in(state);
  try {
    cereal::PortableBinaryInputArchive archive(in);
    std::uint32_t version = 0;
    archive(version);
    if (version != format.version) {
      throw InputError(fmt::format("the saved {} state has version {}, and this millwatch reads version {}",
                                   format.name, version, format.version));
    }
    archive(parts...);
  } catch (const cereal::Exception&) {
    throw InputError(fmt::format("the saved {} state is cut short", format.name));
  }
}

}  // namespace millwatch
