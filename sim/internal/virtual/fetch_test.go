package virtual

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/seam"
)

func TestFetchTakesTwoRoundTrips(t *testing.T) {
	n, a, b := twoHosts(t)
	b.do(seam.Publish{Body: []byte("peers")})
	a.do(seam.Fetch{Seed: b.Addr().String()})
	n.Advance(time.Minute)
	fetched := only[seam.Fetched](t, a)
	about(t, "fetching", fetched.at, 4*oneWay)
	if got := fetched.input; got.Err != nil || string(got.Body) != "peers" || got.Addrs[0] != b.Addr() {
		t.Errorf("fetched %+v", got)
	}
}

func TestFetchRetriesItsLosses(t *testing.T) {
	body := bytes.Repeat([]byte{7}, 20_000)
	for step := range 6 {
		n, a, b := twoHosts(t)
		b.do(seam.Publish{Body: body})
		a.do(seam.Fetch{Seed: b.Addr().String()})
		if step > 0 {
			n.Advance(time.Duration(step)*oneWay - oneWay/2)
		}
		must(t, n.SetLoss(1))
		n.Advance(oneWay)
		must(t, n.SetLoss(0))
		n.Advance(time.Minute)
		if got := only[seam.Fetched](t, a); !bytes.Equal(got.input.Body, body) || got.at < 7*oneWay {
			t.Errorf("with step %d lost, fetched %d bytes at %v: %v", step, len(got.input.Body), got.at, got.input.Err)
		}
	}
}

func TestFetchSaysWhyItFailed(t *testing.T) {
	n, a, dead := twoHosts(t)
	empty, wordy := start(t, n, fastLink), start(t, n, fastLink)
	n.Crash(dead.Host)
	wordy.do(seam.Publish{Body: make([]byte, seam.MaxPeerList+1)})
	for seed, want := range map[string]error{
		dead.Addr().String():  failure.ErrUnreachable,
		empty.Addr().String(): failure.ErrUnreachable,
		wordy.Addr().String(): failure.ErrTooLarge,
		"seed.invalid:4700":   failure.ErrInvalid,
	} {
		a.heard = nil
		a.do(seam.Fetch{Seed: seed})
		n.Advance(seam.FetchTimeout + time.Millisecond)
		if err := only[seam.Fetched](t, a).input.Err; !errors.Is(err, want) {
			t.Errorf("fetching %s gave %v, want %v", seed, err, want)
		}
	}
}
