package daemon

import (
	"net/http"
	"time"
)

// A SteadyWriter lets a long answer take its time, for as long as the client keeps reading. A server's WriteTimeout alone is for
// the whole answer.
type SteadyWriter struct {
	http.ResponseWriter
	// Timeout is for each write.
	Timeout time.Duration
	Written int
}

func (w *SteadyWriter) Write(b []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(w.Timeout)) // Write says the same.
	n, err := w.ResponseWriter.Write(b)
	w.Written += n
	return n, err
}

// Unwrap is for http.ResponseController.
func (w *SteadyWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
