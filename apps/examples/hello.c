#include <gruppetto/gruppetto.h>
#include <stdio.h>

static int count_primes(const void* input, void* result, const void* shared) {
    (void)shared;
    const int limit = *(const int*)input;
    long* primes = result;
    for (int n = 2; n <= limit; ++n) {
        int divisor = 2;
        while (divisor * divisor <= n && n % divisor != 0) ++divisor;
        if (divisor * divisor > n) ++*primes;
        gruppetto_progress(n, limit);
    }
    return 0;
}

int main(void) {
    const int limits[3] = {1000, 100000, 1000000};
    long primes[3];
    if (gruppetto_register("count_primes", count_primes) != GRUPPETTO_OK ||
        gruppetto_start("--idempotent", NULL) != GRUPPETTO_OK || /* only the master returns */
        gruppetto_map(count_primes, 3, limits, sizeof limits[0], primes, sizeof primes[0], NULL, 0,
                      NULL) != GRUPPETTO_OK) {
        fprintf(stderr, "%s\n", gruppetto_error());
        return 1;
    }
    for (int i = 0; i < 3; ++i) printf("%ld\n", primes[i]);
}
