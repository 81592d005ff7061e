"""Products are right when the system has no memory or thread to give."""

import pytest

FAILURES = {
    # Only the library's own requests fail. OpenBLAS can't do without its buffers.
    "mmap": """void *mmap(void *address, size_t bytes, int access, int flags, int file, off_t offset) {
        Dl_info caller;
        if (dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "libperfcast_gemm"))
            return failures++, errno = ENOMEM, MAP_FAILED;
        return (void *)syscall(SYS_mmap, address, bytes, access, flags, file, offset);
    }""",
    "pthread_create": """int pthread_create(pthread_t *a, const pthread_attr_t *b, void *(*c)(void *), void *d) {
        return failures++, EAGAIN;
    }""",
}


@pytest.mark.usefixtures("two_cpus")
@pytest.mark.parametrize("failing", FAILURES)
def test_a_failed_request(preloaded, program, failing):
    source = """int main() {
        every_algorithm(), right(20, 9000, 30), right(90, 3000, 90), right(501, 700, 303);
        REQUIRE(failures > 0);
    }"""
    preloaded(program(f"static _Atomic int failures; {FAILURES[failing]} {source}", "-rdynamic"))
