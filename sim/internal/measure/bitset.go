package measure

// A bitset is a set of entities. Its zero value is empty.
type bitset []uint64

const wordBits = 64

// has is false for Unknown.
func (s bitset) has(entity int) bool {
	word := uint(entity) / wordBits
	return word < uint(len(s)) && s[word]>>(uint(entity)%wordBits)&1 != 0
}

func (s *bitset) add(entity int) {
	if short := entity/wordBits + 1 - len(*s); short > 0 {
		*s = append(*s, make(bitset, short)...)
	}
	(*s)[entity/wordBits] |= 1 << (entity % wordBits)
}

func (s bitset) remove(entity int) {
	if s.has(entity) {
		s[entity/wordBits] &^= 1 << (entity % wordBits)
	}
}
