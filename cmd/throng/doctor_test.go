package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/throng/throng/facade"
)

func TestDoctorFindsNothingInTheWayOnLoopback(t *testing.T) {
	t.Parallel()
	_, seed, _ := startSeed(t, t.TempDir(), testWorld, "127.0.0.1:0")
	_, other, _ := startSeed(t, t.TempDir(), "another world", "127.0.0.1:0")
	doctor := []string{"doctor", "--world", testWorld, "--listen", "127.0.0.1:0", "--join"}

	// Any seed answers STUN, whatever its world.
	status, stdout, stderr := call(t, append(doctor, seed, "--stun", other, "--json")...)
	var found findings
	if err := json.Unmarshal([]byte(stdout), &found); err != nil || status != exitOK {
		t.Fatalf("status %d, printed %q and %q", status, stdout, stderr)
	}
	if found.NAT != "public" || found.Outside != found.Local || found.answers() != 2 {
		t.Errorf("found %+v", found)
	}

	status, stdout, stderr = call(t, append(doctor, other)...)
	if status != exitFailure || stdout != "" || !strings.Contains(stderr, "Check --world") {
		t.Errorf("in the wrong world: status %d, printed %q and %q", status, stdout, stderr)
	}
}

func TestEveryKindOfNetworkHasADiagnosis(t *testing.T) {
	for kind := facade.NATUnknown; kind.String() != "invalid"; kind++ {
		f := findings{World: "w\x1b[2J", NAT: kind.String(), kind: kind}
		words := f.inWords()
		if d := diagnoses[kind]; d.network == "" || d.advice == "" || !strings.Contains(words, d.advice) || strings.Contains(words, "\x1b") {
			t.Errorf("%v is described as %q", kind, words)
		}
	}
}
