package virtual

// In a large world each event finds its packet, connection and host out of the cache, and waits for them one after
// another. Reading those of a whole slot's events beforehand lets the waits overlap. Go has no prefetch instruction,
// so these are plain reads, whose sum is kept only so that they are not compiled away.

// fewestToPrefetch is where the overlap begins to pay for the reads.
const fewestToPrefetch = 4

// prefetch goes one pointer deeper in each pass, so that no pass waits for its own reads.
func prefetch(events []event) (sum int64) {
	if len(events) < fewestToPrefetch {
		return 0
	}
	for i := range events {
		switch a := events[i].action.(type) {
		case *packet:
			sum += int64(a.kind) + int64(a.number) + int64(len(a.data))
		case *timer:
			sum += int64(a.queuedAt)
		}
	}
	for i := range events {
		switch a := events[i].action.(type) {
		case *packet:
			sum += a.destination.touch() + a.to.touch()
		case *timer:
			if a.running() {
				sum += a.host.touch()
			}
		}
	}
	for i := range events {
		if p, ok := events[i].action.(*packet); ok && p.to != nil {
			sum += p.to.host.touch() + p.touchContents()
		}
	}
	return sum
}

func (s *socket) touch() int64 { return int64(s.addr.Port()) }

func (c *conn) touch() int64 {
	if c == nil {
		return 0
	}
	return int64(c.state) + int64(c.acks.largest) + int64(c.acks.delay.due) + int64(c.lastNumber) + int64(c.lastDatagram) +
		int64(c.lossTimer.queuedAt) + int64(c.idle.queuedAt) + int64(c.id)
}

func (h *Host) touch() int64 {
	return int64(h.state) + int64(len(h.inbox)) + int64(h.coreTimer.due) + int64(h.downFree) + int64(len(h.ready)) +
		int64(h.spentAt) + h.connections.Load()
}

func (p *packet) touchContents() (sum int64) {
	if len(p.data) > 0 {
		sum += int64(p.data[0])
	}
	if p.segment != nil {
		sum += int64(p.segment.index)
	}
	if p.ack.largest != 0 && len(p.to.inFlight) > 0 {
		sum += int64(p.to.inFlight[0].number)
	}
	return sum
}
