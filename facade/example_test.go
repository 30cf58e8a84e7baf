package facade_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/throng/throng/facade"
)

// Two players in one program: Ann starts a world, and Bob joins it and plays until he has seen her.
func Example() {
	if err := play(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output: Ann appeared
	// draw avatar at {30 0 0}
}

func play(ctx context.Context) error {
	ann, err := facade.Join(ctx, facade.Config{World: "meadow", Listen: "127.0.0.1:0"})
	if err != nil {
		return err
	}
	defer func() { _ = ann.Close() }()
	_, err = ann.Spawn(facade.EntityConfig{
		Kind: "avatar", Pose: facade.Pose{Position: facade.Vec{X: 30}},
		Properties: map[string][]byte{"name": []byte("Ann")},
	})
	if err != nil {
		return err
	}

	bob, err := facade.Join(ctx, facade.Config{World: "meadow", Listen: "127.0.0.1:0", Seeds: []string{ann.Addr()}})
	if err != nil {
		return err
	}
	defer func() { _ = bob.Close() }()
	me, err := bob.Spawn(facade.EntityConfig{Kind: "avatar", Radius: 1, Interest: 300})
	if err != nil {
		return err
	}

	frames := time.Tick(time.Second / 60)
	for frame, met := 0, false; !met && frame < 600; frame++ {
		<-frames
		if err := me.Move(facade.Pose{Position: facade.Vec{Y: float64(frame) / 60}}); err != nil {
			return err
		}
		for _, event := range bob.Poll() {
			if event, ok := event.(facade.Appeared); ok {
				fmt.Printf("%s appeared\n", event.Replica.Property("name"))
				met = true
			}
		}
		for replica := range bob.Replicas() {
			fmt.Println("draw", replica.Kind, "at", replica.Pose.Position)
		}
	}
	return nil
}
