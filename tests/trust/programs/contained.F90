! gfortran numbers contained procedures from the last, so the one that MORE adds renumbers the others.
program solver
  real(8), volatile :: s = 0
#ifdef MORE
  call relax(40000000)
  call log_it()
#else
  call relax(5000000)
#endif
  call residual(20000000)
contains
  subroutine relax(n)
    do j = 1, n
      s = s * 0.5d0 + 1
    end do
  end subroutine
  subroutine residual(n)
    do j = 1, n
      s = s * 0.25d0 + 2
    end do
  end subroutine
#ifdef MORE
  subroutine log_it()
    s = s + 1
  end subroutine
#endif
end program
