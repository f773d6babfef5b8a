#include "pipeline/sensors/faults/pca_limits.hpp"

#include <boost/math/distributions/fisher_f.hpp>

namespace millwatch::sensors {

double t2_limit(double components, double rows) {
  const double spare = fmax(rows - components, 1);
  return components * (rows * rows - 1) / (rows * spare) * quantile(boost::math::fisher_f(components, spare), 0.99);
}

}  // namespace millwatch::sensors
