// A missing file is the one error that ends a compilation. After an #error, the compiler would go
// on to print pages about concepts, and then about the user's own code.
#pragma once

#if __cplusplus <= 201703L
#include "gruppetto needs C++20: compile with -std=c++20"
#endif
