package main

import (
	"errors"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/operator"
)

// rules are the studio's side of the game: what lies about at first, and who may have it.
func rules(store string) operator.Config {
	return operator.Config{Store: store, Setup: dropSword, Services: map[string]operator.Service{"grab": grab}}
}

// dropSword runs once in a store's life, so a sword that has been taken stays taken.
func dropSword(tx *operator.Tx) error {
	_, err := tx.Spawn(facade.EntityConfig{Kind: "sword"})
	return err
}

// grab needs no lock, since transactions run one at a time. The item leaves the world and enters the bag together, or not
// at all.
func grab(tx *operator.Tx, request operator.Request) ([]byte, error) {
	var id facade.EntityID
	if err := id.UnmarshalText(request.Data); err != nil {
		return nil, operator.Refuse("that is no item")
	}
	item, ok := tx.Entity(id)
	if !ok {
		return nil, operator.Refuse("someone else was quicker")
	}
	kind := []byte(item.Replica().Kind)
	return kind, errors.Join(tx.Put("bag/"+request.From.Peer.String()+"/"+id.String(), kind), item.Despawn())
}
