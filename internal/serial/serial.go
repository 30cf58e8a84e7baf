// Package serial restores counters that travel as their last 16 bits. It imports nothing of Throng's.
package serial

// Expand returns the number with these last bits that is nearest to the one expected, as in RFC 9000, A.3.
func Expand(low uint16, expected uint64) uint64 {
	ahead := int64(int16(low - uint16(expected)))
	if ahead < 0 && uint64(-ahead) > expected {
		return uint64(low)
	}
	return expected + uint64(ahead)
}
