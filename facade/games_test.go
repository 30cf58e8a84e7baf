package facade_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/facade"
)

// wander walks at some speed within a square of 1,000, turning every few seconds.
func wander(random *rand.Rand, speed float64) (facade.Pose, func(float64) facade.Pose) {
	pose, turnAt := at(1000*random.Float64(), 1000*random.Float64()), 0.0
	return pose, func(seconds float64) facade.Pose {
		p, v := &pose.Position, &pose.Velocity
		p.X, p.Y = p.X+v.X*frame.Seconds(), p.Y+v.Y*frame.Seconds()
		if seconds >= turnAt {
			heading := math.Atan2(1000*random.Float64()-p.Y, 1000*random.Float64()-p.X)
			v.X, v.Y, turnAt = speed*math.Cos(heading), speed*math.Sin(heading), seconds+1+4*random.Float64()
		}
		return pose
	}
}

func TestOneNodeHostsFiveHundredMonsters(t *testing.T) {
	const monsterSight = 50
	s, random := newStage(t), rand.New(rand.NewPCG(1, 2))
	players := map[*game]*facade.Entity{}
	for range 100 {
		start, path := wander(random, 5)
		g, player := s.player(start.Position.X, start.Position.Y)
		g.drive(player, path)
		players[g] = player
		s.run(100 * time.Millisecond)
	}
	host := s.join()
	var monsters []*facade.Entity
	for range 500 {
		start, path := wander(random, 2)
		monster := host.spawn(facade.EntityConfig{Kind: "monster", Pose: start, Radius: 1, Interest: monsterSight})
		host.drive(monster, path)
		monsters = append(monsters, monster)
	}
	// A hundred handshakes and some thousands of snapshots have to pass through 1 Mbit/s.
	s.run(15 * time.Second)

	type encounter struct {
		game    *game
		monster facade.EntityID
	}
	var due, noticed, listed, visible int
	sentBefore, encounters := host.Stats().BytesSent, map[encounter]bool{}
	const rounds = 20
	for range rounds {
		for _, monster := range monsters {
			seen := map[facade.EntityID]bool{}
			for other := range monster.Sees() {
				if seen[other.ID] = true; other.Kind == "player" {
					s.must(host.Send(other.Owner, monster.ID().String(), nil, facade.Reliable))
				}
			}
			for g, player := range players {
				switch d := distance(monster.Replica().Pose.Position, player.Replica().Pose.Position); {
				case d <= monsterSight-1:
					encounters[encounter{g, monster.ID()}] = true
					if due++; seen[player.ID()] {
						noticed++
					}
					fallthrough
				case d <= 101:
					if visible++; g.lists(monster) {
						listed++
					}
				case seen[player.ID()]:
					t.Fatalf("a monster sees a player %.0f away", d)
				}
			}
		}
		s.run(time.Second)
	}
	rate := float64(host.Stats().BytesSent-sentBefore) / rounds
	t.Logf("monsters saw %d of %d; players listed %d of %d; the host sent %.0f B/s", noticed, due, listed, visible, rate)
	if float64(noticed) < 0.999*float64(due) || float64(listed) < 0.999*float64(visible) || rate > 125_000 {
		t.Error("awareness is under 0.999, or the host sends more than a home connection carries")
	}
	for g := range players {
		for _, growl := range eventsOf[facade.Received](g) {
			monster, _ := facade.ParseEntityID(growl.Name)
			delete(encounters, encounter{g, monster})
		}
	}
	if len(encounters) > 0 {
		t.Errorf("%d monsters never reacted to a player that they met", len(encounters))
	}
}

func TestEveryProjectileIsSeenWithItsEnd(t *testing.T) {
	onSeeds(t, 0.01, func(s *stage) {
		const shots, lifeInFrames = 600, 8
		a, _, b, _ := s.pair()
		var flying []*facade.Entity
		ends := map[facade.EntityID]facade.Vec{}
		for i := 0; i < shots || len(flying) > 0; i++ {
			if i >= lifeInFrames {
				s.must(flying[0].Emit("hit", nil, facade.Reliable))
				ends[flying[0].ID()] = flying[0].Replica().Pose.Position
				s.must(flying[0].Despawn())
				flying = flying[1:]
			}
			if i < shots {
				sin, cos := math.Sincos(float64(i))
				course := facade.Pose{Position: facade.Vec{X: 10}, Velocity: facade.Vec{X: 200 * cos, Y: 200 * sin}}
				flying = append(flying, b.spawn(facade.EntityConfig{Kind: "shot", Pose: course}))
			}
			s.step()
		}
		s.run(2 * time.Second)

		story := map[facade.EntityID]string{}
		for _, event := range a.events {
			switch event := event.(type) {
			case facade.Appeared:
				story[event.Replica.ID] += "appeared "
			case facade.Emitted:
				story[event.Replica.ID] += event.Name + " "
			case facade.Vanished:
				if story[event.Replica.ID] += event.Reason.String() + " "; event.Reason == facade.Despawned && event.Replica.Pose.Position != ends[event.Replica.ID] {
					s.Errorf("a shot vanished at %v, and ended at %v", event.Replica.Pose.Position, ends[event.Replica.ID])
				}
			}
		}
		for id := range ends {
			// When the end is held up, the prediction may carry a shot out of range until it comes.
			if strings.TrimPrefix(story[id], "appeared out of range ") != "appeared hit despawned " {
				s.Errorf("shot %v: %q", id, story[id])
			}
		}
	})
}

// sortie flies at 300 m/s on a weaving, climbing course round a circle of 1.5 km, rolling as it goes.
func sortie(phase float64) func(float64) facade.Pose {
	place := func(t float64) (facade.Vec, facade.Quat) {
		heading, radius := 0.2*t+phase, 1500+60*math.Sin(0.7*t+phase)
		roll := 1.2*math.Sin(1.5*t) + 0.8*t
		turn, bank := yaw(heading+math.Pi/2), facade.Quat{X: math.Sin(roll / 2), W: math.Cos(roll / 2)}
		return facade.Vec{X: radius * math.Cos(heading), Y: radius * math.Sin(heading), Z: 2000 + 100*math.Sin(0.5*t)},
			facade.Quat{X: turn.W * bank.X, Y: turn.Z * bank.X, Z: turn.Z * bank.W, W: turn.W * bank.W}
	}
	return func(t float64) facade.Pose {
		const dt = 1e-4
		position, rotation := place(t)
		next, _ := place(t + dt)
		// The angular velocity is left for Throng to estimate.
		velocity := facade.Vec{X: (next.X - position.X) / dt, Y: (next.Y - position.Y) / dt, Z: (next.Z - position.Z) / dt}
		return facade.Pose{Position: position, Velocity: velocity, Rotation: rotation}
	}
}

func TestAircraftRollAndTurn(t *testing.T) {
	onSeeds(t, 0.01, func(s *stage) {
		var games [2]*game
		var planes [2]*facade.Entity
		for i := range games {
			path := sortie(0.3 * float64(i))
			games[i] = s.join()
			planes[i] = games[i].spawn(facade.EntityConfig{Pose: path(0), Radius: 10, Interest: 1000})
			games[i].drive(planes[i], path)
		}
		s.run(3 * time.Second)
		var metres, degrees, samples float64
		s.watch(30*time.Second, func() {
			for i, g := range games {
				replica, _ := g.Replica(planes[1-i].ID())
				metres += g.errorOf(planes[1-i])
				degrees += degreesBetween(replica.Pose.Rotation, planes[1-i].Replica().Pose.Rotation)
				samples++
			}
		})
		metres, degrees = metres/samples, degrees/samples
		s.Logf("mean error %.2f m and %.2f°", metres, degrees)
		if metres >= 1 || degrees >= 3 {
			s.Error("the mean error is not under 1 m and 3°")
		}
	})
}
