// Package bitset is sets of small numbers. It imports nothing of Throng's.
package bitset

import (
	"iter"
	"math/bits"
)

// A Set is empty at first.
type Set []uint64

const wordBits = 64

// Has is false for a negative number.
func (s Set) Has(n int) bool {
	word := uint(n) / wordBits
	return word < uint(len(s)) && s[word]>>(uint(n)%wordBits)&1 != 0
}

// Add takes a number that is not negative.
func (s *Set) Add(n int) {
	if short := n/wordBits + 1 - len(*s); short > 0 {
		*s = append(*s, make(Set, short)...)
	}
	(*s)[n/wordBits] |= 1 << (n % wordBits)
}

// Remove takes any number.
func (s Set) Remove(n int) {
	if s.Has(n) {
		s[n/wordBits] &^= 1 << (n % wordBits)
	}
}

// Without yields, in rising order, the members that another set lacks.
func (s Set) Without(other Set) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range s {
			if i < len(other) {
				word &^= other[i]
			}
			for ; word != 0; word &= word - 1 {
				if !yield(i*wordBits + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}
