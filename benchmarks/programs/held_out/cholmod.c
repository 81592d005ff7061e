/* Take implicit steps of the heat equation on a cube with SuiteSparse's CHOLMOD, and print the mean temperature.
 * Each step has another length, so the matrix is analysed once and factorised for every step. */
#include <stdio.h>
#include <suitesparse/cholmod.h>

enum { SIDE = 48, POINTS = SIDE * SIDE * SIDE, STEPS = 2 };

/* This returns the upper triangle of the seven-point Laplacian. */
static cholmod_sparse *laplacian(cholmod_common *common)
{
    cholmod_sparse *matrix = cholmod_allocate_sparse(POINTS, POINTS, 4 * POINTS, 1, 1, 1, CHOLMOD_REAL, common);
    if (!matrix)
        return NULL;
    int *starts = matrix->p, *rows = matrix->i, count = 0;
    double *values = matrix->x;
    for (int point = 0; point < POINTS; point++) {
        for (int stride = SIDE * SIDE; stride; stride /= SIDE)
            if (point / stride % SIDE) {
                rows[count] = point - stride;
                values[count++] = -1;
            }
        rows[count] = point;
        values[count++] = 6;
        starts[point + 1] = count;
    }
    return matrix;
}

int main(void)
{
    cholmod_common common;
    cholmod_start(&common);
    cholmod_sparse *matrix = laplacian(&common);
    cholmod_factor *factor = cholmod_analyze(matrix, &common);
    cholmod_dense *field = cholmod_ones(POINTS, 1, CHOLMOD_REAL, &common);
    double scale = 1, sum = 0;
    for (int step = 1; step <= STEPS; step++) {
        double inverse_length[2] = {0.1 / step, 0};
        cholmod_factorize_p(matrix, inverse_length, NULL, 0, factor, &common);
        cholmod_dense *next = common.status == CHOLMOD_OK ? cholmod_solve(CHOLMOD_A, factor, field, &common) : NULL;
        if (!next) {
            fprintf(stderr, "CHOLMOD failed with status %d\n", common.status);
            return 1;
        }
        cholmod_free_dense(&field, &common);
        field = next;
        scale *= inverse_length[0];
    }
    for (int point = 0; point < POINTS; point++)
        sum += ((double *)field->x)[point];
    printf("%.12g\n", scale * sum / POINTS);
    return 0;
}
