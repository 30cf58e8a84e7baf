// Package promised holds the figures that package facade promises a game, for the measures and the fault run.
//
// It imports nothing of Throng, so that a change in the engine cannot move what it is held to.
package promised

import "time"

const (
	// ListedWithin is the time allowed after a spawn, a teleport or a change of interest, outside a crowd.
	ListedWithin = 3 * time.Second
	// VanishAfterGoodbye is how long a replica may outlast a despawn or Close on a working path.
	VanishAfterGoodbye = time.Second
	// VanishAfterSilence is how long it may outlast its original otherwise.
	VanishAfterSilence = 8 * time.Second
	// RecoverHeal is how long after a healed partition the promises hold again.
	RecoverHeal = 15 * time.Second
	// OuterRange is the multiple of the range beyond which nothing is listed.
	OuterRange = 1.5
	// InnerRange is the share of the range inside which no lag excuses a replica that vanishes or an event that is lost.
	InnerRange = 0.9
)
