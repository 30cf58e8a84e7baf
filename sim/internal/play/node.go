package play

import (
	"encoding/binary"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/sim/internal/course"
	"github.com/throng/throng/sim/internal/measure"
	"github.com/throng/throng/sim/internal/scenario"
)

// A Node is what a game needs of any method, for its one entity. Different nodes may be stepped, polled and read at once.
type Node interface {
	Spawn(facade.EntityConfig) error
	Despawn() error
	// Step takes the pose at a time on the stage's clock, or nil if there is no new one.
	Step(pose *facade.Pose, at time.Duration) error
	Set(name string, value []byte) error
	Emit(data []byte) error
	// Poll appends what the game has been told, without times and with no Peer.
	Poll([]measure.Note) []measure.Note
	Ready() bool
	// Look appends what the game would draw.
	Look([]measure.Replica) []measure.Replica
	// Read leaves out the time.
	Read() measure.Reading
}

// Appeared is the one kind of note that only passes from a Node to its run.
const Appeared = measure.NoteKinds

// AppendPayload leaves out one that is too short to be told from others.
func AppendPayload(notes []measure.Note, note measure.Note, payload []byte) []measure.Note {
	if len(payload) < scenario.TagBytes {
		return notes
	}
	note.Tag = binary.BigEndian.Uint64(payload)
	return append(notes, note)
}

// A ThrongNode is a Node of Throng's.
type ThrongNode struct {
	Node *facade.Node
	// TimeAt returns what the node's clock read when the stage's read t, a moment ago at most.
	TimeAt func(t time.Duration) time.Time

	// The run sets these.
	run    *run
	number int
	entity *facade.Entity
}

// NodesOf takes ThrongNodes.
func NodesOf(side []Node) (nodes []*facade.Node) {
	for _, node := range side {
		nodes = append(nodes, node.(*ThrongNode).Node)
	}
	return nodes
}

// Spawn implements Node.
func (n *ThrongNode) Spawn(config facade.EntityConfig) (err error) {
	if n.entity, err = n.Node.Spawn(config); err == nil {
		n.run.owners.add(n.entity.ID(), n.number)
	}
	return err
}

// Despawn implements Node.
func (n *ThrongNode) Despawn() error { return n.entity.Despawn() }

// Step implements Node.
func (n *ThrongNode) Step(pose *facade.Pose, at time.Duration) error {
	if pose == nil {
		return nil
	}
	return n.entity.MoveAt(*pose, n.TimeAt(at))
}

// Set implements Node.
func (n *ThrongNode) Set(name string, value []byte) error { return n.entity.Set(name, value) }

// Emit implements Node.
func (n *ThrongNode) Emit(data []byte) error { return n.entity.Emit(eventName, data, facade.Reliable) }

// Poll implements Node.
func (n *ThrongNode) Poll(notes []measure.Note) []measure.Note {
	for _, event := range n.Node.Poll() {
		switch event := event.(type) {
		case facade.Appeared:
			owner := n.run.ownerOf(&event.Replica)
			notes = append(notes, measure.Note{Kind: Appeared, Entity: owner})
			for name, value := range event.Replica.Properties() {
				notes = AppendPayload(notes, measure.Note{Kind: measure.ValueShown, Entity: owner, Name: name}, value)
			}
		case facade.Vanished:
			notes = append(notes, measure.Note{Kind: measure.ReplicaVanished, Entity: n.run.ownerOf(&event.Replica)})
		case facade.Changed:
			notes = AppendPayload(notes, measure.Note{Kind: measure.ValueShown, Entity: n.run.ownerOf(&event.Replica), Name: event.Name}, event.Value)
		case facade.Emitted:
			notes = AppendPayload(notes, measure.Note{Kind: measure.EventShown, Entity: n.run.ownerOf(&event.Replica)}, event.Data)
		}
	}
	return notes
}

// Ready implements Node.
func (n *ThrongNode) Ready() bool { return n.entity.Ready() }

// Look implements Node.
func (n *ThrongNode) Look(replicas []measure.Replica) []measure.Replica {
	for replica := range n.Node.Replicas() {
		replicas = append(replicas, measure.Replica{Entity: n.run.ownerOf(&replica), Position: course.Vec(replica.Pose.Position)})
	}
	return replicas
}

// Read implements Node.
func (n *ThrongNode) Read() measure.Reading { return ReadingOf(n.Node, 0) }

// ReadingOf reads a node's counts.
func ReadingOf(node *facade.Node, now time.Duration) measure.Reading {
	return measure.Reading{At: now, Traffic: harness.Of(node).Traffic(), Counters: harness.Of(node).Counters(), Links: harness.Of(node).OpenLinks()}
}
