! Programs for tests/mpi/test_c_and_fortran.py. The first argument picks one.
module test_kernels
    use, intrinsic :: iso_c_binding, only: c_int
    use, intrinsic :: iso_fortran_env, only: int64
    use gruppetto
    implicit none

    type :: sample
        character(8) :: name
        double precision :: weights(2)
    end type

    interface
        subroutine usleep(microseconds) bind(c)
            import
            integer(c_int), value :: microseconds
        end subroutine
    end interface

contains

    subroutine note(path, number)
        character(*), intent(in) :: path
        integer, intent(in) :: number
        integer :: unit

        open (newunit=unit, file=path, position="append")
        write (unit, "(i0)") number
        close (unit)
    end subroutine

    subroutine multiply(vector, product, status, matrix)
        real, intent(in) :: vector(3), matrix(2, 3)
        real, intent(out) :: product(2)
        integer, intent(inout) :: status

        product = matmul(matrix, vector)
        if (any(vector < 0)) status = 1
    end subroutine

    subroutine weigh(given, label, status, factor)
        type(sample), intent(in) :: given
        character(12), intent(out) :: label
        integer, intent(inout) :: status
        integer, intent(in) :: factor

        write (label, "(a, 1x, i0)", iostat=status) trim(given%name), nint(sum(given%weights))*factor
    end subroutine

    subroutine misbehave(how, result, status)
        integer, intent(in) :: how
        integer, intent(out) :: result
        integer, intent(inout) :: status

        call note("log", how)
        print "(a, i0)", "task ", how
        result = 10*how
        if (how == 2) status = 7
        if (how == 3) stop
        if (how == 4) error stop "no convergence"
    end subroutine

    ! Its first attempt waits at step 3 to be saved, and then to be stopped.
    subroutine count_on(steps, result)
        integer, intent(in) :: steps
        integer(int64), intent(out) :: result
        integer :: step

        step = 0
        call gruppetto_restore(step)
        do while (step < steps)
            step = step + 1
            call note("log", step)
            call gruppetto_progress(step, steps)
            do while (step == 3)
                if (gruppetto_cancelled()) return
                call gruppetto_checkpoint(step)
                call usleep(10000)
            end do
        end do
        call note(gruppetto_output_dir()//"/seed", merge(1, 0, gruppetto_seed() /= 0))
        result = gruppetto_task_id()*10 + gruppetto_worker()
    end subroutine

    subroutine tick_in_threads(count, result)
        integer, intent(in) :: count
        integer, intent(out) :: result
        integer :: i

        !$omp parallel do num_threads(4)
        do i = 1, count
            call gruppetto_tick()
            call gruppetto_tick(2_int64)
        end do
        call usleep(1000000)
        result = count
    end subroutine

end module

program fortran_kernels
    use test_kernels
    implicit none
    character(20) :: name
    integer :: numbers(5), statuses(5), status, i
    integer(int64) :: counted(1)
    real :: vectors(3, 4), products(2, 4)
    character(12) :: labels(2)

    call get_command_argument(1, name)
    call gruppetto_register("multiply", multiply)
    call gruppetto_register("weigh", weigh)
    call gruppetto_register("misbehave", misbehave)
    call gruppetto_register("count_on", count_on)
    call gruppetto_register("tick_in_threads", tick_in_threads)
    call gruppetto_start("-n 2 --out run")
    numbers = -9

    select case (name)
    case ("shapes")
        vectors = reshape([(real(i), i=1, 12)], [3, 4])
        products = 0
        call gruppetto_map(multiply, vectors(:, 1::2), products(:, 2::2), &
                           shared=reshape([1., 0., 1., 0., 1., 2.], [2, 3]))
        print "(*(i0, :, 1x))", nint(products)
        call gruppetto_map(weigh, [sample("iron", [1, 2]), sample("lead", [3, 4])], labels, 10)
        print "(a)", (trim(labels(i)), i=1, 2)
        call gruppetto_map(misbehave, numbers(1:0), statuses(1:0))
    case ("failures")
        call gruppetto_map(misbehave, [1, 2, 3, 4, 5], numbers, statuses=statuses, status=status)
        print "(i0, 1x, a)", status, gruppetto_error()
        print "(i0, 1x, i0)", (statuses(i), numbers(i), i=1, 5)
    case ("unchecked")
        call gruppetto_map(misbehave, [1, 2], numbers(:2))
        print "(a)", "went on"
    case ("counting")
        call gruppetto_map(count_on, [5], counted)
        print "(i0)", counted
    case ("threads")
        call gruppetto_map(tick_in_threads, [1000000], numbers(:1))
    case ("misuse")
        call gruppetto_map(misbehave, 1, numbers, status=status)
        print "(i0, 1x, a)", status, gruppetto_error()
        call gruppetto_map(misbehave, [1, 2], numbers(:2), statuses=statuses, status=status)
        print "(i0, 1x, a)", status, gruppetto_error()
        call gruppetto_map(misbehave, [1, 2], numbers)
    end select
    call gruppetto_finish()
end program
