! Gruppetto for Fortran: a task farm for MPI clusters that does not wait for its slowest worker.
!
! A kernel is a subroutine kernel(input, result, status, shared), of which it may leave off the last
! one or two. Its values are scalars or explicit-shape arrays, of any type that has no pointer or
! allocatable component, or else a gruppetto_varying. `status` starts as 0, and any other value
! fails the attempt. Compile kernels with -g, so that calls can be checked against them.
!
! A call that fails sets its optional `status`. Without one, it says why and stops the program.
module gruppetto
    use, intrinsic :: iso_c_binding
    use gruppetto_detail_futures
    use gruppetto_detail_kernels
    use gruppetto_detail_init_hook, only: call_init, init_hook
    use gruppetto_detail_status
    use gruppetto_detail_values
    implicit none
    private

    public :: gruppetto_ok, gruppetto_task_failed, gruppetto_bad_call, gruppetto_internal_error
    public :: gruppetto_varying, gruppetto_future
    public :: gruppetto_register, gruppetto_start, gruppetto_map, gruppetto_finish, gruppetto_error
    public :: gruppetto_submit, gruppetto_get, gruppetto_ready, gruppetto_wait_for
    public :: gruppetto_wait_any, gruppetto_cancel, gruppetto_cancel_all, gruppetto_free
    ! For kernels, at any depth and on any thread. Outside a task they do nothing.
    public :: gruppetto_progress, gruppetto_tick, gruppetto_cancelled
    public :: gruppetto_checkpoint, gruppetto_restore
    public :: gruppetto_task_id, gruppetto_seed, gruppetto_worker, gruppetto_output_dir

    ! (done, total): so many units are finished. Use one unit for all of a kernel's tasks.
    interface gruppetto_progress
        module procedure progress_int32, progress_int64, progress_real64
    end interface

    ! ([count]): so many more units are finished, where the total is not known.
    interface gruppetto_tick
        module procedure tick_int32, tick_int64
    end interface

    interface
        ! The task's number in the run, from 1.
        integer(c_int64_t) function gruppetto_task_id() bind(c)
            import
        end function
        ! The same in every attempt, and different for every task.
        integer(c_int64_t) function gruppetto_seed() bind(c)
            import
        end function
        ! The number of the worker that runs this attempt, from 1.
        integer(c_int) function gruppetto_worker() bind(c)
            import
        end function
    end interface

    interface
        integer(c_int) function c_start(options, init) bind(c, name="gruppetto_start")
            import
            character(kind=c_char), intent(in) :: options(*)
            type(c_funptr), value :: init
        end function
        integer(c_int) function c_map(kernel, inputs, results, shared, statuses, status_count) &
            bind(c, name="gruppetto_detail_map")
            import
            type(c_funptr), value :: kernel
            type(argument), intent(in) :: inputs, results, shared
            integer(c_int), intent(out), optional :: statuses(*)
            integer(c_int64_t), value :: status_count
        end function
        integer(c_int) function c_finish() bind(c, name="gruppetto_finish")
            import
        end function
        subroutine c_progress(done, total) bind(c, name="gruppetto_progress")
            import
            real(c_double), value :: done, total
        end subroutine
        subroutine c_tick(count) bind(c, name="gruppetto_tick")
            import
            integer(c_int64_t), value :: count
        end subroutine
        integer(c_int) function c_cancelled() bind(c, name="gruppetto_cancelled")
            import
        end function
        integer(c_int) function c_checkpoint(state, size) bind(c, name="gruppetto_checkpoint")
            import
            type(c_ptr), value :: state
            integer(c_size_t), value :: size
        end function
        integer(c_size_t) function c_restore(state, room) bind(c, name="gruppetto_restore")
            import
            type(c_ptr), value :: state
            integer(c_size_t), value :: room
        end function
        type(c_ptr) function c_output_dir() bind(c, name="gruppetto_output_dir")
            import
        end function
        integer(c_int) function c_wants_state() bind(c, name="gruppetto_detail_wants_state")
            import
        end function
    end interface

    abstract interface
        integer(c_int) function map_to_section(kernel, inputs, results, shared, statuses, count) &
            bind(c)
            import
            type(c_funptr), value :: kernel
            type(argument), intent(in) :: inputs, shared
            type(*), intent(inout), target :: results(..)
            integer(c_int), intent(out), optional :: statuses(*)
            integer(c_int64_t), value :: count
        end function
    end interface

contains

    ! Starts the farm, and returns on the master alone. Kernels do not see variables that are set
    ! after it. `options` holds flags of `gruppetto run`. `init` is a subroutine without arguments
    ! that runs once in each runner, before its first task.
    subroutine gruppetto_start(options, init, status)
        character(*), intent(in), optional :: options
        external :: init
        optional :: init
        integer, intent(out), optional :: status
        character(:), allocatable :: flags

        flags = ""
        if (present(options)) flags = options
        if (present(init)) init_hook => init
        call flush_output()
        call report(c_start(flags//c_null_char, c_funloc(call_init)), status)
    end subroutine

    ! Calls the kernel for each task. The last dimension of `inputs` and `results` counts the tasks.
    ! If a task fails for good, its result is left as it was, and the call fails once all tasks have
    ! ended. `statuses` gets each kernel's status, or gruppetto_task_failed if it did not return;
    ! with it, failed tasks do not stop the program.
    subroutine gruppetto_map(kernel, inputs, results, shared, statuses, status)
        external :: kernel
        type(*), intent(in), contiguous, target :: inputs(..)
        type(*), intent(inout), target :: results(..)
        type(*), intent(in), contiguous, target, optional :: shared(..)
        integer, intent(out), optional :: statuses(:), status
        integer(c_int), allocatable :: each(:)
        procedure(map_to_section), pointer :: map_tasks
        type(argument) :: common
        integer(c_int64_t) :: count
        integer(c_int) :: code

        if (present(shared)) common = described(shared)
        count = 0
        if (present(statuses)) then
            count = size(statuses, kind=c_int64_t)
            allocate (each(count + 1))
        end if
        call flush_output()
        call c_f_procpointer(c_funloc(map_to_contiguous), map_tasks)
        code = map_tasks(c_funloc(kernel), described(inputs), results, common, each, count)
        if (present(statuses) .and. (code == gruppetto_ok .or. code == gruppetto_task_failed)) then
            statuses = each(:count)
            if (.not. present(status)) return
        end if
        call report(code, status)
    end subroutine

    ! It is called as C would call it, so it copies a section of `results` in and out by itself. If
    ! the caller did that, gfortran 12 would free the components of a gruppetto_varying twice.
    integer(c_int) function map_to_contiguous(kernel, inputs, results, shared, statuses, count) &
        bind(c, name="gruppetto_detail_map_to_contiguous")
        type(c_funptr), value :: kernel
        type(argument), intent(in) :: inputs, shared
        type(*), intent(inout), contiguous, target :: results(..)
        integer(c_int), intent(out), optional :: statuses(*)
        integer(c_int64_t), value :: count

        map_to_contiguous = c_map(kernel, inputs, described(results), shared, statuses, count)
    end function

    ! Writes run.h5 and prints the summary, which the program's end would otherwise do.
    subroutine gruppetto_finish(status)
        integer, intent(out), optional :: status

        call flush_output()
        call report(c_finish(), status)
    end subroutine

    ! This attempt's result is no longer wanted. A kernel that asks gets a second to return.
    logical function gruppetto_cancelled()
        gruppetto_cancelled = c_cancelled() /= 0
    end function

    ! Offers the state from which the task could go on, and so agrees to be moved. If the task is
    ! being moved, the call never returns. Call it from one thread.
    subroutine gruppetto_checkpoint(state, status)
        type(*), intent(in), contiguous, target :: state(..)
        integer, intent(out), optional :: status

        if (is_varying(state)) then
            call report(refuse("gruppetto_checkpoint: the state cannot be a gruppetto_varying" &
                               //c_null_char), status)
            return
        end if
        ! What the task has printed so far goes with its state.
        if (c_wants_state() /= 0) call flush_output()
        call report(c_checkpoint(address_of(state), bytes_in(state)), status)
    end subroutine

    ! Sets `state` if this attempt goes on from a checkpoint, and otherwise leaves it as it is.
    subroutine gruppetto_restore(state, status)
        type(*), intent(inout), contiguous, target :: state(..)
        integer, intent(out), optional :: status
        integer(c_size_t) :: saved
        integer(c_int) :: code

        code = gruppetto_ok
        saved = c_restore(c_null_ptr, 0_c_size_t)
        if (saved == bytes_in(state)) then
            saved = c_restore(address_of(state), saved)
        else if (saved /= 0) then
            code = refuse("gruppetto_restore: the checkpoint has another size than the state" &
                          //c_null_char)
        end if
        call report(code, status)
    end subroutine

    ! A folder private to this attempt, made on first use; empty if that fails. The winner's becomes
    ! RUN/results/ID.
    function gruppetto_output_dir() result(folder)
        character(:), allocatable :: folder

        call copy_text(c_output_dir(), folder)
    end function

    subroutine progress_int32(done, total)
        integer(c_int32_t), intent(in) :: done, total

        call c_progress(real(done, c_double), real(total, c_double))
    end subroutine

    subroutine progress_int64(done, total)
        integer(c_int64_t), intent(in) :: done, total

        call c_progress(real(done, c_double), real(total, c_double))
    end subroutine

    subroutine progress_real64(done, total)
        real(c_double), intent(in) :: done, total

        call c_progress(done, total)
    end subroutine

    subroutine tick_int32(count)
        integer(c_int32_t), intent(in), optional :: count

        if (present(count)) then
            call c_tick(int(count, c_int64_t))
        else
            call c_tick(1_c_int64_t)
        end if
    end subroutine

    subroutine tick_int64(count)
        integer(c_int64_t), intent(in) :: count

        call c_tick(count)
    end subroutine

end module
