/* slow.c, with the three changes that docs/tutorial.md makes. */
#include <stdio.h>

enum { SIDE = 1000, ROWS = 256, COLUMNS = 2048, PARTICLES = 40000, STEPS = 10, SUBSTEPS = 8 };
enum { STRIP = 40, PADDING = 16 }; /* STRIP divides SIDE, and PADDING floats fill a cache line. */

float image[SIDE][SIDE], flipped[SIDE][SIDE];
float grid[ROWS][COLUMNS + PADDING];
struct {
    float position[PARTICLES], velocity[PARTICLES], mass[PARTICLES], charge[PARTICLES];
    char name[PARTICLES][48];
} particles;

__attribute__((noinline)) void transpose(void)
{
    for (int strip = 0; strip < SIDE; strip += STRIP)
        for (int i = 0; i < SIDE; i++)
            for (int j = strip; j < strip + STRIP; j++)
                flipped[j][i] = image[i][j];
}

__attribute__((noinline)) float sum_column(int column)
{
    float sum = 0;
    for (int row = 0; row < ROWS; row++)
        sum += grid[row][column];
    return sum;
}

__attribute__((noinline)) void move(void)
{
    for (int i = 0; i < PARTICLES; i++)
        particles.position[i] += particles.velocity[i];
}

int main(void)
{
    image[1][2] = grid[3][4] = particles.velocity[5] = 1;
    float total = 0;
    for (int step = 0; step < STEPS; step++) {
        transpose();
        for (int column = 0; column < COLUMNS; column++)
            total += sum_column(column);
        for (int substep = 0; substep < SUBSTEPS; substep++)
            move();
    }
    printf("%g %g %g\n", flipped[2][1], total, particles.position[5]);
}
