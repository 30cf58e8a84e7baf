package main

import (
	"testing"

	"github.com/throng/throng/sim"
)

func TestEchoIsJudgedLikeAnyMethod(t *testing.T) {
	r, err := sim.Run(t.Context(), sim.RunConfig{Scenario: "walk", Method: echo})
	if err != nil || r.Method != "echo" || r.Value("awareness") < 0.99 || !(r.Value("error_mean") > 0.2) || r.Value("seed_up_mean") < 5*r.Value("player_up_mean") {
		t.Errorf("%+v, %v", r.Measures, err)
	}
}
