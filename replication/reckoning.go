package replication

import (
	"math"
	"time"

	"github.com/throng/throng/internal/motion"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/transport"
)

// Receivers fall into bands by distance, each with twice the tolerance of the last, and then those
// with only a stub, and those who hear of the entity in a bundle. All in a band predict from the same keyframe, so a move is checked once for
// each band and not once for each receiver.
const (
	stubBand   = 3
	bundleBand = 4
	bandCount  = 5
	// The first band ends at this many tolerances from the watcher, and each next at four times that.
	firstBandTolerances = 400
	// A stub may be off by this share of the entity's interest.
	stubShare = 0.04
)

const (
	// The error is judged this far ahead, when a correction would have arrived and be half blended in.
	foresight = 120 * time.Millisecond
	// A change of course is sharp if the old prediction would be off by so many tolerances in this time.
	sharpTolerances, sharpWithin = 10, 500 * time.Millisecond
	// A sharp change is a collision if it leaves less than this share of the speed in its direction, or ends a fall.
	collisionShare = 0.8
	// A moving entity is sent this often in any case, which costs no more than the heartbeat that it
	// replaces, and ends any drift below the tolerance.
	keyframeLife = 1900 * time.Millisecond
	// A node with many entities has heartbeats enough, and waits one life more for each so many.
	entitiesPerLife = 16
	mostLives       = 5
	// A bundle loses nothing and has a heartbeat of its own, so its keyframes live longer. More than two in one of its
	// beats would only replace each other.
	bundleLives    = 3
	bundleInterval = 150 * time.Millisecond
	// After resting this long, an entity's exact pose is sent reliably.
	settleAfter = 300 * time.Millisecond
	// A pose may come this share of the interval early, so that a game whose frame rate equals the
	// limit does not lose every other frame to jitter. The mean rate still holds.
	earlyShare = 4
	// A pose is sent as of its own time up to this age, and that time is rounded if it then errs by under this share of the tolerance.
	lastFrame  = 60 * time.Millisecond
	grainShare = 4
)

// reckoning is what an entity's receivers have been given to predict from.
type reckoning struct {
	anchor         motion.Anchor
	angleTolerance float64
	interval       time.Duration
	// Counts anchors; its low byte is the generation in a packed pose.
	anchors   uint64
	teleports uint32
	// The pose at the anchor, if the entity was at rest there.
	rest    motion.Pose
	resting bool

	bands [bandCount]band
	// The last keyframe that was packed, and its number within the anchor.
	newest   keyframe
	sequence uint16
	// The pose in which the entity has lately been still, and since when.
	stillIn    motion.Pose
	stillSince seam.Time
}

type band struct {
	keyframe
	// The serial of its last keyframe that mended an error.
	correction uint64
	// Without that keyframe the error would soon be plain to see.
	sharp bool
	// Without it the replica would go through whatever the entity has hit.
	collided bool
	// When it may have the next.
	allowedAt seam.Time
}

type keyframe struct {
	// Orders the keyframes of all anchors.
	serial uint64
	packed motion.Packed
	// As a receiver unpacks it.
	state motion.State
}

// reckon gives a new keyframe to each band whose prediction has gone too far wrong.
func (o *Original) reckon(now seam.Time) {
	k, truth := &o.reckoning, o.told(now)
	if !o.seated() && k.settles(now, truth) {
		o.reanchor(now)
		return
	}
	ahead := now.Add(foresight)
	expected := truth.Predict(ahead)
	packed := false
	for i := range k.bands {
		b, interval := &k.bands[i], k.interval
		if now < b.allowedAt || i == bundleBand && len(o.publications) == 0 {
			continue
		}
		if i == bundleBand {
			interval = max(interval, bundleInterval)
		}
		// Those who follow a rider in a bundle have its parent there too, and its forwarder needs only a rough idea.
		like := i
		if i == bundleBand && o.seated() {
			like = stubBand
		}
		wrong := k.wrong(ahead, &b.state, like, bandTolerance(like, k.anchor.Tolerance, o.presence.Interest), truth, &expected)
		if !wrong && (like != i || !o.old(now, i)) {
			continue
		}
		b.allowedAt = max(b.allowedAt, now.Add(-interval/earlyShare)).Add(interval)
		if !packed {
			state := k.stateAt(now, truth)
			if k.sequence == motion.MaxSequence || !k.anchor.Reaches(state.Position) {
				o.reanchor(now)
				return
			}
			k.sequence++
			k.pack(&state)
			packed = true
		}
		if wrong {
			b.correction, b.sharp = k.newest.serial, k.sharp(now, i, o.presence.Interest, truth)
			b.collided = b.sharp && collided(now, &b.state, truth) || stopped(&b.state, truth)
		}
		b.keyframe = k.newest
	}
	if packed && !o.moved && len(o.sends)+len(o.publications) > 0 {
		o.moved, o.owner.moved = true, append(o.owner.moved, o)
	}
}

func (o *Original) old(now seam.Time, band int) bool {
	b, lives := &o.reckoning.bands[band], min(1+len(o.owner.originals)/entitiesPerLife, mostLives)
	if band == bundleBand {
		lives = max(lives, bundleLives)
	}
	return now.Sub(b.state.At) >= time.Duration(lives)*keyframeLife && !b.state.Still()
}

// wrong reports whether a band's keyframe misses the pose expected a little ahead, or has yet to stop.
func (k *reckoning) wrong(ahead seam.Time, held *motion.State, band int, tolerance float64, truth *motion.State, expected *motion.Pose) bool {
	if truth.Still() && !held.Still() && band != stubBand || band == 0 && stopped(held, truth) {
		return true
	}
	predicted := held.Predict(ahead)
	return !predicted.Position.Near(expected.Position, tolerance) ||
		band != stubBand && predicted.Rotation.To(expected.Rotation).Length() > k.angleTolerance
}

// sharp reports whether a band's keyframe would soon be far off.
func (k *reckoning) sharp(now seam.Time, band int, interest float64, truth *motion.State) bool {
	soon := now.Add(sharpWithin)
	held, wanted := k.bands[band].state.Predict(soon), truth.Predict(soon)
	return !held.Position.Near(wanted.Position, sharpTolerances*bandTolerance(band, k.anchor.Tolerance, interest)) ||
		band == 0 && held.Rotation.To(wanted.Rotation).Length() > sharpTolerances*k.angleTolerance
}

// stopped reports whether an entity has ceased to move along an axis, as on a floor. A prediction that creeps on would sink into that.
func stopped(held, truth *motion.State) bool {
	was, is := held.Velocity, truth.Velocity
	return was.X != 0 && is.X == 0 || was.Y != 0 && is.Y == 0 || was.Z != 0 && is.Z == 0
}

func collided(now seam.Time, held, truth *motion.State) bool {
	_, before := held.Course(now)
	loss := before.Sub(truth.Velocity)
	return math.Abs(truth.Velocity.Dot(loss)) < collisionShare*before.Dot(loss) || loss.Dot(held.Acceleration) > collisionShare*loss.Length()*held.Acceleration.Length()
}

// settles reports whether the entity has come to rest somewhere other than its anchor says.
func (k *reckoning) settles(now seam.Time, truth *motion.State) bool {
	switch {
	case !truth.Still():
		k.stillSince = 0
	case k.stillSince == 0 || truth.Pose != k.stillIn:
		k.stillIn, k.stillSince = truth.Pose, now
	case now.Sub(k.stillSince) >= settleAfter:
		return !k.resting || k.sequence != 0 || k.rest != truth.Pose
	}
	return false
}

// reanchor starts a new generation of poses from the entity's exact position.
func (o *Original) reanchor(now seam.Time) {
	k := &o.reckoning
	state := k.stateAt(now, o.told(now))
	k.anchors++
	o.stream.Anchor()
	k.anchor.Origin, k.sequence, k.rest, k.resting = state.Position, 0, state.Pose, state.Still()
	k.pack(&state)
	for i := range k.bands {
		k.bands[i].keyframe = k.newest
	}
	o.markChanged()
}

func (k *reckoning) pack(state *motion.State) {
	frame := &k.newest
	frame.serial++
	frame.packed = k.anchor.Pack(uint8(k.anchors), k.sequence, state)
	unpacked, _ := motion.Unpack(frame.packed.Bytes())
	frame.state = k.anchor.Place(&unpacked)
	frame.state.At = state.At
}

// stateAt puts a state on the grain of the clock that travels. One of the last frame stays as the game has given it, since a
// prediction may be inside a wall. An older one is brought to the present.
func (k *reckoning) stateAt(now seam.Time, from *motion.State) motion.State {
	state := *from
	if age := now.Sub(from.At); age < 0 || age > lastFrame {
		state.At = now
	}
	if state.At = transport.OnClock(state.At); from.At.Sub(state.At).Abs().Seconds()*from.Velocity.Length() > k.anchor.Tolerance/grainShare || state.At > from.At {
		state.Pose = from.Predict(state.At)
	}
	return state
}

func bandTolerance(band int, tolerance, interest float64) float64 {
	switch band {
	case stubBand:
		return max(bandTolerance(stubBand-1, tolerance, interest), stubShare*interest)
	case bundleBand:
		band = 1 // Each pose goes to a whole crowd, and is late anyway.
	}
	return tolerance * float64(int(1)<<band)
}

// bandAt returns the band of a watcher at some distance.
func bandAt(distance, tolerance float64) int {
	band := 0
	for limit := firstBandTolerances * tolerance; distance > limit && band < stubBand-1; limit *= 4 {
		band++
	}
	return band
}
