package main

import "time"

// Piped input comes before anyone can hear it, and ends before it has gone. So the client waits at both ends.
const (
	// Those nearby may see this player a moment after it sees them.
	shortestArrival, longestArrival = time.Second, 5 * time.Second
	// Speech has no receipts. This allows for finding the members of a group that has only just been joined.
	speechTime = 3 * time.Second
)

// listening reports whether it is time for the next line of input.
func (c *client) listening() bool {
	age := c.node.Now().Sub(c.startedAt)
	return !c.leaving && (age >= shortestArrival && c.me.Ready() || age >= longestArrival)
}

// spoke passes on the result of a Say.
func (c *client) spoke(err error) error {
	if err == nil {
		c.spokeAt = c.node.Now()
	}
	return err
}

// finished waits for the report of every whisper, which takes 16 s at most.
func (c *client) finished() bool {
	return c.leaving && c.awaited <= 0 && c.node.Now().Sub(c.spokeAt) >= speechTime
}
