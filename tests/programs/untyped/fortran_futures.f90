! Programs for tests/mpi/test_c_and_fortran_futures.py. The first argument picks one.
module future_kernels
    use, intrinsic :: iso_c_binding, only: c_int
    use gruppetto
    implicit none

    interface
        subroutine usleep(microseconds) bind(c)
            import
            integer(c_int), value :: microseconds
        end subroutine
    end interface

contains

    subroutine count_to(limit, list, status)
        integer, intent(in) :: limit
        type(gruppetto_varying), intent(inout) :: list
        integer, intent(inout) :: status
        integer :: i

        if (limit < 0) status = 7
        do i = 1, limit
            list%integers = [list%integers, int(i, kind(list%integers))]
        end do
    end subroutine

    subroutine add_up(list, total)
        type(gruppetto_varying), intent(in) :: list
        double precision, intent(out) :: total

        total = sum(list%reals) + dble(sum(list%integers))
    end subroutine

    subroutine extend(given, longer, status, suffix)
        type(gruppetto_varying), intent(in) :: given, suffix
        type(gruppetto_varying), intent(out) :: longer
        integer, intent(inout) :: status

        longer%text = given%text//suffix%text
        longer%complexes = [conjg(given%complexes), suffix%complexes]
        status = size(given%integers)
    end subroutine

    ! Squares a number once a file of that name exists, or at once if it is negative.
    subroutine square(number, result, status)
        integer, intent(in) :: number
        integer, intent(out) :: result
        integer, intent(inout) :: status
        logical :: may_end

        may_end = number <= 0
        do while (.not. may_end)
            call usleep(5000)
            inquire (file=achar(iachar("0") + number), exist=may_end)
            if (gruppetto_cancelled()) return
        end do
        result = number**2
        if (number == 0) status = 5
    end subroutine

    subroutine show_square(future)
        type(gruppetto_future), intent(in) :: future
        integer :: result, status

        result = -1
        call gruppetto_get(future, result, status)
        print "(i0, 1x, i0)", status, result
    end subroutine

    subroutine varying()
        type(gruppetto_varying) :: lists(7), words(2), longer(2), suffix
        type(gruppetto_future) :: future
        double precision :: totals(7)
        integer :: statuses(4), i

        lists(5)%reals = [0.5d0, 8d0]
        call gruppetto_map(count_to, [3, 0, -1, 1000], lists(1::2), statuses=statuses)
        print "(*(i0, :, 1x))", statuses, lists(1)%integers, size(lists(3)%integers)
        call gruppetto_map(add_up, lists, totals)
        print "(*(i0, :, 1x))", nint(2*totals)

        words(1)%text = "grup"
        words(2)%complexes = [(1, 2), (3, 4)]
        suffix%text = "petto"
        suffix%complexes = [(5, 6)]
        call gruppetto_map(extend, words, longer, shared=suffix)
        do i = 1, 2
            print "(a, *(1x, i0))", longer(i)%text, size(longer(i)%reals), &
                nint(aimag(longer(i)%complexes))
        end do

        call gruppetto_submit(extend, longer(1), gruppetto_varying(), future, shared=suffix)
        call gruppetto_get(future, longer(2))
        print "(a)", longer(2)%text
    end subroutine

    subroutine waiting()
        type(gruppetto_future) :: futures(2)
        integer :: turn, index, unit

        call gruppetto_submit(square, 3, 0, futures(1))
        call gruppetto_submit(square, 4, 0, futures(2))
        print "(l1, 1x, l1)", gruppetto_ready(futures(1)), gruppetto_wait_for(futures(1), 0.01d0)
        do turn = 1, 3
            open (newunit=unit, file=merge("4", "3", turn == 1))
            close (unit)
            call gruppetto_wait_any(futures, index)
            print "(i0)", index
            if (index == 0) exit
            call gruppetto_cancel(futures(index))
            call show_square(futures(index))
            call gruppetto_free(futures(index))
        end do
        call gruppetto_submit(square, 0, 0, futures(1))
        if (gruppetto_wait_for(futures(1), 1d9)) call show_square(futures(1))
        call gruppetto_get(futures(1), index)
    end subroutine

    subroutine cancelling()
        type(gruppetto_future) :: ended, futures(4), later
        integer :: i

        call gruppetto_submit(square, -2, 0, ended)
        call show_square(ended)
        do i = 1, 4
            call gruppetto_submit(square, i, 0, futures(i))
        end do
        call gruppetto_cancel(futures(1))
        print "(l1, 1x, l1)", gruppetto_ready(futures(1)), gruppetto_ready(futures(2))
        call gruppetto_cancel_all()
        do i = 1, 4
            call show_square(futures(i))
        end do
        call gruppetto_submit(square, -3, 0, later)
        call gruppetto_finish()
        call show_square(later)
        call gruppetto_free(later)
        if (gruppetto_ready(later)) print "(a)", "went on"
    end subroutine

end module

program fortran_futures
    use future_kernels
    implicit none
    character(20) :: name

    call get_command_argument(1, name)
    call gruppetto_register("count_to", count_to)
    call gruppetto_register("add_up", add_up)
    call gruppetto_register("extend", extend)
    call gruppetto_register("square", square)
    call gruppetto_start("-n 2 --out run --retries 0")
    if (name == "varying") call varying()
    if (name == "waiting") call waiting()
    if (name == "cancelling") call cancelling()
end program
