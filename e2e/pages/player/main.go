// Command player walks as the test page does, with some native peers, and prints what each sees in the form of that page's reports.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"time"

	"github.com/throng/throng/facade"
	_ "github.com/throng/throng/gateway/pages"
)

var (
	name  = flag.String("name", "go", "its name, which a number follows if there are several")
	seed  = flag.String("join", "", "the seed")
	count = flag.Int("count", 1, "how many peers")
	pages = flag.Bool("pages", true, "take pages")
	every = flag.Duration("every", 200*time.Millisecond, "how often each reports")
)

type other struct {
	X    float64 `json:"x"`
	Path string  `json:"path"`
}

type report struct {
	Name       string           `json:"name"`
	ID         facade.PeerID    `json:"id"`
	FirstSeen  map[string]int64 `json:"firstSeen"`
	Vanishings int              `json:"vanishings"`
	Others     map[string]other `json:"others"`
}

func main() {
	flag.Parse()
	for i := range *count {
		own := *name
		if *count > 1 {
			own = fmt.Sprint(own, i)
		}
		node, err := facade.Join(context.Background(), facade.Config{World: "meadow", Seeds: []string{*seed}, AcceptPages: *pages})
		if err != nil {
			log.Fatal(err)
		}
		go func() { log.Fatal(play(node, own)) }()
	}
	select {}
}

func play(node *facade.Node, name string) error {
	me, err := node.Spawn(facade.EntityConfig{Kind: "walker", Interest: 200, Properties: map[string][]byte{"name": []byte(name)}})
	r := report{Name: name, ID: node.ID(), FirstSeen: map[string]int64{}}
	phase, began, reports := 2*math.Pi*rand.Float64(), time.Now(), time.Tick(*every)
	for frames := time.Tick(100 * time.Millisecond); err == nil; {
		select {
		case <-frames:
			sin, cos := math.Sincos(phase + time.Since(began).Seconds()/10)
			err = me.Move(facade.Pose{Position: facade.Vec{X: 100 + 20*cos, Y: 100 + 20*sin}, Velocity: facade.Vec{X: -2 * sin, Y: 2 * cos}})
		case <-node.Pending():
			r.note(node.Poll())
		case <-reports:
			err = r.print(node)
		}
	}
	return err
}

func (r *report) note(events []facade.Event) {
	for _, event := range events {
		switch e := event.(type) {
		case facade.Appeared:
			if name := string(e.Replica.Property("name")); r.FirstSeen[name] == 0 {
				r.FirstSeen[name] = time.Now().UnixMilli()
			}
		case facade.Vanished:
			r.Vanishings++
		}
	}
}

func (r *report) print(node *facade.Node) error {
	paths := map[facade.PeerID]string{}
	for _, link := range node.Links() {
		paths[link.Peer] = link.Path.String()
	}
	r.Others = map[string]other{}
	for replica := range node.Replicas() {
		r.Others[string(replica.Property("name"))] = other{replica.Pose.Position.X, paths[replica.Owner]}
	}
	line, err := json.Marshal(r)
	if err == nil {
		_, err = fmt.Println(string(line))
	}
	return err
}
