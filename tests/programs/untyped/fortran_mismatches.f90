! Programs for tests/mpi/test_fortran_checks.py. The first argument picks one.
module checked_kernels
    use, intrinsic :: iso_c_binding, only: c_f_pointer, c_loc, c_ptr
    use gruppetto
    implicit none

    type :: point
        double precision :: x, y
    end type
    type :: series
        real, allocatable :: values(:)
    end type
    type :: link
        integer, pointer :: next => null()
    end type
    type :: chain
        integer :: length = 0
        type(link) :: links(2)
    end type
    type :: padded
        double precision :: time
        integer :: steps
    end type
    type :: nested
        character(3) :: word
        type(padded) :: parts(2)
        integer(1) :: last
    end type

contains

    ! Its seed, and a sum of all that it is given.
    subroutine seed_and_sum(x, y, status, shared)
        type(nested), intent(in) :: x(2)
        integer(8), intent(out) :: y(2)
        integer, intent(inout) :: status
        type(padded), intent(in) :: shared
        y(1) = gruppetto_seed()
        y(2) = nint(sum(x(2)%parts%time)) + sum(x(2)%parts%steps) + x(2)%last + shared%steps
        if (x(2)%word /= "abc") status = 1
    end subroutine

    ! The same values, with `filler` in all of their padding.
    subroutine map_padded(filler)
        character, intent(in) :: filler
        type(nested), target :: x(2, 1)
        type(padded), target :: shared
        integer(8) :: y(2, 1)
        integer :: i

        call fill(c_loc(x), size(x)*storage_size(x)/8)
        call fill(c_loc(shared), storage_size(shared)/8)
        do i = 1, 2
            x(i, 1)%word = "abc"
            x(i, 1)%parts%time = 1000
            x(i, 1)%parts%steps = -1
            x(i, 1)%last = 7
        end do
        shared%time = 0
        shared%steps = -3
        call gruppetto_map(seed_and_sum, x, y, shared)
        print "(i0, 1x, i0)", y
    contains
        subroutine fill(address, count)
            type(c_ptr), intent(in) :: address
            integer, intent(in) :: count
            character, pointer :: bytes(:)
            call c_f_pointer(address, bytes, [count])
            bytes = filler
        end subroutine
    end subroutine

    subroutine twice(x, y)
        double precision, intent(in) :: x
        double precision, intent(out) :: y
        y = 2*x
    end subroutine

    subroutine row_sums(matrix, sums, status, factor)
        integer, intent(in) :: matrix(-1:0, 3)
        integer, intent(out) :: sums(2)
        integer, intent(inout) :: status
        integer, intent(in) :: factor
        sums = sum(matrix, 2)*factor
        status = 0
    end subroutine

    subroutine count_up(n, numbers, status, step)
        integer, intent(in) :: n
        integer, intent(out) :: numbers(n)
        integer, intent(inout) :: status
        integer, intent(in), optional :: step
        integer :: i
        numbers = [(i, i=1, n)]
        if (present(step)) status = step
    end subroutine

    subroutine label(place, word)
        type(point), intent(in) :: place
        character(4), intent(out) :: word
        word = merge("east", "west", place%x > 0)
    end subroutine

    subroutine assumed_shape(x, y)
        real, intent(in) :: x(:)
        real, intent(out) :: y
        y = sum(x)
    end subroutine

    subroutine allocating(x, y)
        real, intent(in) :: x
        real, allocatable, intent(out) :: y(:)
        y = [x]
    end subroutine

    subroutine polymorphic(x, y)
        class(point), intent(in) :: x
        real, intent(out) :: y
        y = real(x%x)
    end subroutine

    subroutine assumed_length(x, y)
        character(*), intent(in) :: x
        real, intent(out) :: y
        y = len(x)
    end subroutine

    subroutine by_value(x, y)
        real, value :: x
        real, intent(out) :: y
        y = x
    end subroutine

    subroutine from_series(x, y)
        type(series), intent(in) :: x
        real, intent(out) :: y
        y = sum(x%values)
    end subroutine

    subroutine to_series(x, y)
        real, intent(in) :: x
        type(series), intent(out) :: y
        y%values = [x]
    end subroutine

    subroutine from_chain(x, y)
        type(chain), intent(in) :: x
        real, intent(out) :: y
        y = x%length
    end subroutine

    subroutine no_status(x, y, factor)
        real, intent(in) :: x, factor
        real, intent(out) :: y
        y = factor*x
    end subroutine

    subroutine show(status)
        integer, intent(in) :: status
        print "(i0, 1x, a)", status, gruppetto_error()
    end subroutine

end module

! In the manner of FORTRAN 77: no interface, x(1) for x(*), and letters for a string.
subroutine old_style(x, letters)
    real x(1)
    character letters(2)
    integer i, n
    n = size(letters)
    do i = 1, n
        letters(i) = achar(nint(x(i)))
    end do
end subroutine

program fortran_mismatches
    use checked_kernels
    implicit none
    external :: old_style, twice_unseen, half
    character(20) :: name
    double precision :: doubles(2)
    real :: reals(2)
    integer :: sums(2, 1), numbers(3, 1), status
    character(2) :: pairs(1)
    character(4) :: words(2)
    type(point) :: points(2) = [point(1, 10), point(-2, 20)]
    type(series) :: lists(2)
    type(gruppetto_varying) :: varying(2), table(2, 2)
    type(gruppetto_future) :: future

    call get_command_argument(1, name)
    call gruppetto_register("twice", twice)
    call gruppetto_register("row_sums", row_sums)
    call gruppetto_register("count_up", count_up)
    call gruppetto_register("label", label)
    call gruppetto_register("assumed_shape", assumed_shape)
    call gruppetto_register("allocating", allocating)
    call gruppetto_register("polymorphic", polymorphic)
    call gruppetto_register("assumed_length", assumed_length)
    call gruppetto_register("by_value", by_value)
    call gruppetto_register("from_series", from_series)
    call gruppetto_register("to_series", to_series)
    call gruppetto_register("from_chain", from_chain)
    call gruppetto_register("no_status", no_status)
    call gruppetto_register("half", half)
    call gruppetto_register("old_style", old_style)
    call gruppetto_register("twice_unseen", twice_unseen)
    call gruppetto_register("seed_and_sum", seed_and_sum)
    call gruppetto_start("-n 1 --out run --retries 0")

    select case (name)
    case ("fitting")
        call gruppetto_map(twice, points%y, doubles)
        call gruppetto_map(row_sums, reshape([1, 2, 3, 4, 5, 6], [6, 1]), sums, shared=[10])
        call gruppetto_map(count_up, [3], numbers)
        call gruppetto_map(label, points, words)
        call gruppetto_map(old_style, reshape([111., 107.], [2, 1]), pairs)
        print "(7(i0, 1x), *(a, :, 1x))", nint(doubles), sums, numbers, words, pairs
    case ("types")
        call try(twice, [1., 2.], doubles)
        call try(twice, [1_8, 2_8], doubles)
        call try(twice, [1d0, 2d0], reals)
        call try(twice, varying, doubles)
        call try(row_sums, reshape([1, 2, 3, 4, 5, 6], [3, 2, 1]), sums)
        call try(row_sums, reshape([1, 2, 3, 4, 5, 6], [2, 3, 1]), numbers)
        call try(label, doubles, words)
        call try(label, points(:1), pairs)
        call try(old_style, [1], pairs)
        call try(twice, table, doubles)
        call gruppetto_map(row_sums, reshape([1, 2, 3, 4, 5, 6], [6, 1]), sums, 1., status=status)
        call show(status)
        call gruppetto_submit(twice, 1d0, 0., future, status=status)
        call show(status)
        call gruppetto_checkpoint(varying(1), status)
        call show(status)
        call gruppetto_map(twice, [1., 2.], doubles)
    case ("declarations")
        lists = series([1.])
        call try(assumed_shape, reshape([1., 2., 3., 4.], [2, 2]), reals)
        call try(allocating, [1., 2.], reals)
        call try(polymorphic, points, reals)
        call try(assumed_length, ["a", "b"], reals)
        call try(by_value, [1., 2.], reals)
        call try(from_series, lists, reals)
        call try(to_series, [1., 2.], lists)
        call try(from_chain, [chain(), chain()], reals)
        call try(no_status, [1., 2.], reals)
        call try(half, [1., 2.], reals)
    case ("padding")
        call get_command_argument(2, name)
        call map_padded(name(1:1))
    case ("mold")
        call gruppetto_submit(twice, 1d0, 0d0, future)
        call gruppetto_get(future, reals(1))
    case ("no-shared")
        call try(row_sums, reshape([1, 2, 3, 4, 5, 6], [6, 1]), sums)
    case ("overrun")
        call gruppetto_map(count_up, [4], numbers)
    case ("unseen")
        call gruppetto_map(twice_unseen, [1d0, 2d0], doubles)
        print "(i0, 1x, i0)", nint(doubles)
        call gruppetto_map(twice_unseen, [1., 2.], doubles)
    end select

contains

    subroutine try(kernel, inputs, results)
        external :: kernel
        type(*), intent(in), contiguous :: inputs(..)
        type(*), intent(inout) :: results(..)

        call gruppetto_map(kernel, inputs, results, status=status)
        call show(status)
    end subroutine

end program
