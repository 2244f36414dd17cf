! All of the Fortran interface of version 0.1.0. Kernels note their calls in the file `log`, and
! while the file `hold` exists, `climb` stays at its checkpoint of step 3.
module released_kernels
    use, intrinsic :: iso_fortran_env, only: int64, real64
    use gruppetto
    implicit none
    integer :: set_by_init = 0

    interface
        subroutine usleep(microseconds) bind(c)
            use, intrinsic :: iso_c_binding, only: c_int
            integer(c_int), value :: microseconds
        end subroutine
    end interface
contains
    subroutine note(file, word, number)
        character(*), intent(in) :: file, word
        integer, intent(in) :: number
        integer :: unit

        open (newunit=unit, file=file, position="append")
        write (unit, "(a, 1x, i0)") word, number
        close (unit)
    end subroutine

    subroutine setup()
        set_by_init = 7
    end subroutine

    subroutine scaled_sum(numbers, total, status, factor)
        integer, intent(in) :: numbers(2), factor
        integer, intent(out) :: total
        integer, intent(inout) :: status

        call note("log", "scale", numbers(1))
        call gruppetto_tick()
        call gruppetto_tick(2)
        call gruppetto_tick(3_int64)
        call gruppetto_progress(1_int64, 2_int64)
        call gruppetto_progress(2.0_real64, 2.0_real64)
        total = sum(numbers)*factor + set_by_init
        if (numbers(1) < 0) status = 5
    end subroutine

    subroutine climb(steps, facts)
        integer, intent(in) :: steps
        integer(int64), intent(out) :: facts(3)
        integer :: step, status
        logical :: held

        step = 0
        call gruppetto_restore(step, status)
        if (step == 0) call note(gruppetto_output_dir()//"/first", "kept", 1)
        do while (step < steps)
            step = step + 1
            call note("log", "step", step)
            call gruppetto_progress(step, steps)
            inquire (file="hold", exist=held)
            do while (step == 3 .and. held)
                if (gruppetto_cancelled()) return
                call gruppetto_checkpoint(step, status)
                call usleep(10000)
            end do
        end do
        facts = [gruppetto_task_id(), gruppetto_seed(), int(gruppetto_worker(), int64)]
    end subroutine
end module

program released
    use released_kernels
    implicit none
    integer :: totals(3) = 0, statuses(3), too_early, status
    integer(int64) :: facts(3, 1)

    call gruppetto_finish(too_early)
    call gruppetto_register("scaled_sum", scaled_sum, status)
    call gruppetto_register(name="climb", kernel=climb)
    call gruppetto_start(options="-n 1 --out run", init=setup, status=status)
    print "(*(i0, :, 1x))", gruppetto_ok, gruppetto_task_failed, gruppetto_bad_call, &
        gruppetto_internal_error
    print "(i0, 1x, l1)", too_early, len(gruppetto_error()) > 0
    call gruppetto_map(kernel=scaled_sum, inputs=reshape([2, 1, -1, 0, 3, 4], [2, 3]), &
                       results=totals, shared=10, statuses=statuses, status=status)
    print "(*(i0, :, 1x))", status, totals, statuses
    call gruppetto_map(climb, [5], facts)
    print "(*(i0, :, 1x))", facts
    call gruppetto_finish()
end program
