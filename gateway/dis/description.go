package dis

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"strconv"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/gateway/dis/pdu"
	"github.com/throng/throng/gateway/globe"
)

// What gateways and games agree on. The package's documentation describes it.
const (
	// Kind is that of a DIS entity in the world. Its stateProperty is its Entity State PDU, less all that moves.
	Kind          = "dis"
	stateProperty = "dis"
	// A markerKind stands for a Fire or a Detonation, which is its eventProperty. A carrier has the kind, and no property.
	markerKind    = "dis.event"
	eventProperty = "dis.pdu"
	// EventName is that of an event or a message whose data is a serial number of 8 bytes and then a PDU.
	EventName = "dis.pdu"

	// A native entity may have these, as text. A DIS entity has the first.
	NameProperty  = "name"
	TypeProperty  = "dis.type"
	ForceProperty = "dis.force"

	// A gateway's entity has its globe.Frame as text, unless that is the earth's own.
	frameProperty = "dis.frame"
)

// NativeSite is the site of all native entities, at every gateway alike.
const NativeSite = 32_000

// A key names an entity across exercises.
type key struct {
	exercise uint8
	id       pdu.EntityID
	nobody   bool
}

func keyOf(s *pdu.EntityState) key { return key{exercise: s.Exercise, id: s.ID} }

// propertiesOf leaves out what changes with every PDU, so that they seldom do.
func propertiesOf(s *pdu.EntityState) map[string][]byte {
	still := *s
	still.Timestamp, still.Location, still.OtherParameters = 0, [3]float64{}, [15]byte{}
	still.Velocity, still.Orientation, still.Acceleration, still.AngularVelocity = [3]float32{}, [3]float32{}, [3]float32{}, [3]float32{}
	return map[string][]byte{stateProperty: still.Encode(), NameProperty: []byte(nameOf(s))}
}

// NoteFrame adds to the properties of a gateway's entity which frame its pose is in.
func NoteFrame(properties map[string][]byte, frame globe.Frame) {
	if name := frame.String(); name != "" {
		properties[frameProperty] = []byte(name)
	}
}

// InFrame is false for a replica whose gateway lays the world on the globe in another way, so that it would show in the wrong place.
func InFrame(r facade.Replica, frame globe.Frame) bool {
	name := r.Property(frameProperty)
	return len(name) == 0 || string(name) == frame.String()
}

func nameOf(s *pdu.EntityState) string { return cmp.Or(s.Marking.String(), s.ID.String()) }

// Describe returns a replica as DIS has it, without its pose. It reports false for a marker, and for a state that is no PDU.
// A native entity gets the exercise 1, and no type unless it has the property.
func Describe(r facade.Replica) (*pdu.EntityState, bool) {
	switch r.Kind {
	case markerKind:
		return nil, false
	case Kind:
		s, err := pdu.ReadEntityState(r.Property(stateProperty))
		return s, err == nil
	}
	const entityInformation = 1
	s := &pdu.EntityState{Fixed: pdu.Fixed{
		Version: pdu.NewestVersion, Exercise: 1, Family: entityInformation, ID: nativeID(r.ID), Algorithm: pdu.RPW,
		Marking: pdu.MarkingOf(cmp.Or(string(r.Property(NameProperty)), r.Kind)),
	}}
	force, _ := strconv.ParseUint(string(r.Property(ForceProperty)), 10, 8)
	s.Type, _ = pdu.ParseEntityType(string(r.Property(TypeProperty)))
	s.Force = uint8(force)
	return s, true
}

// nativeID is the same at every site, so that a Fire names its target alike for all.
func nativeID(id facade.EntityID) pdu.EntityID {
	// DIS keeps 0 and the three highest numbers for "none" and "all".
	const numbers = 1<<16 - 4
	hash := sha256.Sum256([]byte(id.String()))
	return pdu.EntityID{Site: NativeSite, Application: 1 + binary.BigEndian.Uint16(hash[:])%numbers, Entity: 1 + binary.BigEndian.Uint16(hash[2:])%numbers}
}
