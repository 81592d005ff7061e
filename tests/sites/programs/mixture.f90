! Array kernels in a module, with the run-time library's formatting between them.
module kernels
  implicit none
  integer, parameter :: n = 256
  real(8) :: a(n, n), b(n, n), c(n, n), x(n)
  integer :: order(n * n)
contains
  subroutine fill()
    integer :: i
    order = [(mod(i * 7919, n * n), i = 1, n * n)]
    a = reshape(real(order, 8), [n, n])
  end subroutine
  subroutine flip()
    b = transpose(a)
  end subroutine
  subroutine relax()
    c(2:n - 1, 2:n - 1) = b(:n - 2, 2:n - 1) + b(3:, 2:n - 1) + b(2:n - 1, :n - 2) + b(2:n - 1, 3:)
  end subroutine
  subroutine sum_rows()
    x = sum(c, dim=2)
  end subroutine
  subroutine scatter()
    integer :: i
    do i = 1, n * n
      b(mod(order(i), n) + 1, order(i) / n + 1) = i
    end do
  end subroutine
  subroutine triad()
    a = b + 0.5d0 * c
  end subroutine
  subroutine rotate()
    c = cshift(a, 3, dim=2)
  end subroutine
  subroutine clip()
    where (a > 1000) b = c
  end subroutine
  subroutine multiply()
    integer :: j
    do j = 1, n
      c(:, j) = c(:, j) + a(j, :) * x(j)
    end do
  end subroutine
  subroutine round_off()
    character(32) :: text
    integer :: i
    do i = 1, n
      write (text, '(es12.4)') c(i, i)
      read (text, *) x(i)
    end do
  end subroutine
end module

program mixture
  use kernels
  implicit none
  integer :: round
  do round = 1, 3
    call fill(); call flip(); call relax(); call sum_rows(); call scatter()
    call triad(); call rotate(); call clip(); call multiply(); call round_off()
  end do
  print *, sum(x), maxval(b)
end program
