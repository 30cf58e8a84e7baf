package facade_test

import (
	"encoding"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/throng/throng/facade"
)

func roundTrip[ID interface {
	comparable
	fmt.Stringer
	encoding.BinaryMarshaler
}, Pointer interface {
	*ID
	encoding.BinaryUnmarshaler
	encoding.TextUnmarshaler
}](s *stage, id ID, parse func(string) (ID, error)) {
	parsed, err := parse(id.String())
	s.must(err)
	text, err := json.Marshal(map[ID]ID{id: id})
	s.must(err)
	var decoded map[ID]ID
	s.must(json.Unmarshal(text, &decoded))
	data, err := id.MarshalBinary()
	s.must(err)
	var read ID
	s.must(Pointer(&read).UnmarshalBinary(data))
	for _, bad := range []string{"", "?", id.String()[1:], id.String() + "z", id.String() + "-1"} {
		s.refused(Pointer(&read).UnmarshalText([]byte(bad)), facade.ErrInvalid)
	}
	for _, bad := range [][]byte{nil, data[1:], append(data, 0)} {
		s.refused(Pointer(&read).UnmarshalBinary(bad), facade.ErrInvalid)
	}
	if got, ok := decoded[id]; parsed != id || read != id || !ok || got != id {
		s.Fatalf("%v came back as %v from text, %v from bytes and %v from JSON", id, parsed, read, decoded)
	}
}

func TestIdsGoToAndFromTextJSONAndBytes(t *testing.T) {
	s := newStage(t)
	roundTrip(s, s.seed.ID(), facade.ParsePeerID)
	roundTrip(s, facade.PeerID{}, facade.ParsePeerID)
	roundTrip(s, s.seed.spawn(facade.EntityConfig{}).ID(), facade.ParseEntityID)
	roundTrip(s, facade.EntityID{}, facade.ParseEntityID)
}
