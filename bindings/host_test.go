package bindings

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/throng/throng/facade"
)

const wave facade.Property[int] = "wave"

func sample[T any](t testing.TB, value T) []byte {
	encoded, err := facade.Property[T]("sample").Encode(value)
	must(t, err)
	return encoded
}

// samples has a value of each type. A guest reads them from the host, and sets its own language's on its own entity.
func samples(t testing.TB) map[string][]byte {
	type bag struct {
		Gold  int
		Items []string
		At    facade.Vec
	}
	spot := facade.Vec{X: 1, Y: 0.5, Z: -3.5}
	return map[string][]byte{
		"flag": sample(t, true), "count": sample(t, -7), "share": sample(t, 0.1), "title": sample(t, "Zoë ✓"), "key": sample(t, []byte{0, 1, 255}),
		"spot": sample(t, spot), "turn": sample(t, facade.Quat{W: 1}), "list": sample(t, []int64{1, 1 << 40}), "bag": sample(t, bag{12, []string{"rope"}, spot}),
	}
}

func newHost(t testing.TB) (*facade.Node, *facade.Entity) {
	node, err := facade.Join(t.Context(), facade.Config{World: "bindings", Listen: "127.0.0.1:0", Upstream: facade.Unlimited})
	must(t, err)
	t.Cleanup(func() { must(t, node.Close()) })
	self, err := node.Spawn(facade.EntityConfig{Kind: "host", Interest: 100, Pose: facade.Pose{Position: facade.Vec{X: 1, Y: 2, Z: 3}}, Properties: samples(t)})
	must(t, err)
	return node, self
}

// hostGuest runs a program with the address of a Go peer, on real sockets. Once the guest has set all the samples, the host
// emits "wave" and says a line. The guest emits that with the next number and answers, and the host then sends "done".
func hostGuest(t *testing.T, folder string, args ...string) string {
	node, self := newHost(t)
	var printed bytes.Buffer
	guest := command(t, folder, append(args, node.Addr())...)
	guest.Stdout, guest.Stderr = &printed, &printed
	must(t, guest.Start())
	ended := make(chan error, 1)
	go func() { ended <- guest.Wait() }()

	wanted, missing := samples(t), map[string]bool{"pose": true, "wave": true, "chat": true}
	got := func(name string, value []byte) {
		if !bytes.Equal(value, wanted[name]) {
			t.Errorf("%s travels as %x, and from Go as %x", name, value, wanted[name])
		}
		if delete(wanted, name); len(wanted) == 0 {
			must(t, self.Emit(string(wave), sample(t, 41), facade.Reliable))
			must(t, self.Say("¿Qué tal?"))
		}
	}
	for {
		select {
		case err := <-ended:
			if err != nil || len(wanted)+len(missing) > 0 {
				t.Fatalf("the guest has ended with %v, and without %v %v:\n%s", err, wanted, missing, &printed)
			}
			return printed.String()
		case <-time.After(time.Minute):
			t.Fatalf("the guest has not sent %v %v", wanted, missing)
		case <-node.Pending():
		}
		for _, event := range node.Poll() {
			switch e := event.(type) {
			case facade.Appeared:
				if e.Replica.Kind == "guest" && e.Replica.Pose.Position.Distance(facade.Vec{X: 4, Y: 5, Z: 6}) < 0.01 {
					delete(missing, "pose")
				}
				for name, value := range e.Replica.Properties() {
					got(name, value)
				}
			case facade.Changed:
				got(e.Name, e.Value)
			case facade.Emitted:
				if fmt.Sprint(wave.Decode(e.Data)) == "42 true" {
					delete(missing, e.Name)
				}
			case facade.Chat:
				if e.Text == "Très bien" {
					delete(missing, "chat")
				}
				must(t, node.Send(e.From, "done", nil, facade.Reliable))
			}
		}
	}
}
