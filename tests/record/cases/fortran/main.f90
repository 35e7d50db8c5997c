module solver
    implicit none
contains
    subroutine relax(seconds)
        real, intent(in) :: seconds
        real :: start, now
        real, volatile :: x
        integer :: i
        call cpu_time(start)
        now = start
        x = 1
        do while (now - start < seconds)
            do i = 1, 2000000
                x = x * 0.5 + 1
            end do
            call cpu_time(now)
        end do
    end subroutine

    subroutine cycle_once
        call relax(0.1)
    end subroutine
end module

program main
    use solver
    integer :: i
    do i = 1, 4
        call cycle_once
    end do
end program
