#ifndef PLATE_H
#define PLATE_H

/* The temperature in the middle of a square plate after `sweeps` sweeps, with one edge held at
 * `edge` and the others at 0. */
double middle_temperature(double edge, int sweeps);

#endif
