package facade_test

import (
	"encoding/hex"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/motion"
)

func TestTypedPropertiesArrive(t *testing.T) {
	type gear struct {
		Slots map[string]int
		Home  facade.Vec
		Owner facade.PeerID
		Pet   facade.EntityID
	}
	const kit facade.Property[gear] = "kit"
	s := newStage(t)
	a, alice, b, bob := s.pair()
	want := gear{map[string]int{"sword": 1, "arrow": 40, "rope": 2}, facade.Vec{X: 0.1}, b.ID(), alice.ID()}
	for range 10 {
		s.must(kit.Set(bob, want))
		s.run(200 * time.Millisecond)
	}
	replica, _ := a.Replica(bob.ID())
	if got, ok := kit.Get(replica); !ok || !reflect.DeepEqual(got, want) || len(eventsOf[facade.Changed](a)) != 1 {
		t.Errorf("it has %+v, after %d changes", got, len(eventsOf[facade.Changed](a)))
	}
	if _, ok := facade.Property[int]("kit").Get(replica); ok {
		t.Error("it reads as a number")
	}
	s.refused(facade.Property[func()]("f").Set(bob, func() {}), facade.ErrInvalid)
	s.refused(facade.Property[string]("s").Set(bob, "\xff"), facade.ErrInvalid)
}

func TestTypedPropertiesAreCBOR(t *testing.T) {
	// These are among the examples of RFC 8949.
	number, _ := facade.Property[int]("").Encode(1000)
	fraction, _ := facade.Property[float64]("").Encode(1.5)
	list, _ := facade.Property[[]string]("").Encode([]string{"a"})
	if got := hex.EncodeToString(slices.Concat(number, fraction, list)); got != "1903e8"+"f93e00"+"816161" {
		t.Errorf("they are %s", got)
	}
	for _, malformed := range []string{"", "\xf6", "\xf7", "\x19\x03", "\x01\x01", "\x61a", "\x19\x03\xe8"} {
		if value, ok := facade.Property[int8]("").Decode([]byte(malformed)); ok || value != 0 {
			t.Errorf("%q reads as %d", malformed, value)
		}
	}
	if _, ok := facade.Property[[]int]("").Decode([]byte("\xf6")); !ok {
		t.Error("a nil slice does not read back")
	}
}

func TestVectorsAndRotations(t *testing.T) {
	x, y, z := facade.Vec{X: 1}, facade.Vec{Y: 1}, facade.Vec{Z: 1}
	quarter := facade.AxisAngle(z.Scale(3), math.Pi/2)
	for name, pair := range map[string][2]facade.Vec{
		"rotate":   {quarter.Rotate(x), y},
		"zero":     {facade.Quat{}.Rotate(x), x},
		"then":     {quarter.Then(facade.AxisAngle(x, math.Pi/2)).Rotate(x), z},
		"inverse":  {quarter.Inverse().Rotate(y), x},
		"slerp":    {facade.Quat{}.Slerp(quarter, 0.5).Rotate(x), x.Add(y).Unit()},
		"lerp":     {x.Lerp(y, 0.25), {X: 0.75, Y: 0.25}},
		"no way":   {facade.Vec{}.Unit(), {}},
		"measures": {{X: x.Scale(3).Sub(y.Scale(4)).Length(), Y: x.Dot(x.Add(y))}, {X: 5, Y: 1}},
	} {
		if !(distance(pair[0], pair[1]) < 1e-12) {
			t.Errorf("%s: %v is not %v", name, pair[0], pair[1])
		}
	}
}

func TestTheLimitsAreTheEngines(t *testing.T) {
	for i, pair := range [][2]float64{
		{facade.MaxNameSize, limits.Name}, {facade.MaxPropertySize, limits.Value}, {facade.MaxProperties, limits.Properties},
		{facade.MaxPropertiesSize, limits.PropertyBytes}, {facade.MaxReliableSize, limits.Reliable}, {facade.MaxUnreliableSize, limits.Unreliable},
		{facade.MaxEntities, limits.Entities}, {facade.MaxAudience, limits.Audience}, {facade.MaxAudiences, limits.Audiences},
		{facade.MaxListeners, limits.Listeners}, {facade.MaxBlobSize, limits.Blob}, {facade.MaxBlobsSize, limits.OwnBlobBytes},
		{facade.MaxFetches, limits.Fetches}, {facade.MaxFetchesSize, limits.FetchedBytes}, {facade.MaxSeats, limits.Seats},
		{facade.MaxTextSize, limits.Text}, {facade.MaxSharedSize, limits.Shared}, {facade.MaxWatched, limits.Watched}, {facade.MaxGroups, limits.Groups},
		{facade.MaxRooms, limits.Rooms}, {facade.MaxRoomMembers, limits.RoomMembers}, {facade.MaxGifts, limits.Gifts}, {facade.MaxLoans, limits.Loans},
		{facade.MaxRequests, limits.Requests}, {facade.MaxCoordinate, limits.Coordinate}, {facade.MaxSpeed, limits.Rate},
		{facade.MaxInherited, limits.Inherited}, {facade.MaxLookBack.Seconds(), motion.Memory.Seconds()},
	} {
		if pair[0] != pair[1] {
			t.Errorf("limit %d is shown as %v, and is %v", i, pair[0], pair[1])
		}
	}
}
