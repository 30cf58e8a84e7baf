package realstage

import (
	"context"
	"testing"
	"time"

	"github.com/throng/throng/facade"
)

func TestNodesJoinThroughTheFounderOnSocketsThatCanBeCut(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	stage := New(Config{Faults: true, Cuts: true})
	defer stage.Close()
	var nodes []*facade.Node
	for range 2 {
		node, err := stage.join(ctx, facade.Config{World: "test"})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := node.Spawn(facade.EntityConfig{Interest: 10}); err != nil {
			t.Fatal(err)
		}
		nodes = append(nodes, node)
	}
	for seen := false; !seen; {
		select {
		case <-ctx.Done():
			t.Fatal("the founder never saw the other node's entity")
		case <-nodes[0].Pending():
			nodes[0].Poll()
			for range nodes[0].Replicas() {
				seen = true
			}
		}
	}

	before := nodes[1].Now()
	at := stage.member(nodes[1]).epoch.Add(stage.Now())
	if after := nodes[1].Now(); at.After(after) || at.Before(before.Add(-time.Millisecond)) {
		t.Errorf("the stage puts the node's clock at %v, between readings of %v and %v", at, before, after)
	}
}
