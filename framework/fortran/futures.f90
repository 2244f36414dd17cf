! Tasks that are submitted one by one, and whose results are fetched later.
module gruppetto_detail_futures
    use, intrinsic :: iso_c_binding
    use gruppetto_detail_status
    use gruppetto_detail_values
    implicit none
    private

    public :: gruppetto_submit, gruppetto_get, gruppetto_ready, gruppetto_wait_for
    public :: gruppetto_wait_any, gruppetto_cancel, gruppetto_cancel_all, gruppetto_free

    ! Stands for a submitted task, or at first for none. Copies stand for the same task.
    type, public :: gruppetto_future
        integer(c_int64_t), private :: number = 0
    end type

    interface
        integer(c_int) function c_submit(kernel, input, mold, shared, future) &
            bind(c, name="gruppetto_detail_submit")
            import
            type(c_funptr), value :: kernel
            type(argument), intent(in) :: input, mold, shared
            integer(c_int64_t), intent(inout) :: future
        end function
        integer(c_int) function c_get(future, result) bind(c, name="gruppetto_detail_get")
            import
            integer(c_int64_t), value :: future
            type(argument), intent(in) :: result
        end function
        integer(c_int) function c_ready(future) bind(c, name="gruppetto_ready")
            import
            integer(c_int64_t), value :: future
        end function
        integer(c_int) function c_wait_for(future, seconds) bind(c, name="gruppetto_wait_for")
            import
            integer(c_int64_t), value :: future
            real(c_double), value :: seconds
        end function
        integer(c_int) function c_wait_any(futures, count, index) bind(c, name="gruppetto_wait_any")
            import
            integer(c_int64_t), intent(in) :: futures(*)
            integer(c_size_t), value :: count
            integer(c_size_t), intent(out) :: index
        end function
        integer(c_int) function c_cancel(future) bind(c, name="gruppetto_cancel")
            import
            integer(c_int64_t), value :: future
        end function
        integer(c_int) function c_cancel_all() bind(c, name="gruppetto_cancel_all")
            import
        end function
        integer(c_int) function c_free(future) bind(c, name="gruppetto_free")
            import
            integer(c_int64_t), intent(inout) :: future
        end function
    end interface

contains

    ! Queues one call of the kernel and returns at once. The arguments are copied. The result will
    ! have the type and shape of `mold`, whose value is not used.
    subroutine gruppetto_submit(kernel, input, mold, future, shared, status)
        external :: kernel
        type(*), intent(in), contiguous, target :: input(..)
        type(*), contiguous, target :: mold(..)
        type(gruppetto_future), intent(out) :: future
        type(*), intent(in), contiguous, target, optional :: shared(..)
        integer, intent(out), optional :: status
        type(argument) :: common

        if (present(shared)) common = described(shared)
        call flush_output()
        call report(c_submit(c_funloc(kernel), described(input), described(mold), common, &
                             future%number), status)
    end subroutine

    ! Waits for the task. If it failed, `result` is left as it was, and `status` gets the kernel's,
    ! or gruppetto_task_failed if that did not return or was cancelled.
    subroutine gruppetto_get(future, result, status)
        type(gruppetto_future), intent(in) :: future
        type(*), intent(inout), contiguous, target :: result(..)
        integer, intent(out), optional :: status

        call flush_output()
        call report(c_get(future%number, described(result)), status)
    end subroutine

    ! Whether the task has ended, in any way.
    logical function gruppetto_ready(future)
        type(gruppetto_future), intent(in) :: future

        gruppetto_ready = is_yes(c_ready(future%number))
    end function

    ! The same, after waiting for that at most so long.
    logical function gruppetto_wait_for(future, seconds)
        type(gruppetto_future), intent(in) :: future
        real(c_double), intent(in) :: seconds

        gruppetto_wait_for = is_yes(c_wait_for(future%number, seconds))
    end function

    ! Waits until one of the tasks has ended, and gives its index, from 1. Futures that stand for no
    ! task are skipped, and if all are, the index is 0.
    subroutine gruppetto_wait_any(futures, index, status)
        type(gruppetto_future), intent(in) :: futures(:)
        integer, intent(out) :: index
        integer, intent(out), optional :: status
        integer(c_int64_t), allocatable :: numbers(:)
        integer(c_size_t) :: from_zero

        allocate (numbers(size(futures)))
        numbers(:) = futures%number
        call flush_output()
        call report(c_wait_any(numbers, size(numbers, kind=c_size_t), from_zero), status)
        index = merge(int(from_zero) + 1, 0, from_zero < size(numbers))
    end subroutine

    ! Stops the task, or keeps it from starting. One that has ended stays as it is.
    subroutine gruppetto_cancel(future, status)
        type(gruppetto_future), intent(in) :: future
        integer, intent(out), optional :: status

        call report(min(c_cancel(future%number), 0_c_int), status)
    end subroutine

    subroutine gruppetto_cancel_all(status)
        integer, intent(out), optional :: status

        call report(c_cancel_all(), status)
    end subroutine

    ! Releases the future and its result. It then stands for no task. The task is not cancelled.
    subroutine gruppetto_free(future, status)
        type(gruppetto_future), intent(inout) :: future
        integer, intent(out), optional :: status

        call report(c_free(future%number), status)
    end subroutine

    ! Stops the program if `answer` is a negative status.
    logical function is_yes(answer)
        integer(c_int), intent(in) :: answer

        call report(min(answer, 0_c_int))
        is_yes = answer > 0
    end function

end module
