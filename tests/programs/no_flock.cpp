// For LD_PRELOAD: a file system without locks.
#include <cerrno>

extern "C" int flock(int /*fd*/, int /*operation*/) {
    errno = ENOLCK;
    return -1;
}
