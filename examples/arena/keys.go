package main

import (
	"bufio"
	"io"

	"github.com/throng/throng/facade"
)

const help = "wasd run, x stop, space shoot at the nearest, k kick, e ride, q quit"

// A keypad turns keys into input. A terminal does not tell when a key is let go, so a player runs until it is stopped.
type keypad struct {
	next   input
	facing facade.Vec
}

func readKeys(from io.Reader) <-chan byte {
	keys := make(chan byte)
	go func() {
		defer close(keys)
		for reader := bufio.NewReader(from); ; {
			key, err := reader.ReadByte()
			if err != nil {
				return
			}
			keys <- key
		}
	}()
	return keys
}

// press reports false for a key that ends the game.
func (k *keypad) press(key byte) bool {
	const interrupt = 3
	if way, ok := map[byte]facade.Vec{'w': {Y: -1}, 'a': {X: -1}, 's': {Y: 1}, 'd': {X: 1}}[key]; ok {
		k.next.run, k.facing = way, way
	}
	switch key {
	case 'x':
		k.next.run = facade.Vec{}
	case ' ':
		k.next.shoot = true
	case 'k':
		k.next.kick = true
	case 'e':
		k.next.ride = true
	}
	return key != 'q' && key != interrupt
}

func (k *keypad) take(g *game) input {
	in := k.next
	k.next, in.aim = input{run: in.run}, k.facing
	if aim, ok := g.aimAt(monster, player); ok && in.shoot {
		in.aim = aim
	}
	return in
}
