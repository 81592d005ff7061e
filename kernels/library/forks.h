/* Code that holds a lock of another library's must not be cut short by a fork, or the child inherits the lock. */
#pragma once

/* A fork by another thread waits for what lies between these. That must load nothing and register no fork handler,
 * as glibc before 2.36 keeps the lock of its handlers while the fork waits. */
void forks_hold(void);
void forks_release(void);
/* Makes a fork wait before it runs any handler that is registered so far. */
void forks_wait_first(void);
