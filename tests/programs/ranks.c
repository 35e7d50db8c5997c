/* An MPI job in which rank R works for 100 * (R + 1) ms. */
#include <mpi.h>
#include "burn.h"

KEEP void solve_block(void) { BURN(100); }

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i <= rank; i++)
        solve_block();
    return MPI_Finalize();
}
