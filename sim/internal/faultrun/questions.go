package faultrun

import (
	"bytes"
	"errors"
	"time"

	"github.com/throng/throng/facade"
)

const (
	blobName = "face"
	// A Fetch of a small blob and an Explain have ended by this time, if their node has been awake.
	answeredWithin = 45 * time.Second
)

// questions is one fighter's calls that have yet to end, with when each was made.
type questions struct{ fetches, explains map[*fighter]time.Duration }

func (a *arena) askAbout(f *fighter) {
	if f.fetches == nil {
		f.fetches, f.explains = map[*fighter]time.Duration{}, map[*fighter]time.Duration{}
	}
	if a.dice.every(20 * time.Second) {
		size := 1 + len(a.blobs)*301
		a.blobs[size] = bytes.Repeat([]byte{byte(len(a.blobs))}, size)
		a.succeeded(f.player, "SetBlob", f.avatar.SetBlob(blobName, a.blobs[size]))
	}
	switch other := pick(a.dice.random, a.fighters...); {
	case a.dice.every(10 * time.Second):
		if err := f.Node.Fetch(other.avatar.ID(), blobName); !errors.Is(err, facade.ErrNotFound) && a.sent(f.player, "Fetch", err) {
			f.fetches[other] = a.now
		}
	case a.dice.every(20 * time.Second):
		if a.sent(f.player, "Explain", f.Node.Explain(other.avatar.ID())) {
			f.explains[other] = a.now
		}
	}
}

func (a *arena) takeAnswer(f *fighter, event facade.Event) {
	switch event := event.(type) {
	case facade.Fetched:
		other := a.withAvatar(event.ID)
		if event.Err == nil && !bytes.Equal(event.Data, a.blobs[len(event.Data)]) {
			a.fail(answersQuestions, "%v has fetched other bytes than %v has set", f.player, other.player)
		} else if event.Err != nil && !other.stopped && a.faultFreeSince(f.fetches[other]) {
			a.fail(answersQuestions, "%v could not fetch the blob of %v: %v", f.player, other.player, event.Err)
		}
		delete(f.fetches, other)
	case facade.Explained:
		other := a.withAvatar(event.ID)
		switch event.Cause {
		case facade.CauseNoInterest, facade.CauseOtherScene, facade.CauseTooFar, facade.CauseHidden:
			a.fail(answersQuestions, "%v is told that it does not see %v for this cause: %v", f.player, other.player, event.Cause)
		case facade.CauseNoSuchEntity:
			if !other.stopped {
				a.fail(answersQuestions, "%v is told that %v has no avatar", f.player, other.player)
			}
		default:
		}
		delete(f.explains, other)
	}
}

func (a *arena) checkQuestions(f *fighter) {
	for _, other := range a.fighters {
		for _, open := range []map[*fighter]time.Duration{f.fetches, f.explains} {
			if askedAt, ok := open[other]; ok && a.now-max(askedAt, f.wakesAt) > answeredWithin {
				a.fail(answersQuestions, "a call of %v about %v has not ended", f.player, other.player)
			}
		}
	}
}
