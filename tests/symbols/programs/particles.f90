! Time in small module procedures, internal procedures and the intrinsic library.
module forces
  implicit none
contains
  pure real(8) function squared(d)
    real(8), intent(in) :: d(3)
    squared = dot_product(d, d) + 1d-3
  end function

  pure function pull(d)
    real(8), intent(in) :: d(3)
    real(8) :: pull(3)
    pull = d / (squared(d) * sqrt(squared(d))) + 1d-3 * sin(d)
  end function

  subroutine accelerate(x, v)
    real(8), intent(in) :: x(:, :)
    real(8), intent(inout) :: v(:, :)
    integer :: i, j
    do i = 1, size(x, 2)
      do j = 1, size(x, 2)
        if (i /= j) v(:, i) = v(:, i) + 1d-6 * pull(x(:, j) - x(:, i))
      end do
    end do
  end subroutine
end module

program particles
  use forces
  implicit none
  real(8) :: x(3, 60), v(3, 60), turn(3, 3), now
  call random_number(x)
  v = 0
  now = 0
  do while (now < 0.3d0)
    call accelerate(x, v)
    call move()
    call cpu_time(now)
  end do
  if (sum(x) < -1d9) stop 1
contains
  subroutine move()
    integer :: k
    do k = 1, 40
      call random_number(turn)
      x = wrapped(x + 1d-3 * matmul(turn, v) + 1d-6 * cshift(x, k, 2))
    end do
  end subroutine

  elemental real(8) function wrapped(value)
    real(8), intent(in) :: value
    wrapped = value - floor(value)
  end function
end program
