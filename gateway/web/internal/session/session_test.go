package session

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/throng/throng/facade"
)

func FuzzCalls(f *testing.F) {
	for _, seed := range []string{
		`{"op":"spawn","entity":1,"values":{"a":[1,{"x":1,"y":2}]}}`, `{"op":"move","poses":[[1,0,0,0,1,1,1,0,0,0,1]]}`, `{"call":1,"op":"join","group":"g"}`,
		`{"call":1,"op":"create-room"}`, `{"call":1,"op":"past","time":1e300}`, `{"op":"set","entity":1,"name":"a","peers":[],"value":{"$bytes":"!"}}`,
	} {
		f.Add(seed)
	}
	node, err := facade.Join(f.Context(), facade.Config{World: "meadow", Listen: "127.0.0.1:0"})
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = node.Close() })
	s := New(node, Config{MaxEntities: 2})
	f.Fuzz(func(t *testing.T, message string) {
		if answer, due := s.Handle([]byte(message)); due && answer.Type != "done" && answer.Code == "" || len(s.entities) > 2 {
			t.Errorf("%+v, with %d entities", answer, len(s.entities))
		}
	})
}

func encoded[T any](t *testing.T, value T) []byte {
	data, err := facade.Property[T]("sample").Encode(value)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestValuesAreGos(t *testing.T) {
	type bag struct {
		Gold int
		At   facade.Vec
	}
	for text, data := range map[string][]byte{
		`true`: encoded(t, true), `-7`: encoded(t, -7), `0.1`: encoded(t, 0.1), `"Zoë"`: encoded(t, "Zoë"), `{"$bytes":"AP8="}`: encoded(t, []byte{0, 255}),
		`[1,1099511627776]`: encoded(t, []int64{1, 1 << 40}), `{"w":1,"x":0,"y":0,"z":0}`: encoded(t, facade.Quat{W: 1}),
		`{"At":{"x":1,"y":0.5,"z":0},"Gold":12}`: encoded(t, bag{12, facade.Vec{X: 1, Y: 0.5}}),
	} {
		if got, err := encodeValue(json.RawMessage(text)); err != nil || !bytes.Equal(got, data) {
			t.Errorf("%s travels as %x, and from Go as %x: %v", text, got, data, err)
		}
		if got := decodeValue(data); string(got) != text {
			t.Errorf("%s arrives as %s", text, got)
		}
	}
	for _, data := range []string{"", "plain text", "\xf9\x7e\x00"} {
		if got := decodeValue([]byte(data)); got != nil {
			t.Errorf("%q arrives as %s", data, got)
		}
	}
}

func TestOnlyAVelocityThatIsLeftOutIsEstimated(t *testing.T) {
	for text, estimated := range map[string]bool{"[1,2,3]": true, "[1,2,3,0,0,1,0]": true, "[1,2,3,0,0,0]": false, "[1,2,3,0,0,0,0,0,1,0]": false} {
		var p pose
		if err := p.UnmarshalJSON([]byte(text)); err != nil || (p.Velocity == facade.Vec{}) != estimated || (p.Rotation.Z == 1) != strings.HasSuffix(text, "1,0]") {
			t.Errorf("%s: %+v, %v", text, p, err)
		}
	}
}
