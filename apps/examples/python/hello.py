"""Counts the primes below a few limits. After Ctrl-C, the same command goes on where it was."""

import math
import sys

import gruppetto

STRIDE = 10_000


def is_prime(number: int) -> bool:
    return number > 1 and all(number % divisor for divisor in range(2, math.isqrt(number) + 1))


def count_primes(limit: int) -> int:
    done, primes = gruppetto.restore(default=(0, 0))
    while done < limit:
        end = min(done + STRIDE, limit)
        primes += sum(map(is_prime, range(done, end)))
        done = end
        gruppetto.progress(done, limit)
        gruppetto.checkpoint((done, primes))
    return int(primes)


if __name__ == "__main__":
    limits = [int(word) for word in sys.argv[1:]] or [250_000, 500_000, 750_000, 1_000_000]
    with gruppetto.Executor(out="primes", resume=True, idempotent=True) as farm:
        for limit, primes in zip(limits, farm.map(count_primes, limits)):
            print(f"{primes} primes below {limit}")
