// A PETSc program with a farm in each step. It solves Bratu's problem of a reacting slab,
// -u'' = exp(u) with u = 0 at both walls, by Picard iteration: the farm finds the heat that each
// point releases, and all ranks then solve for the temperature together.
//   mpirun -n 4 bratu
#include <petscksp.h>

#include <gruppetto/mpi.hpp>
#include <span>

constexpr PetscInt points = 63;
constexpr double spacing = 1.0 / (points + 1);

// This stands for costly chemistry at one point. It integrates y' = u y from y = 1.
double heat_released(double temperature) {
    constexpr int steps = 100'000;
    const double growth = temperature / steps;
    double heat = 1;
    for (int step = 0; step < steps; ++step) heat += heat * growth * (1 + growth / 2);
    return heat;
}

PetscErrorCode make_laplacian(Mat* matrix) {
    PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, points, points, 3, nullptr,
                           2, nullptr, matrix));
    PetscInt first = 0;
    PetscInt end = 0;
    PetscCall(MatGetOwnershipRange(*matrix, &first, &end));
    for (PetscInt row = first; row < end; ++row) {
        for (PetscInt column = row - 1; column <= std::min(row + 1, points - 1); ++column) {
            const double weight = (column == row ? 2 : -1) / (spacing * spacing);
            PetscCall(MatSetValue(*matrix, row, column, weight, INSERT_VALUES));  // skips column -1
        }
    }
    PetscCall(MatAssemblyBegin(*matrix, MAT_FINAL_ASSEMBLY));
    return MatAssemblyEnd(*matrix, MAT_FINAL_ASSEMBLY);
}

PetscErrorCode find_heat(gruppetto::Runners& runners, int step, Vec temperature, Vec heat) {
    VecScatter to_master = nullptr;
    Vec on_master = nullptr;
    PetscCall(VecScatterCreateToZero(temperature, &to_master, &on_master));
    PetscCall(VecScatterBegin(to_master, temperature, on_master, INSERT_VALUES, SCATTER_FORWARD));
    PetscCall(VecScatterEnd(to_master, temperature, on_master, INSERT_VALUES, SCATTER_FORWARD));

    PetscScalar* values = nullptr;
    PetscCall(VecGetArray(on_master, &values));
    const gruppetto::Options options{
        .out = "bratu-runs/" + std::to_string(step), .overwrite = true, .idempotent = true};
    gruppetto::run_on(PETSC_COMM_WORLD, runners, options, [&](gruppetto::Farm& farm) {
        std::ranges::copy(farm.map<heat_released>(std::span(values, points)), values);
    });
    PetscCall(VecRestoreArray(on_master, &values));

    PetscCall(VecScatterBegin(to_master, on_master, heat, INSERT_VALUES, SCATTER_REVERSE));
    PetscCall(VecScatterEnd(to_master, on_master, heat, INSERT_VALUES, SCATTER_REVERSE));
    PetscCall(VecDestroy(&on_master));
    return VecScatterDestroy(&to_master);
}

int main(int argc, char** argv) {
    gruppetto::Runners runners;
    PetscCall(PetscInitialize(&argc, &argv, nullptr, nullptr));

    Mat laplacian = nullptr;
    Vec temperature = nullptr;
    Vec heat = nullptr;
    KSP solver = nullptr;
    PetscCall(make_laplacian(&laplacian));
    PetscCall(MatCreateVecs(laplacian, &temperature, &heat));
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
    PetscCall(KSPSetOperators(solver, laplacian, laplacian));
    PetscCall(KSPSetTolerances(solver, 1e-10, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
    PetscCall(KSPSetFromOptions(solver));

    for (int step = 1; step <= 6; ++step) {
        PetscCall(find_heat(runners, step, temperature, heat));
        PetscCall(KSPSolve(solver, heat, temperature));
        PetscReal peak = 0;
        PetscCall(VecMax(temperature, nullptr, &peak));
        PetscCall(PetscPrintf(PETSC_COMM_WORLD, "step %d: the peak is %.6f\n", step, peak));
    }

    PetscCall(KSPDestroy(&solver));
    PetscCall(VecDestroy(&heat));
    PetscCall(VecDestroy(&temperature));
    PetscCall(MatDestroy(&laplacian));
    return PetscFinalize();
}
