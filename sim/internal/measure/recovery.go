package measure

import "math"

// sight is how well the nodes see, over one sample or many.
type sight struct{ aware, surplus, meanError mean }

// since returns what has been added to an earlier state.
func (s *sight) since(earlier sight) sight {
	return sight{s.aware.since(earlier.aware), s.surplus.since(earlier.surplus), s.meanError.since(earlier.meanError)}
}

func (s *sight) merge(other sight) {
	s.aware.merge(other.aware)
	s.surplus.merge(other.surplus)
	s.meanError.merge(other.meanError)
}

// recovery holds the samples that follow a crash's aftermath.
type recovery struct {
	sight
	// Of the worst single samples. NaN until there is one.
	leastAware, greatestError float64
}

func newRecovery() recovery { return recovery{leastAware: math.NaN(), greatestError: math.NaN()} }

func (r *recovery) add(sample sight) {
	r.merge(sample)
	if aware := sample.aware.value(); aware < r.leastAware || math.IsNaN(r.leastAware) {
		r.leastAware = aware
	}
	if distance := sample.meanError.value(); distance > r.greatestError || math.IsNaN(r.greatestError) {
		r.greatestError = distance
	}
}
