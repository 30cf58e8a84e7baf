package main

// #include "exports.h"
import "C"

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"os"
	"time"

	"github.com/throng/throng/facade"
)

func configOf(c *C.throng_config) facade.Config {
	need(c, "config")
	lookForHandlers()
	config := facade.Config{
		World: textOf(c.world, "config.world"), Version: optionalText(c.version, "config.version"),
		Seeds: textsOf(c.seeds, c.seed_count, "config.seeds"), Listen: optionalText(c.listen, "config.listen"),
		PeerFile: optionalText(c.peer_file, "config.peer_file"), BanFile: optionalText(c.ban_file, "config.ban_file"),
		CacheFile: optionalText(c.cache_file, "config.cache_file"),
		Authority: optionalText(c.authority, "config.authority"), Ticket: optionalText(c.ticket, "config.ticket"),
		Operators: listOf(c.operators, c.operator_count, "config.operators", peerOf),
		CellSize:  float64(c.cell_size), Upstream: int(c.upstream), Downstream: int(c.downstream),
		DeclineServing: bool(c.decline_serving), AcceptGifts: bool(c.accept_gifts), RelayOnly: bool(c.relay_only),
		PortMapping: bool(c.port_mapping), LAN: bool(c.lan),
		Lag: facade.Lag{Delay: lengthOf(c.lag_delay, "config.lag_delay"), Jitter: lengthOf(c.lag_jitter, "config.lag_jitter"), Loss: float64(c.lag_loss)},
	}
	if versions := textsOf(c.compatible_versions, c.compatible_version_count, "config.compatible_versions"); versions != nil {
		config.Compatible = facade.Versions(versions...)
	}
	if c.upstream == C.THRONG_UNLIMITED {
		config.Upstream = facade.Unlimited
	}
	if limit := float64(c.speed_limit); !(limit >= 0 && limit <= math.MaxFloat64) {
		refuse(facade.ErrInvalid, "config.speed_limit is %g", limit)
	} else if limit > 0 {
		config.Guard.Move = facade.SpeedLimit(limit)
	}
	if c.log {
		config.Logger = slog.New(slog.NewTextHandler(os.Stderr, nil))
	}
	if path := optionalText(c.key_file, "config.key_file"); path != "" {
		var err error
		if config.Key, err = facade.LoadOrCreateKey(path); err != nil {
			panic(badArgument{err})
		}
	}
	return config
}

//export throng_key_file_id
func throng_key_file_id(path *C.const_char, id *C.throng_peer_id) C.throng_status {
	return call(func() error {
		need(id, "id")
		key, err := facade.LoadOrCreateKey(textOf(path, "key_file"))
		if err == nil {
			*id = peerToC(facade.PeerIDOf(key))
		}
		return err
	})
}

//export throng_join
func throng_join(config *C.const_config, place *C.throng_node) C.throng_status {
	return slowCall(func() error {
		*need(place, "node") = C.throng_node{}
		joined, err := facade.Join(context.Background(), configOf(config))
		if err == nil {
			*place = newNode(joined, nil).handle
		}
		return err
	})
}

// A joining is a Join under way. Whoever removes its handle gets the outcome.
type joining struct {
	cancel context.CancelFunc
	done   chan struct{}
	node   *facade.Node
	err    error
}

func joiningOf(j C.throng_joining) *joining {
	return lookUp[*joining](j.handle, "joining", "has ended")
}

//export throng_join_start
func throng_join_start(c *C.const_config, place *C.throng_joining) C.throng_status {
	return call(func() error {
		*need(place, "joining") = C.throng_joining{}
		config := configOf(c)
		ctx, cancel := context.WithCancel(context.Background())
		j := &joining{cancel: cancel, done: make(chan struct{})}
		go func() {
			defer close(j.done)
			defer cancel()
			j.err = recovered(func() (err error) {
				j.node, err = facade.Join(ctx, config)
				return err
			})
		}()
		place.handle = handles.add(j)
		return nil
	})
}

//export throng_join_finish
func throng_join_finish(handle C.throng_joining, timeout C.double, place *C.throng_node) C.throng_status {
	return call(func() error {
		*need(place, "node") = C.throng_node{}
		j := joiningOf(handle)
		switch {
		case !within(lengthOf(timeout, "the timeout"), j.done):
			return fmt.Errorf("%w: the node is still joining", errIncomplete)
		case !handles.remove(handle.handle):
			return fmt.Errorf("%w: the joining has ended", errStale)
		case j.err == nil:
			*place = newNode(j.node, nil).handle
		}
		return j.err
	})
}

//export throng_join_cancel
func throng_join_cancel(handle C.throng_joining) C.throng_status {
	return slowCall(func() error {
		if j := joiningOf(handle); handles.remove(handle.handle) {
			j.cancel()
			if <-j.done; j.err == nil {
				return j.node.Close()
			}
		}
		return nil
	})
}

func within(timeout time.Duration, signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
	}
	return timeout > 0 && aside(func() error {
		select {
		case <-signal:
			return nil
		case <-time.After(timeout):
			return errIncomplete
		}
	}) == nil
}
