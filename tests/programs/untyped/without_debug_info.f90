subroutine twice_unseen(x, y)
    double precision, intent(in) :: x
    double precision, intent(out) :: y

    y = 2*x
end subroutine
