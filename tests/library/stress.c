/* Concurrent callers make random calls. Each matrix ends where its heap block does, so that a sanitizer sees any
 * access past it. The entries are small integers, which makes every order of summation exact. Follows program.h. */

struct matrix {
    void *data;
    int is_single, is_flipped, leading;
    long count;
};

static _Thread_local unsigned state;

static int below(int limit) { return rand_r(&state) % limit; }
static double get(struct matrix m, long at) { return m.is_single ? ((float *)m.data)[at] : ((double *)m.data)[at]; }
static long place(struct matrix m, long i, long j) { return m.is_flipped ? i * m.leading + j : i + j * m.leading; }

static struct matrix draw(int is_single, int is_flipped, int rows, int columns)
{
    struct matrix m = {NULL, is_single, is_flipped, (is_flipped ? columns : rows) + below(2) * below(9), 0};
    m.count = place(m, rows - 1, columns - 1) + 1;
    m.data = malloc(m.count * (is_single ? sizeof(float) : sizeof(double)));
    for (long i = 0; i < m.count; i++)
        if (is_single)
            ((float *)m.data)[i] = below(7) - 3;
        else
            ((double *)m.data)[i] = below(7) - 3;
    return m;
}

static void one_call(void)
{
    int size[] = {1 + below(4 << below(5)), 1 + below(4 << below(5)), 1 + below(4 << below(5))};
    if (!below(4))
        size[below(3)] = 100 + below(500);
    else if (!below(20))
        size[0] += 100, size[1] += 100, size[2] += 60;
    int is_single = below(2), by_rows = below(2), is_syrk = !below(3), is_upper = below(2);
    int flip_a = below(2), flip_b = below(2), alpha = below(4) - 1, beta = below(3), layout = BY_COLUMNS - by_rows;
    int m = is_syrk && size[0] > 200 ? 200 : size[0], k = size[1], n = is_syrk ? m : size[2];
    struct matrix a = draw(is_single, flip_a != by_rows, m, k), b = draw(is_single, flip_b != by_rows, k, n);
    struct matrix c = draw(is_single, by_rows, m, n), right_factor = b;
    if (is_syrk)
        right_factor = a, right_factor.is_flipped = !a.is_flipped;

    double *expected = filled(c.count, 0);
    for (long i = 0; i < c.count; i++)
        expected[i] = get(c, i);
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            if (is_syrk && (is_upper ? i > j : i < j))
                continue;
            double sum = 0;
            for (int l = 0; l < k; l++)
                sum += get(a, place(a, i, l)) * get(right_factor, place(right_factor, l, j));
            expected[place(c, i, j)] = alpha * sum + beta * get(c, place(c, i, j));
        }

#define SYRK(name) name(layout, LOWER - is_upper, PLAIN + flip_a, n, k, alpha, a.data, a.leading, beta, c.data, c.leading)
#define GEMM(name) \
    name(layout, PLAIN + flip_a, PLAIN + flip_b, m, n, k, alpha, a.data, a.leading, b.data, b.leading, beta, c.data, c.leading)
    if (is_syrk)
        is_single ? SYRK(cblas_ssyrk) : SYRK(cblas_dsyrk);
    else
        is_single ? GEMM(cblas_sgemm) : GEMM(cblas_dgemm);
    for (long i = 0; i < c.count; i++)
        REQUIRE(get(c, i) == expected[i]);
    free(a.data), free(b.data), free(c.data), free(expected);
}

static void *calls(void *seed)
{
    state = (long)seed;
    for (int i = 0; i < 80; i++)
        one_call();
    return NULL;
}

int main(void)
{
    pthread_t callers[3];
    for (long i = 0; i < 3; i++)
        pthread_create(callers + i, NULL, calls, (void *)i);
    for (int i = 0; i < 3; i++)
        pthread_join(callers[i], NULL);
    calls((void *)3); /* with the pool to itself */
}
