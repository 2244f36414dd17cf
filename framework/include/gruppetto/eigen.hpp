// Gruppetto, and Eigen's dense and geometric types. They travel as well in a file
// that includes Eigen by itself.
#pragma once

#include <gruppetto/gruppetto.hpp>

#include <Eigen/Core>
#include <Eigen/Geometry>
