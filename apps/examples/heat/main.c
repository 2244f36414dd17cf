/* Runs plate.c, which reports no progress, for several edge temperatures. The build instruments it.
 * Once the heat has spread, the middle is a quarter as warm as the edge. */
#include <gruppetto/gruppetto.h>
#include <stdio.h>

#include "plate.h"

enum { plates = 4 };

static int heat(const void* edge, void* middle, const void* sweeps) {
    *(double*)middle = middle_temperature(*(const double*)edge, *(const int*)sweeps);
    return 0;
}

int main(void) {
    const int sweeps = 40000;
    double edges[plates];
    double middles[plates];
    for (int i = 0; i < plates; ++i) edges[i] = 100.0 * (i + 1);
    if (gruppetto_register("heat", heat) != GRUPPETTO_OK ||
        gruppetto_start("--idempotent --cpus-per-task 1", NULL) != GRUPPETTO_OK ||
        gruppetto_map(heat, plates, edges, sizeof edges[0], middles, sizeof middles[0], &sweeps,
                      sizeof sweeps, NULL) != GRUPPETTO_OK) {
        fprintf(stderr, "%s\n", gruppetto_error());
        return 1;
    }
    for (int i = 0; i < plates; ++i) printf("edge %.0f, middle %.2f\n", edges[i], middles[i]);
}
