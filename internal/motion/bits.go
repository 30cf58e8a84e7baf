package motion

// A bitWriter fills a buffer from the lowest bit of its first byte.
type bitWriter struct {
	buffer *[MaxPacked]byte
	used   int
}

func (w *bitWriter) write(value uint64, width int) {
	value &= 1<<width - 1
	for rest, i := value<<(w.used%8), w.used/8; rest != 0; rest, i = rest>>8, i+1 {
		w.buffer[i] |= byte(rest)
	}
	w.used += width
}

// A bitReader yields zeros past the end of its data, and the caller checks once, at the end.
type bitReader struct {
	data []byte
	used int
}

func (r *bitReader) read(width int) uint64 {
	var window uint64
	for i := min((r.used+width+7)/8, len(r.data)) - 1; i >= r.used/8; i-- {
		window = window<<8 | uint64(r.data[i])
	}
	window >>= r.used % 8
	r.used += width
	return window & (1<<width - 1)
}

func (r *bitReader) readSigned(width int) float64 {
	return float64(int64(r.read(width)<<(64-width)) >> (64 - width))
}
