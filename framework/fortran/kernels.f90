! Registering a kernel, and calling it for the library.
module gruppetto_detail_kernels
    use, intrinsic :: iso_c_binding
    use gruppetto_detail_status
    use gruppetto_detail_values
    implicit none
    private

    public :: gruppetto_register

    ! FortranHooks, in bindings/fortran_kernel.hpp.
    type, bind(c) :: fortran_hooks
        type(c_funptr) :: call, pack, unpack
        type(c_ptr) :: input, result, shared
        type(c_funptr) :: unit_of, flush_unit
    end type

    interface
        integer(c_int) function c_register(name, kernel, hooks) &
            bind(c, name="gruppetto_detail_register")
            import
            character(kind=c_char), intent(in) :: name(*)
            type(c_funptr), value :: kernel
            type(fortran_hooks), intent(in) :: hooks
        end function
    end interface

    ! Fortran passes every argument by address, whatever its type.
    abstract interface
        subroutine any_kernel(input, result, status, shared) bind(c)
            import
            type(c_ptr), value :: input, result, shared
            integer(c_int), intent(inout) :: status
        end subroutine
    end interface

    type(gruppetto_varying), target :: varying_input, varying_result, varying_shared

contains

    ! Makes a kernel known in every process, so it must come before gruppetto_start. The record and
    ! a resume know the kernel by `name`.
    subroutine gruppetto_register(name, kernel, status)
        character(*), intent(in) :: name
        external :: kernel
        integer, intent(out), optional :: status
        type(fortran_hooks) :: hooks

        hooks = fortran_hooks(c_funloc(call_kernel), c_funloc(pack_varying), &
                              c_funloc(unpack_varying), c_loc(varying_input), &
                              c_loc(varying_result), c_loc(varying_shared), &
                              c_funloc(unit_of), c_funloc(flush_unit))
        call report(c_register(trim(name)//c_null_char, c_funloc(kernel), hooks), status)
    end subroutine

    integer(c_int) function call_kernel(address, input, result, shared) &
        bind(c, name="gruppetto_detail_call_kernel")
        type(c_funptr), value :: address
        type(c_ptr), value :: input, result, shared
        procedure(any_kernel), pointer :: kernel
        ! The second takes the upper half of a status that is compiled as an 8-byte integer.
        integer(c_int) :: status(2)

        call c_f_procpointer(address, kernel)
        status = 0
        call kernel(input, result, status(1), shared)
        call flush_output()
        call_kernel = status(1)
    end function

    integer(c_int) function unit_of(path, length) bind(c, name="gruppetto_detail_unit_of")
        integer(c_size_t), value :: length
        character(kind=c_char), intent(in) :: path(length)
        character(length) :: name
        integer :: unit, status

        name = transfer(path, name)
        inquire (file=name, number=unit, iostat=status)
        unit_of = -1
        if (status == 0) unit_of = unit
    end function

    subroutine flush_unit(unit) bind(c, name="gruppetto_detail_flush_unit")
        integer(c_int), value :: unit
        integer :: ignored

        flush (unit, iostat=ignored)
    end subroutine

end module
