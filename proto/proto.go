// Package proto holds the messages that peers exchange. It is an engine part, not public API. It imports only from internal.
//
// The messages are generated from the .proto files beside them by `go generate ./proto`.
package proto

//go:generate go run ../internal/protogen

import (
	protobuf "google.golang.org/protobuf/proto"

	"github.com/throng/throng/internal/geom"
)

// Version changes when peers of the old and the new can no longer play together.
const Version = 4

// Encode marshals a message that this node made.
func Encode(m protobuf.Message) []byte {
	b, err := protobuf.Marshal(m)
	if err != nil {
		// Only a string that is not UTF-8 fails, and each is checked where it enters.
		panic(err)
	}
	return b
}

// Size is that of a message once it is encoded.
func Size(m protobuf.Message) int { return protobuf.Size(m) }

// Decode unmarshals what a peer sent, and reports whether it was well formed.
func Decode(b []byte, m protobuf.Message) bool {
	return protobuf.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(b, m) == nil
}

// VecOf converts a vector for the wire.
func VecOf(v geom.Vec) *Vec { return &Vec{X: v.X, Y: v.Y, Z: v.Z} }

// Geom converts a vector from the wire. An absent one is zero.
func (x *Vec) Geom() geom.Vec { return geom.Vec{X: x.GetX(), Y: x.GetY(), Z: x.GetZ()} }

// QuatOf converts a rotation for the wire.
func QuatOf(q geom.Quat) *Quat { return &Quat{X: q.X, Y: q.Y, Z: q.Z, W: q.W} }

// Geom converts a rotation from the wire.
func (x *Quat) Geom() geom.Quat {
	return geom.Quat{X: x.GetX(), Y: x.GetY(), Z: x.GetZ(), W: x.GetW()}
}
