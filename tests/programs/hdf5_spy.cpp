// Preloaded, it says whether MPI was running when HDF5 started. A parallel HDF5 would then call it.
#include <dlfcn.h>
#include <mpi.h>

#include <cstdio>
#include <utility>

extern "C" int H5open() {
    static bool first = true;
    if (std::exchange(first, false)) {
        int started = 0;
        MPI_Initialized(&started);
        std::fprintf(stderr, "HDF5 starts %s MPI\n", started != 0 ? "after" : "before");
    }
    return reinterpret_cast<int (*)()>(dlsym(RTLD_NEXT, "H5open"))();
}
