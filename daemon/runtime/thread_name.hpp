#pragma once

#include <sys/prctl.h>

#include <string>

namespace millwatch {

/// For `top -H` and profilers, which show its first 15 bytes. Threads that this one starts inherit it.
inline void name_thread(const std::string& name) { prctl(PR_SET_NAME, name.c_str()); }

}  // namespace millwatch
