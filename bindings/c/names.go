package main

// #include "exports.h"
import "C"

// Peers choose kinds and scenes, so a poll forgets them all once there are more than this.
const mostNames = 1024

// names holds one C copy of each kind and scene, so that a frame's replicas cost no allocation.
type names struct {
	memory arena
	known  map[string]*C.char
	// A frame has few names, and a cheap guess at a name's place is quicker than the map.
	recent [64]recentName
}

type recentName struct {
	text string
	copy *C.char
}

func (n *names) of(text string) *C.char {
	guess := len(text)
	if text != "" {
		guess += 3*int(text[0]) + 7*int(text[len(text)-1])
	}
	recent := &n.recent[guess%len(n.recent)]
	if recent.copy == nil || recent.text != text {
		*recent = recentName{text, n.find(text)}
	}
	return recent.copy
}

func (n *names) find(text string) *C.char {
	if n.known == nil {
		n.known = map[string]*C.char{}
	}
	if n.known[text] == nil {
		n.known[text] = n.memory.text(text)
	}
	return n.known[text]
}

func (n *names) trim() {
	if len(n.known) > mostNames {
		n.free()
	}
}

func (n *names) free() {
	n.memory.free()
	*n = names{}
}
