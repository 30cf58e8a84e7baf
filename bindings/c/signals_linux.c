/* On Linux, a runtime such as Unity's or .NET stops its threads for its collector with a signal, whose handler must run
 * on the thread's own stack. Go runs on small stacks of its own, so it moves every handler to a spare stack, and that
 * crashes those runtimes. Here their handlers are put back, and the signals wait while a thread is in Go. */
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static sigset_t stopping;
static struct sigaction handlers[NSIG];
/* Holding signals off costs each call two system calls, so it is done only in a program that handles one of them. */
static atomic_bool handled;
static _Thread_local sigset_t hosts_mask;
static _Thread_local bool holding;

/* A runtime may start after the library has been loaded, so each join looks again. */
void look_for_handlers(void) {
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigismember(&stopping, number) && sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) {
            handled = true;
        }
    }
}

/* Go's own constructor runs between these two, and the threads that it starts take over the mask. */
__attribute__((constructor(101))) static void before_go(void) {
    static const int classic[] = {SIGUSR1, SIGUSR2, SIGXCPU, SIGPWR};
    sigemptyset(&stopping);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++) {
        sigaddset(&stopping, number);
    }
    for (unsigned i = 0; i < sizeof classic / sizeof *classic; i++) {
        sigaddset(&stopping, classic[i]);
    }
    pthread_sigmask(SIG_BLOCK, &stopping, &hosts_mask);
    for (int number = 1; number < NSIG; number++) {
        sigaction(number, NULL, &handlers[number]);
    }
    look_for_handlers();
}

__attribute__((constructor)) static void after_go(void) {
    for (int number = 1; number < NSIG; number++) {
        if (sigismember(&stopping, number)) {
            sigaction(number, &handlers[number], NULL);
        }
    }
    pthread_sigmask(SIG_SETMASK, &hosts_mask, NULL);
}

/* Every export enters Go through crosscall2, and the linker's --wrap puts this in front of that. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker sets these names. */
__attribute__((weak)) void __real_crosscall2(void (*export)(void *), void *arguments, int size, uintptr_t context);

void __wrap_crosscall2(void (*export)(void *), void *arguments, int size, uintptr_t context) {
    holding = handled && pthread_sigmask(SIG_BLOCK, &stopping, &hosts_mask) == 0;
    __real_crosscall2(export, arguments, size, context);
    if (holding) {
        pthread_sigmask(SIG_SETMASK, &hosts_mask, NULL);
    }
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* Called from Go, this is back on the thread's own stack. */
void wait_as_host(sem_t *done) {
    if (holding) {
        pthread_sigmask(SIG_SETMASK, &hosts_mask, NULL);
    }
    while (sem_wait(done) != 0) {
    }
    if (holding) {
        pthread_sigmask(SIG_BLOCK, &stopping, NULL);
    }
}
