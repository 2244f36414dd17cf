! In a file of its own, or gfortran 15 would see the mistake before Gruppetto can.
real function half(x)
    real x
    half = x/2
end function
