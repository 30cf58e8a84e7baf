package main

// #include "exports.h"
import "C"

import "github.com/throng/throng/facade"

func named(name *C.char, value *C.throng_value) (string, []byte) {
	text := textOf(name, "name")
	return text, dataOf(text, value)
}

//export throng_emit
func throng_emit(handle C.throng_entity, event *C.const_char, value C.throng_value, delivery C.throng_delivery) C.throng_status {
	return call(func() error {
		name, data := named(event, &value)
		return entityOf(handle).Emit(name, data, deliveryOf(delivery))
	})
}

//export throng_emit_within
func throng_emit_within(handle C.throng_entity, radius C.double, event *C.const_char, value C.throng_value, delivery C.throng_delivery) C.throng_status {
	return call(func() error {
		name, data := named(event, &value)
		return entityOf(handle).EmitWithin(float64(radius), name, data, deliveryOf(delivery))
	})
}

//export throng_send
func throng_send(handle C.throng_node, to *C.const_peer_id, message *C.const_char, value C.throng_value, delivery C.throng_delivery) C.throng_status {
	return call(func() error {
		name, data := named(message, &value)
		return nodeOf(handle).Send(peerOf(to), name, data, deliveryOf(delivery))
	})
}

//export throng_send_entity
func throng_send_entity(handle C.throng_node, to *C.const_entity_id, message *C.const_char, value C.throng_value, delivery C.throng_delivery) C.throng_status {
	return call(func() error {
		name, data := named(message, &value)
		return nodeOf(handle).SendEntity(entityIDOf(to), name, data, deliveryOf(delivery))
	})
}

//export throng_request
func throng_request(handle C.throng_node, service *C.const_char, value C.throng_value, key *C.const_char, operator *C.const_peer_id, number *C.uint64_t) C.throng_status {
	return call(func() error {
		*need(number, "number") = 0
		request := facade.Request{Key: optionalText(key, "key")}
		request.Service, request.Data = named(service, &value)
		if operator != nil {
			request.Operator = peerOf(operator)
		}
		id, err := nodeOf(handle).Request(request)
		*number = C.uint64_t(id)
		return err
	})
}
