// Player is the game that the NAT lab's tests steer, one process for each peer.
package main

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"time"

	"go.uber.org/goleak"

	"github.com/throng/throng/e2e/natlab"
	"github.com/throng/throng/facade"
)

// The names of what players send.
const (
	noteName = "note"
	beatName = "beat"
)

// circleRadius is in metres, and so also the speed in metres a second.
const circleRadius = 4

func main() {
	var setup natlab.Setup
	if len(os.Args) != 2 || json.Unmarshal([]byte(os.Args[1]), &setup) != nil {
		fmt.Fprintln(os.Stderr, `usage: player '{"Name": "ann", "Seeds": ["198.18.1.1:4700"]}'`)
		os.Exit(2)
	}
	// Only here do mDNS, port mapping and proxies run for real, so only here can they be caught outliving Close.
	if err := errors.Join(run(setup), goleak.Find(goleak.IgnoreAnyFunction("main.readOrders.func1"))); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type player struct {
	// One that it has been told to emit, and has yet to.
	event string
	node  *facade.Node
	me    *facade.Entity
	pose  facade.Pose
	view  *view

	beat      []byte // Nil until the stream starts.
	beatsSent uint64
}

// join tries a second time, as a game would, since TCP under loss can use up the time that Join allows.
func join(config facade.Config) (*facade.Node, error) {
	node, err := facade.Join(context.Background(), config)
	if errors.Is(err, facade.ErrUnreachable) {
		config.Logger.Warn("joining again", "error", err)
		return facade.Join(context.Background(), config)
	}
	return node, err
}

func run(setup natlab.Setup) (err error) {
	config := facade.Config{
		World: natlab.World, Seeds: setup.Seeds, Upstream: setup.Upstream, Authority: setup.Authority, Ticket: setup.Ticket,
		RelayOnly: setup.RelayOnly, PortMapping: setup.PortMapping, LAN: setup.LAN, PeerFile: setup.PeerFile,
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	if setup.KeyFile != "" {
		if config.Key, err = facade.LoadOrCreateKey(setup.KeyFile); err != nil {
			return err
		}
	}
	node, err := join(config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, node.Close()) }()

	p := player{node: node, pose: facade.Pose{Position: facade.Vec{X: setup.X}}, view: newView()}
	if p.me, err = node.Spawn(facade.EntityConfig{Kind: setup.Name, Pose: p.pose, Interest: natlab.Interest}); err != nil {
		return err
	}
	orders, frames, started := readOrders(), time.Tick(cmp.Or(setup.Frame, natlab.Frame)), time.Now()
	for err == nil {
		select {
		case order, more := <-orders:
			if !more {
				return nil
			}
			err = p.obey(order)
		case now := <-frames:
			if setup.Circles {
				sin, cos := math.Sincos(now.Sub(started).Seconds())
				p.pose.Position.Y, p.pose.Position.Z = circleRadius*sin, circleRadius*cos
				p.pose.Velocity = facade.Vec{Y: circleRadius * cos, Z: -circleRadius * sin}
			}
			if p.view.update(node, p.me); setup.Forgets {
				p.view.forget()
			}
			err = errors.Join(p.me.Move(p.pose), p.sendEvent(), p.sendBeat(), p.view.print(os.Stdout))
		}
	}
	return err
}

func readOrders() <-chan natlab.Order {
	orders := make(chan natlab.Order)
	go func() {
		defer close(orders)
		for input := json.NewDecoder(os.Stdin); ; {
			var order natlab.Order
			if input.Decode(&order) != nil {
				return
			}
			orders <- order
		}
	}()
	return orders
}

func (p *player) obey(order natlab.Order) error {
	var errs []error
	if order.MoveTo != nil {
		p.pose.Position.X = *order.MoveTo
	}
	if order.Property != "" {
		errs = append(errs, p.me.Set(noteName, []byte(order.Property)))
	}
	if order.Event != "" {
		p.event = order.Event
	}
	if order.Message != "" {
		errs = append(errs, p.node.Send(order.To, noteName, []byte(order.Message), facade.Reliable))
	}
	if order.Weigh {
		errs = append(errs, p.view.weigh())
	}
	if order.BeatSize > 0 {
		p.beat = make([]byte, max(order.BeatSize, binary.Size(p.beatsSent)))
	}
	return errors.Join(errs...)
}

// sendEvent tries again in the next frame if the node is busy, as it is while a neighbour catches up on the beats that it has missed.
func (p *player) sendEvent() error {
	if p.event == "" {
		return nil
	}
	err := p.me.Emit(noteName, []byte(p.event), facade.Reliable)
	if errors.Is(err, facade.ErrBusy) {
		return nil
	}
	p.event = ""
	return err
}

// sendBeat tries the same number again in the next frame if the node is busy.
func (p *player) sendBeat() error {
	if p.beat == nil {
		return nil
	}
	binary.BigEndian.PutUint64(p.beat, p.beatsSent)
	err := p.me.Emit(beatName, p.beat, facade.Reliable)
	if errors.Is(err, facade.ErrBusy) {
		return nil
	}
	p.beatsSent++
	return err
}
