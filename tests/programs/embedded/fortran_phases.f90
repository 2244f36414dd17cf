! gruppetto_run_on, for test_mpi_programs.py. Each rank writes what it has seen to the file rank-N.
module scaling
    use gruppetto
    implicit none
    integer :: factor = 0, values(3) = [1, 2, 3]
contains
    subroutine set_factor()
        factor = 10
    end subroutine

    subroutine scale_one(input, result)
        integer, intent(in) :: input
        integer, intent(out) :: result

        result = factor*input
    end subroutine

    subroutine scale_all(status)
        integer, intent(inout) :: status
        integer :: inputs(3)

        inputs = values
        call gruppetto_map(scale_one, inputs, values, status=status)
    end subroutine

    subroutine stop_at_once(input, result)
        integer, intent(in) :: input
        integer, intent(out) :: result

        result = input
        stop 3
    end subroutine

    subroutine stop_all(status)
        integer, intent(inout) :: status

        call gruppetto_map(stop_at_once, [1, 2, 3], values, status=status)
    end subroutine

    subroutine give_up(status)
        integer, intent(inout) :: status

        status = 42
    end subroutine
end module

subroutine scale_with_integer_handle()
    use mpi
    use gruppetto_mpi
    use scaling
    implicit none

    call gruppetto_run_on(MPI_COMM_WORLD, scale_all)
end subroutine

program fortran_phases
    use mpi_f08
    use gruppetto_mpi
    use scaling
    implicit none
    external :: scale_with_integer_handle
    integer :: rank, status, file
    character(32) :: name

    call gruppetto_register("scale_one", scale_one)
    call gruppetto_register("stop_at_once", stop_at_once)
    write (name, "(a, i0)") "log-", getpid()
    open (10, file=name)
    write (10, "(a)") "header"
    call gruppetto_start_runners(set_factor)
    call MPI_Init()
    write (10, "(a)") "step"
    flush (10)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    write (name, "(a, i0)") "rank-", rank
    open (newunit=file, file=name)

    call gruppetto_run_on(MPI_COMM_WORLD, scale_all, "--out run")
    call scale_with_integer_handle()
    call MPI_Bcast(values, 3, MPI_INTEGER, 0, MPI_COMM_WORLD)
    write (file, "(*(i0, :, 1x))") values
    call gruppetto_run_on(MPI_COMM_WORLD, give_up, status=status)
    write (file, "(i0, 1x, a)") status, gruppetto_error()
    close (file)
    call gruppetto_run_on(MPI_COMM_WORLD, stop_all, status=status)
    write (10, "(i0)") status
    call MPI_Finalize()
    stop  ! which reports the floating-point flags that are raised
end program
