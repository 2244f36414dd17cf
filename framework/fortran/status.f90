! How the calls of the module gruppetto report their failures. Nothing with `detail` is public.
module gruppetto_detail_status
    use, intrinsic :: iso_c_binding
    use, intrinsic :: iso_fortran_env, only: error_unit, output_unit
    implicit none
    private

    integer, parameter, public :: gruppetto_ok = 0, gruppetto_task_failed = -1, &
                                  gruppetto_bad_call = -2, gruppetto_internal_error = -3, &
                                  gruppetto_run_stopped = -75

    public :: gruppetto_error, report, refuse, flush_output, copy_text

    interface
        type(c_ptr) function c_error() bind(c, name="gruppetto_error")
            import
        end function
        integer(c_int) function refuse(why) bind(c, name="gruppetto_detail_refuse")
            import
            character(kind=c_char), intent(in) :: why(*)
        end function
        integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
            import
            type(c_ptr), value :: text
        end function
    end interface

contains

    ! Why this thread's latest failed call failed.
    function gruppetto_error() result(text)
        character(:), allocatable :: text

        call copy_text(c_error(), text)
    end function

    ! Fortran's buffers are not C's, and a runner is killed without a chance to empty them.
    subroutine flush_output()
        integer :: ignored

        flush (output_unit, iostat=ignored)
        flush (error_unit, iostat=ignored)
    end subroutine

    subroutine report(code, status)
        integer(c_int), intent(in) :: code
        integer, intent(out), optional :: status

        if (present(status)) then
            status = code
        else if (code /= gruppetto_ok) then
            write (error_unit, "(2a)") "gruppetto: ", gruppetto_error()
            select case (code)
            case (gruppetto_bad_call)
                stop 2
            case (gruppetto_internal_error)
                stop 70
            case (gruppetto_run_stopped)
                stop 75
            case default
                stop 1
            end select
        end if
    end subroutine

    subroutine copy_text(address, text)
        type(c_ptr), intent(in) :: address
        character(:), allocatable, intent(out) :: text
        character(kind=c_char), pointer :: letters(:)

        text = ""
        if (.not. c_associated(address)) return
        call c_f_pointer(address, letters, [c_strlen(address)])
        text = transfer(letters, repeat(" ", size(letters)))
    end subroutine

end module
