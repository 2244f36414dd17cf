/* Heat in a plate, by Jacobi's method with OpenMP. Nothing here knows of the farm. */
#include "plate.h"

enum { side = 129 };
typedef double Plate[side][side];

static double mean_of_neighbours(Plate plate, int row, int column) {
    const double above_and_below = plate[row - 1][column] + plate[row + 1][column];
    return (above_and_below + plate[row][column - 1] + plate[row][column + 1]) / 4;
}

static void relax_row(Plate from, Plate to, int row) {
    for (int column = 1; column < side - 1; ++column)
        to[row][column] = mean_of_neighbours(from, row, column);
}

static void sweep(Plate from, Plate to) {
#pragma omp parallel for
    for (int row = 1; row < side - 1; ++row) relax_row(from, to, row);
}

double middle_temperature(double edge, int sweeps) {
    Plate plates[2] = {0};
    for (int column = 0; column < side; ++column)
        plates[0][0][column] = plates[1][0][column] = edge;
    for (int done = 0; done < sweeps; ++done) sweep(plates[done % 2], plates[1 - done % 2]);
    return plates[sweeps % 2][side / 2][side / 2];
}
