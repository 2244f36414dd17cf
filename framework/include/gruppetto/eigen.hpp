// Gruppetto, and Eigen's dense types: Matrix, Array, Quaternion and Transform. They travel as well
// in a file that includes Eigen by itself.
#pragma once

#include <gruppetto/gruppetto.hpp>

#include <Eigen/Core>
#include <Eigen/Geometry>
