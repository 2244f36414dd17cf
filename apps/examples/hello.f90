module kernels
    use gruppetto
    implicit none
contains
    subroutine count_primes(limit, primes)
        integer, intent(in) :: limit
        integer, intent(out) :: primes
        integer :: n, divisor

        primes = 0
        do n = 2, limit
            divisor = 2
            do while (divisor**2 <= n .and. mod(n, divisor) /= 0)
                divisor = divisor + 1
            end do
            if (divisor**2 > n) primes = primes + 1
            call gruppetto_progress(n, limit)
        end do
    end subroutine
end module

program hello
    use kernels
    implicit none
    integer :: primes(3)

    call gruppetto_register("count_primes", count_primes)
    call gruppetto_start("--idempotent")  ! only the master returns
    call gruppetto_map(count_primes, [1000, 100000, 1000000], primes)
    print "(i0)", primes
end program
