package faultrun

import "time"

// clocks checks that no sleep or leap makes a node's time run backwards.
func clocks(r *run) feature {
	last := map[*player]time.Time{}
	return feature{check: func(p *player) {
		now := p.Node.Now()
		if now.Before(last[p]) {
			r.fail(keepsTime, "%v went back by %v", p, last[p].Sub(now))
		}
		last[p] = now
	}}
}
