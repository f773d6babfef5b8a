#pragma once

#include <span>

#include "daemon/config/config.hpp"

namespace millwatch {

/// Throws InputError, saying what would be lost and how to allow it, if these settings would discard a model that
/// was learned under `shape`. `command` is "run CONFIG" or "reload".
void expect_model_kept(const StreamConfig& stream, const std::string& shape, std::span<const std::string> may_discard,
                       std::string_view command);

/// Throws InputError if the new file changes what only a restart can.
void expect_reloadable(const Config& running, const Config& next);

}  // namespace millwatch
