! With the argument `crash` a kernel crashes. Without, one appends to a file as in resources.cpp.
module faulty_kernels
    use gruppetto
    implicit none
contains
    subroutine write_nowhere(number, result)
        integer, intent(in) :: number
        integer, intent(out) :: result
        integer, pointer, volatile :: nowhere

        nowhere => null()
        nowhere = number
        result = 0
    end subroutine

    subroutine write_trace(number, result)
        integer, intent(in) :: number
        integer, intent(out) :: result
        integer :: step, trace, ahead
        logical :: is_saved

        step = 0
        result = number
        call gruppetto_restore(step)
        open (newunit=trace, file=gruppetto_output_dir()//"/trace", position="append")
        if (step == 0) write (trace, "(i0)") 1
        is_saved = step == 1
        do while (.not. is_saved)
            call gruppetto_checkpoint(1)
            inquire (file="saved", exist=is_saved)
        end do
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

    call gruppetto_register("write_nowhere", write_nowhere)
    call gruppetto_register("write_trace", write_trace)
    call gruppetto_start("")
    if (command_argument_count() > 0) then
        call gruppetto_map(write_nowhere, [1], results)
    else
        call gruppetto_map(write_trace, [1], results)
    end if
end program
