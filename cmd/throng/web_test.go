package main

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAWebPortInUseIsAClearError(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = taken.Close() }()
	for _, line := range []string{"demo --listen", "gateway web --world w --listen 127.0.0.1:0 --web-listen"} {
		args := strings.Fields(line)
		status, _, stderr := call(t, append(args, taken.Addr().String())...)
		if status != exitFailure || !strings.Contains(stderr, "another address with "+args[len(args)-1]) {
			t.Errorf("%s: status %d, %s", line, status, stderr)
		}
	}
}

func TestAGamesFolderKeepsItsSecrets(t *testing.T) {
	folder := t.TempDir()
	files := map[string]int{"game.js": http.StatusOK, ".env": http.StatusNotFound, "seed.KEY": http.StatusNotFound}
	for name := range files {
		if err := os.WriteFile(filepath.Join(folder, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	pages, err := withPages(http.NotFoundHandler(), folder)
	if err != nil {
		t.Fatal(err)
	}
	files[""] = http.StatusNotFound
	for name, want := range files {
		answer := httptest.NewRecorder()
		if pages.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/"+name, nil)); answer.Code != want {
			t.Errorf("%s: status %d", name, answer.Code)
		}
	}
}
