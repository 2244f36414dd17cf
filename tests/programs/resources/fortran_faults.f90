! The argument picks a kernel: one that crashes, stops, or appends to a file as in resources.cpp.
module faulty_kernels
    use gruppetto
    implicit none
    ! The optimiser cannot know that it stays null, and so keeps the write.
    integer, pointer :: nowhere => null()
contains
    subroutine write_nowhere(number, result)
        integer, intent(in) :: number
        integer, intent(out) :: result

        nowhere = number
        result = 0
    end subroutine

    subroutine stop_at_once(number, result)
        integer, intent(in) :: number
        integer, intent(out) :: result

        result = number
        stop 3
    end subroutine

    integer function once_saved()
        logical :: is_saved

        is_saved = .false.
        do while (.not. is_saved)
            call gruppetto_checkpoint(1)
            inquire (file="saved", exist=is_saved)
        end do
        once_saved = 1
    end function

    subroutine write_trace(in_statement, result)
        logical, intent(in) :: in_statement
        integer, intent(out) :: result
        integer :: step, trace, ahead, scratch
        character(8) :: line

        step = 0
        result = 0
        call gruppetto_restore(step)
        open (newunit=trace, file=gruppetto_output_dir()//"/trace", position="append")
        open (newunit=scratch, status="scratch")
        write (line, "(i0)") 1  ! leaves a unit behind that has no file
        if (step == 0) then
            write (trace, "(a)") trim(line)
            if (in_statement) then
                write (scratch, *) once_saved()
            else
                result = once_saved()
            end if
        end if
        write (trace, "(i0)") 2
        close (trace)
        if (step == 1) return
        open (newunit=ahead, file="ahead")
        write (ahead, "(i0)") gruppetto_worker()
        close (ahead)
        do
            call sleep(1)
        end do
    end subroutine
end module

program fortran_faults
    use faulty_kernels
    implicit none
    integer :: results(1)
    character(20) :: mode, name

    call get_command_argument(1, mode)
    call gruppetto_register("write_nowhere", write_nowhere)
    call gruppetto_register("stop_at_once", stop_at_once)
    call gruppetto_register("write_trace", write_trace)
    if (mode == "stop") then
        write (name, "(a, i0)") "log-", getpid()
        open (10, file=name)
        write (10, "(a)") "header"
    end if
    call gruppetto_start("")
    select case (mode)
    case ("crash")
        call gruppetto_map(write_nowhere, [1], results)
    case ("stop")
        write (10, "(a)") "master"
        call gruppetto_map(stop_at_once, [1], results)
    case default
        call gruppetto_map(write_trace, [mode == "statement"], results)
    end select
end program
