#include <gruppetto/gruppetto.hpp>
#include <iostream>

long count_primes(int limit, gruppetto::Task& task) {
    long primes = 0;
    for (int n = 2; n <= limit; ++n) {
        int divisor = 2;
        while (divisor * divisor <= n && n % divisor != 0) ++divisor;
        if (divisor * divisor > n) ++primes;
        task.progress(n, limit);
    }
    return primes;
}

int main(int argc, char** argv) {
    gruppetto::Farm farm(argc, argv, {.idempotent = true});  // only the master returns
    for (long primes : farm.map<count_primes>({1000, 100000, 1000000})) std::cout << primes << '\n';
}
