package main

// #include "exports.h"
import "C"

import (
	"errors"
	"fmt"

	"github.com/throng/throng/facade"
)

// An entity has one handle for as long as it is its node's.
type entity struct {
	*facade.Entity
	node   *node
	handle C.throng_entity
}

func entityOf(handle C.throng_entity) *entity {
	return lookUp[*entity](handle.handle, "entity", "has been despawned or released, or its node closed")
}

// handleOf needs the lock. An entity that has left and come back is another facade.Entity, and gets another handle.
func (n *node) handleOf(own *facade.Entity) C.throng_entity {
	e := n.entities[own.ID()]
	if e == nil || e.Entity != own {
		n.forget(own.ID())
		e = &entity{Entity: own, node: n}
		e.handle.handle = n.adopt(e)
		n.entities[own.ID()] = e
	}
	return e.handle
}

// forget needs the lock. It returns the handle that it has ended.
func (n *node) forget(id facade.EntityID) (ended C.throng_entity) {
	if e := n.entities[id]; e != nil {
		ended = e.handle
		n.drop(e.handle.handle)
		delete(n.entities, id)
	}
	return ended
}

func entityConfigOf(c *C.throng_entity_config) facade.EntityConfig {
	need(c, "config")
	config := facade.EntityConfig{
		Scene: optionalText(c.scene, "config.scene"), Kind: optionalText(c.kind, "config.kind"), Pose: poseOf(&c.pose),
		Radius: float64(c.radius), Interest: float64(c.interest), Tolerance: float64(c.tolerance), AngleTolerance: float64(c.angle_tolerance),
		MaxRate: float64(c.max_rate), Weight: float64(c.weight), Properties: map[string][]byte{},
		Hidden: bool(c.hidden), Claimable: bool(c.claimable), StaysClaimable: bool(c.stays_claimable), Lasting: bool(c.lasting),
	}
	properties := span(c.properties, c.property_count, facade.MaxProperties, "config.properties")
	for i := range properties {
		name := textOf(properties[i].name, "a property's name")
		if _, twice := config.Properties[name]; twice {
			refuse(facade.ErrInvalid, "config.properties has %.40q twice", name)
		}
		config.Properties[name] = dataOf(name, &properties[i].value)
	}
	return config
}

//export throng_spawn
func throng_spawn(handle C.throng_node, c *C.const_entity_config, place *C.throng_entity) C.throng_status {
	return call(func() error {
		*need(place, "entity") = C.throng_entity{}
		n, config := nodeOf(handle), entityConfigOf(c)
		return n.locked(func() error {
			spawned, err := n.Spawn(config)
			if err == nil {
				*place = n.handleOf(spawned)
			}
			return err
		})
	})
}

//export throng_despawn
func throng_despawn(handle C.throng_entity) C.throng_status {
	return call(func() error {
		e := entityOf(handle)
		return e.node.locked(func() error {
			err := e.Despawn()
			// A game can find and despawn an entity before it polls Acquired, which then makes another handle.
			if err == nil || errors.Is(err, facade.ErrClosed) {
				e.node.forget(e.ID())
			}
			return err
		})
	})
}

//export throng_entities
func throng_entities(handle C.throng_node, first *C.throng_entity, capacity C.size_t, count *C.size_t) C.throng_status {
	return call(func() error {
		into, n := arrayOf(first, capacity, count), nodeOf(handle)
		return n.locked(func() error {
			for own := range n.Entities() {
				into.add(n.handleOf(own))
			}
			return into.finish()
		})
	})
}

//export throng_find_entity
func throng_find_entity(handle C.throng_node, id *C.const_entity_id, place *C.throng_entity) C.throng_status {
	return call(func() error {
		*need(place, "entity") = C.throng_entity{}
		n := nodeOf(handle)
		return n.locked(func() error {
			own, ok := n.Entity(entityIDOf(id))
			if !ok {
				return fmt.Errorf("%w: the node does not own that entity", facade.ErrNotFound)
			}
			*place = n.handleOf(own)
			return nil
		})
	})
}
