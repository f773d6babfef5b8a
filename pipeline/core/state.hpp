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

/// A stream stands still while its state is packed, and a string stream would move it again and again.
/// Room that is never touched costs nothing.
struct PackedBytes final : std::streambuf {
  std::streamsize xsputn(const char* part, std::streamsize size) override {
    if (const std::size_t needed = bytes.size() + size; needed > bytes.capacity()) bytes.reserve(4 * needed);
    bytes.append(part, size);
    return size;
  }

  std::string bytes;
};

template <class... Parts>
std::string pack(const StateFormat& format, const Parts&... parts) {
  PackedBytes packed;
  std::ostream out(&packed);
  cereal::PortableBinaryOutputArchive{out}(format.version, parts...);
  return std::move(packed.bytes);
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
