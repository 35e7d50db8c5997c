#include <map>
#include <vector>

#include "burn.h"

using Grid = std::vector<std::vector<double>>;

KEEP void relax(Grid &, Grid &, const std::map<int, double> &) {
#pragma omp parallel num_threads(2)
    BURN(60);
#pragma omp parallel num_threads(2)
    BURN(30);
}

int main() {
    Grid grid;
    relax(grid, grid, {});
}
