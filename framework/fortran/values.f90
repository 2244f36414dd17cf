! The user's values: their description for the library, and the type whose length may vary.
module gruppetto_detail_values
    use, intrinsic :: iso_c_binding
    use, intrinsic :: iso_fortran_env, only: compiler_version
    implicit none
    private

    public :: described, is_varying, bytes_in, address_of, pack_varying, unpack_varying

    integer(c_int64_t), parameter :: varying_mark = 7129464353915068797_c_int64_t

    ! An input, result or shared argument of any length. A component that is not allocated arrives
    ! with the length 0.
    type, public :: gruppetto_varying
        real(c_double), allocatable :: reals(:)
        integer(c_int64_t), allocatable :: integers(:)
        complex(c_double_complex), allocatable :: complexes(:)
        character(:), allocatable :: text
        ! Calls take values as type(*), which hides their type, and recognise this one by its mark.
        ! With class(*), gfortran 12 would pass the wrong elements for a section like points%x.
        integer(c_int64_t), private :: mark = varying_mark
    end type

    ! Of FortranType::Base, in bindings/fortran_type.hpp.
    integer(c_int), parameter :: other_base = 0, varying_base = 7

    ! FortranArgument, in bindings/fortran_calls.cpp.
    type, bind(c), public :: argument
        type(c_ptr) :: address = c_null_ptr
        integer(c_size_t) :: element_size = 0
        integer(c_int) :: base = other_base
        integer(c_int) :: rank = -1
        integer(c_int64_t) :: extents(15) = 0
    end type

    interface
        integer(c_size_t) function element_size(array) bind(c, name="gruppetto_detail_element_size")
            import
            type(*), intent(in) :: array(..)
        end function
        integer(c_int) function base_type(array) bind(c, name="gruppetto_detail_base_type")
            import
            type(*), intent(in) :: array(..)
        end function
        subroutine c_append(bytes, length, data, size) bind(c, name="gruppetto_detail_append")
            import
            type(c_ptr), value :: bytes, data
            integer(c_int64_t), value :: length
            integer(c_size_t), value :: size
        end subroutine
        subroutine c_take(bytes, data, size) bind(c, name="gruppetto_detail_take")
            import
            type(c_ptr), intent(inout) :: bytes
            type(c_ptr), value :: data
            integer(c_size_t), value :: size
        end subroutine
    end interface

contains

    ! `array` must be contiguous, and stay where it is while the description is used.
    type(argument) function described(array)
        type(*), intent(in), target :: array(..)
        integer :: axis

        described%address = address_of(array)
        described%element_size = element_size(array)
        described%rank = rank(array)
        do axis = 1, rank(array)
            described%extents(axis) = size(array, axis, c_int64_t)
        end do
        if (index(compiler_version(), "GCC") == 1) described%base = base_type(array)
        if (is_varying(array)) described%base = varying_base
    end function

    logical function is_varying(array)
        type(*), intent(in), target :: array(..)
        type(gruppetto_varying), pointer :: first

        is_varying = .false.
        if (size(array, kind=c_size_t) <= 0) return
        if (element_size(array) /= storage_size(first)/8) return
        call c_f_pointer(c_loc(array), first)
        is_varying = first%mark == varying_mark
    end function

    integer(c_size_t) function bytes_in(array)
        type(*), intent(in) :: array(..)

        bytes_in = element_size(array)*size(array, kind=c_size_t)
    end function

    type(c_ptr) function address_of(array)
        type(*), intent(in), target :: array(..)

        address_of = c_null_ptr
        if (size(array, kind=c_size_t) /= 0) address_of = c_loc(array)
    end function

    ! Appends the value to `bytes`, which is a std::string.
    subroutine pack_varying(address, bytes) bind(c, name="gruppetto_detail_pack_varying")
        type(c_ptr), value :: address, bytes
        type(gruppetto_varying), pointer :: value

        call c_f_pointer(address, value)
        call append(value%reals)
        call append(value%integers)
        call append(value%complexes)
        ! As type(*), a string component would lose its length in gfortran 12.
        if (allocated(value%text)) then
            call c_append(bytes, len(value%text, c_int64_t), c_loc(value%text), &
                          len(value%text, c_size_t))
        else
            call append()
        end if
    contains
        ! A component that is not allocated counts as absent.
        subroutine append(component)
            type(*), intent(in), target, optional :: component(..)
            integer(c_int64_t) :: length

            if (present(component)) then
                length = size(component, kind=c_int64_t)
                call c_append(bytes, length, address_of(component), bytes_in(component))
            else
                call c_append(bytes, 0_c_int64_t, c_null_ptr, 0_c_size_t)
            end if
        end subroutine
    end subroutine

    subroutine unpack_varying(address, bytes) bind(c, name="gruppetto_detail_unpack_varying")
        type(c_ptr), value :: address, bytes
        type(gruppetto_varying), pointer :: value
        integer(c_int64_t), target :: length

        call c_f_pointer(address, value)
        value = gruppetto_varying()
        call take(length)
        allocate (value%reals(length))
        call take(value%reals)
        call take(length)
        allocate (value%integers(length))
        call take(value%integers)
        call take(length)
        allocate (value%complexes(length))
        call take(value%complexes)
        call take(length)
        allocate (character(length) :: value%text)
        call c_take(bytes, c_loc(value%text), len(value%text, c_size_t))
    contains
        subroutine take(part)
            type(*), target :: part(..)

            call c_take(bytes, address_of(part), bytes_in(part))
        end subroutine
    end subroutine

end module
