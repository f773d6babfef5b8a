#pragma once

#include "tests/support/pictures.hpp"

namespace millwatch::test {

/// docs/particles.md word for word, in doubles and with no thought of speed, for a grey picture. Of each particle it
/// gives `first` and `area`.
images::Measurement measure_plainly(const Picture& picture, const images::Recipe& recipe);

}  // namespace millwatch::test
