package main

// #include "exports.h"
import "C"

import (
	"fmt"
	"unsafe"

	"github.com/throng/throng/facade"
)

func peerOf(id *C.throng_peer_id) facade.PeerID {
	return *(*facade.PeerID)(unsafe.Pointer(need(id, "the peer's id")))
}

func peerToC(id facade.PeerID) C.throng_peer_id { return *(*C.throng_peer_id)(unsafe.Pointer(&id)) }

func entityBytes(id *C.throng_entity_id) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(id)), C.sizeof_throng_entity_id)
}

func entityIDOf(id *C.throng_entity_id) (read facade.EntityID) {
	_ = read.UnmarshalBinary(entityBytes(need(id, "the entity's id"))) // It fails only for another length.
	return read
}

func putEntityID(place *C.throng_entity_id, id facade.EntityID) {
	_, _ = id.AppendBinary(entityBytes(place)[:0])
}

func putIDText(place *C.throng_id_text, id fmt.Stringer) error {
	*need(place, "text") = C.throng_id_text{}
	putText(place.text[:], id.String())
	return nil
}

//export throng_format_peer
func throng_format_peer(id *C.const_peer_id, text *C.throng_id_text) C.throng_status {
	return call(func() error { return putIDText(text, peerOf(id)) })
}

//export throng_format_entity
func throng_format_entity(id *C.const_entity_id, text *C.throng_id_text) C.throng_status {
	return call(func() error { return putIDText(text, entityIDOf(id)) })
}

//export throng_parse_peer
func throng_parse_peer(text *C.const_char, id *C.throng_peer_id) C.throng_status {
	return call(func() error {
		parsed, err := facade.ParsePeerID(textOf(text, "text"))
		*need(id, "id") = peerToC(parsed)
		return err
	})
}

//export throng_parse_entity
func throng_parse_entity(text *C.const_char, id *C.throng_entity_id) C.throng_status {
	return call(func() error {
		parsed, err := facade.ParseEntityID(textOf(text, "text"))
		putEntityID(need(id, "id"), parsed)
		return err
	})
}
