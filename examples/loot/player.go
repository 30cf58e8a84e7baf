package main

import (
	"fmt"
	"io"

	"github.com/throng/throng/facade"
)

// A player only asks. It needs nothing of package operator.
type player struct {
	name string
	node *facade.Node
	out  io.Writer
}

func (p *player) grabSwords() error {
	for item := range p.node.Replicas() {
		if item.Kind != "sword" {
			continue
		}
		p.say("grabs at the sword")
		if _, err := p.node.Request(facade.Request{Service: "grab", Data: []byte(item.ID.String()), Operator: item.Owner}); err != nil {
			return err
		}
	}
	return nil
}

func (p *player) poll() {
	for _, event := range p.node.Poll() {
		switch event := event.(type) {
		case facade.Answered:
			if event.Err == nil {
				p.say("gets the " + string(event.Data))
			} else {
				p.say("gets nothing: " + event.Err.Error())
			}
		case facade.Vanished:
			p.say("sees the " + event.Replica.Kind + " go")
		}
	}
}

func (p *player) say(what string) { _, _ = fmt.Fprintln(p.out, p.name, what) }
