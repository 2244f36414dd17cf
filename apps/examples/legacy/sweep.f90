program sweep
    use gruppetto
    implicit none
    external :: setup, shot
    double precision :: angles(18), ranges(18) = 0
    integer :: statuses(18), i

    call gruppetto_register("shot", shot)
    call gruppetto_start("--idempotent", init=setup)
    angles = [(5d0*i, i=0, 17)]  ! the first makes SHOT stop
    call gruppetto_map(shot, angles, ranges, statuses=statuses)
    print "(a, i0)", "failed: ", count(statuses /= 0)
    print "(a, f0.1)", "best angle: ", angles(maxloc(ranges))
end program
