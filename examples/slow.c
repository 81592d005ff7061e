/* Three common ways to miss in the cache. docs/tutorial.md finds them, and fixed.c mends them. */
#include <stdio.h>

enum { SIDE = 1000, ROWS = 256, COLUMNS = 2048, PARTICLES = 40000, STEPS = 10, SUBSTEPS = 8 };

float image[SIDE][SIDE], flipped[SIDE][SIDE];
float grid[ROWS][COLUMNS];
struct {
    float position, velocity, mass, charge;
    char name[48];
} particles[PARTICLES];

__attribute__((noinline)) void transpose(void)
{
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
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
        particles[i].position += particles[i].velocity;
}

int main(void)
{
    image[1][2] = grid[3][4] = particles[5].velocity = 1;
    float total = 0;
    for (int step = 0; step < STEPS; step++) {
        transpose();
        for (int column = 0; column < COLUMNS; column++)
            total += sum_column(column);
        for (int substep = 0; substep < SUBSTEPS; substep++)
            move();
    }
    printf("%g %g %g\n", flipped[2][1], total, particles[5].position);
}
