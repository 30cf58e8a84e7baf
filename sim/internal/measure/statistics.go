package measure

import (
	"maps"
	"math"
	"slices"
)

// A mean of ones and zeros is a share.
type mean struct{ sum, count float64 }

func (m *mean) add(value float64) { m.sum, m.count = m.sum+value, m.count+1 }

func (m *mean) addShare(hit bool) {
	if m.count++; hit {
		m.sum++
	}
}

func (m *mean) value() float64 { return ratio(m.sum, m.count) }

const (
	mantissaBits = 52
	// keptBits of a mantissa choose a bucket, which is therefore under 0.1% wide.
	keptBits = 10
)

// A histogram gives the quantiles of any number of values that are not negative, in bounded memory.
// It errs upwards only, and by less than a bucket.
type histogram struct {
	octaves map[uint64]*[1 << keptBits]bucket // By exponent.
	count   int
}

type bucket struct {
	count    int
	greatest float64
}

func (h *histogram) add(value float64) {
	bits := math.Float64bits(value)
	octave := h.octaves[bits>>mantissaBits]
	if octave == nil {
		if h.octaves == nil {
			h.octaves = map[uint64]*[1 << keptBits]bucket{}
		}
		octave = new([1 << keptBits]bucket)
		h.octaves[bits>>mantissaBits] = octave
	}
	b := &octave[bits>>(mantissaBits-keptBits)%(1<<keptBits)]
	b.count, b.greatest = b.count+1, max(b.greatest, value)
	h.count++
}

// quantile returns the least value that at least that share of all do not exceed.
func (h *histogram) quantile(share float64) float64 {
	rank := int(math.Ceil(share * float64(h.count)))
	for _, exponent := range slices.Sorted(maps.Keys(h.octaves)) {
		for _, b := range h.octaves[exponent] {
			if rank -= b.count; rank <= 0 {
				return b.greatest
			}
		}
	}
	return math.NaN()
}
