package motion

import (
	"encoding/binary"
	"time"
)

const (
	// OldestItem keeps an item's age within three bytes. Only the pose of an entity at rest is ever older.
	OldestItem = (1<<21 - 1) * time.Millisecond
	// MaxHandle keeps its handle within two.
	MaxHandle = 1<<14 - 1
	// MaxItem is the size of the largest.
	MaxItem = 2 + 3 + MaxPacked
)

// An Item is a pose as one hop sends it: with that hop's name for the entity, and the pose's age.
type Item struct {
	Handle uint32
	Age    time.Duration
	Packed []byte
	Pose   Unpacked
}

// AppendItem writes an item.
func AppendItem(to []byte, handle uint32, age time.Duration, packed []byte) []byte {
	to = binary.AppendUvarint(to, uint64(handle))
	to = binary.AppendUvarint(to, uint64(min(max(age, 0), OldestItem).Milliseconds()))
	return append(to, packed...)
}

// ReadItem reads the item at the start of data. Its size is zero if there is none.
func ReadItem(data []byte) (item Item, size int) {
	handle, handleSize := binary.Uvarint(data)
	if handleSize <= 0 || handle > MaxHandle {
		return item, 0
	}
	age, ageSize := binary.Uvarint(data[handleSize:])
	if ageSize <= 0 || age > uint64(OldestItem.Milliseconds()) {
		return item, 0
	}
	head := handleSize + ageSize
	if item.Pose, size = Unpack(data[head:]); size == 0 {
		return item, 0
	}
	item.Handle, item.Age, item.Packed = uint32(handle), time.Duration(age)*time.Millisecond, data[head:head+size]
	return item, head + size
}
