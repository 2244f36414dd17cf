! Gruppetto for Fortran: a farm for one phase of a program that starts and ends MPI itself. Use it
! beside the module gruppetto, and mpi or mpi_f08.
!
! A call that fails sets its optional `status`. Without one, it says why and stops the program.
module gruppetto_mpi
    use, intrinsic :: iso_c_binding
    use gruppetto_detail_init_hook, only: call_init, init_hook
    use gruppetto_detail_status, only: flush_output, gruppetto_run_stopped, report
    implicit none
    private

    public :: gruppetto_start_runners, gruppetto_run_on, gruppetto_run_stopped

    ! The MPI standard fixes this type. Two bind(c) types that agree in their names and components
    ! are one, so this module needs no mpi_f08, and no MPI that was built with this compiler.
    type, bind(c) :: MPI_Comm
        integer(c_int) :: MPI_VAL
    end type

    ! (comm, phase, [options], [status]): makes a farm of `comm`, all of whose ranks must call this.
    ! Rank 0 is the master: it calls `phase`, in which gruppetto_map works. Each other rank lends
    ! one worker. `options` holds flags of `gruppetto run`. All ranks get the same status.
    interface gruppetto_run_on
        module procedure run_on_handle, run_on_f08
    end interface

    abstract interface
        ! `status` starts as 0, and is what gruppetto_run_on gives all ranks.
        subroutine phase_subroutine(status)
            integer, intent(inout) :: status
        end subroutine
    end interface

    ! So that a phase can pass through C as a void pointer.
    type :: phase_holder
        procedure(phase_subroutine), pointer, nopass :: phase
    end type

    interface
        integer(c_int) function c_start_runners(init) bind(c, name="gruppetto_start_runners")
            import
            type(c_funptr), value :: init
        end function
        integer(c_int) function c_run_on(comm, options, phase, data) &
            bind(c, name="gruppetto_detail_run_on")
            import
            integer(c_int), value :: comm
            character(kind=c_char), intent(in) :: options(*)
            type(c_funptr), value :: phase
            type(c_ptr), value :: data
        end function
    end interface

contains

    ! Takes the place of gruppetto_start. Call it once in each rank: after gruppetto_register, and
    ! before MPI_Init and any thread. `init` runs once in each runner before its first task.
    subroutine gruppetto_start_runners(init, status)
        external :: init
        optional :: init
        integer, intent(out), optional :: status

        if (present(init)) init_hook => init
        call flush_output()
        call report(c_start_runners(c_funloc(call_init)), status)
    end subroutine

    recursive subroutine run_on_handle(comm, phase, options, status)
        integer, intent(in) :: comm
        procedure(phase_subroutine) :: phase
        character(*), intent(in), optional :: options
        integer, intent(out), optional :: status
        character(:), allocatable :: flags
        type(phase_holder), target :: holder

        flags = ""
        if (present(options)) flags = options
        holder%phase => phase
        call flush_output()
        call report(c_run_on(comm, flags//c_null_char, c_funloc(call_phase), c_loc(holder)), status)
    end subroutine

    recursive subroutine run_on_f08(comm, phase, options, status)
        type(MPI_Comm), intent(in) :: comm
        procedure(phase_subroutine) :: phase
        character(*), intent(in), optional :: options
        integer, intent(out), optional :: status

        call run_on_handle(comm%MPI_VAL, phase, options, status)
    end subroutine

    recursive integer(c_int) function call_phase(data) bind(c, name="gruppetto_detail_call_phase")
        type(c_ptr), value :: data
        type(phase_holder), pointer :: holder
        integer :: status

        call c_f_pointer(data, holder)
        status = 0
        call holder%phase(status)
        call flush_output()
        call_phase = status
    end function

end module
