// Precompiled, as parsing these takes a third of the build. Each file still includes what it uses: clang-tidy runs
// without them.
#pragma once

#include <fmt/format.h>
#include <google/protobuf/generated_message_reflection.h>
#include <google/protobuf/map_entry.h>
#include <google/protobuf/map_field_inl.h>
#include <google/protobuf/timestamp.pb.h>

#include <Eigen/Core>
#include <algorithm>
#include <cereal/archives/portable_binary.hpp>
#include <chrono>
#include <deque>
#include <filesystem>
#include <fstream>
#include <functional>
#include <future>
#include <map>
#include <numeric>
#include <optional>
#include <random>
#include <ranges>
#include <set>
#include <span>
#include <thread>
