package main

// #cgo LDFLAGS: -Wl,--wrap=crosscall2
// #include <semaphore.h>
// void look_for_handlers(void);
// void wait_as_host(sem_t *done);
import "C"

func lookForHandlers() { C.look_for_handlers() }

// aside runs what may take long on a thread of Go's. The caller's can be stopped meanwhile; see signals_linux.c.
func aside(run func() error) error {
	done, result := new(C.sem_t), make(chan error, 1)
	C.sem_init(done, 0, 0)
	defer C.sem_destroy(done)
	go func() {
		err := recovered(run)
		C.sem_post(done)
		result <- err
	}()
	C.wait_as_host(done)
	return <-result
}
