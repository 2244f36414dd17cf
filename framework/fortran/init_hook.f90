! The program's subroutine that runs once in each runner, as C can call it.
module gruppetto_detail_init_hook
    use, intrinsic :: iso_c_binding, only: c_int
    use gruppetto_detail_status, only: flush_output
    implicit none
    private

    public :: call_init

    procedure(), pointer, public :: init_hook => null()

contains

    integer(c_int) function call_init() bind(c, name="gruppetto_detail_call_init")
        if (associated(init_hook)) call init_hook()
        call flush_output()
        call_init = 0
    end function

end module
