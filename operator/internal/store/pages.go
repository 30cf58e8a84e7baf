package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
)

// The layout of a bbolt file, which is in the byte order of the machine.
const (
	pageHeaderSize, elementSize, bucketHeaderSize = 16, 16, 16

	branchPage, leafPage, metaPage, freelistPage = 0x01, 0x02, 0x04, 0x10
	// An element of a leaf with this flag holds a bucket.
	bucketElement = 0x01
	// A freelist with this count has its true one as its first entry.
	longFreelist = 0xffff
)

var native = binary.NativeEndian

// A pageWalk reads each page that is in use, and trusts none.
type pageWalk struct {
	file     *os.File
	pageSize uint64
	seen     []bool
	// Visit, unless nil, is given each record.
	visit func(Record, []byte) error
	// The bucket that the walk is in.
	table Table
	// The other tables are passed over.
	only scope
}

// checkPages makes a file safe for bbolt to read. That believes every length and link, so a bad one can make it loop or
// use up all memory, which no recover catches.
func (s *File) checkPages(only scope) error {
	info, err := s.file.Stat()
	if err != nil {
		return err
	}
	w := pageWalk{file: s.file, pageSize: s.pageSize, only: only}
	pages := s.head.field(metaPages)
	if pages > uint64(info.Size())/w.pageSize {
		return fmt.Errorf("it is cut short, at %d of %d bytes", info.Size(), pages*w.pageSize)
	}
	w.seen = make([]bool, pages)
	if err := w.freelist(s.head.field(metaFreelist)); err != nil {
		return err
	}
	return w.tree(s.head.field(metaRoot), nil)
}

// claim notes a run of pages, each of which may have one use.
func (w *pageWalk) claim(first, count uint64) error {
	for i := range count {
		id := first + i
		if id < 2 || id >= uint64(len(w.seen)) || w.seen[id] {
			return fmt.Errorf("page %d is out of range, or used twice", id)
		}
		w.seen[id] = true
	}
	return nil
}

// read returns a page with those that it overflows into.
func (w *pageWalk) read(id uint64) ([]byte, error) {
	if err := w.claim(id, 1); err != nil {
		return nil, err
	}
	var header [pageHeaderSize]byte
	if _, err := w.file.ReadAt(header[:], int64(id*w.pageSize)); err != nil {
		return nil, err
	}
	overflow := uint64(native.Uint32(header[12:]))
	if native.Uint64(header[:]) != id || w.claim(id+1, overflow) != nil {
		return nil, fmt.Errorf("page %d has a bad header", id)
	}
	page := make([]byte, (1+overflow)*w.pageSize)
	_, err := w.file.ReadAt(page, int64(id*w.pageSize))
	return page, err
}

func kindAndCount(page []byte) (kind uint16, count uint64) {
	return native.Uint16(page[8:]), uint64(native.Uint16(page[10:]))
}

func (w *pageWalk) freelist(id uint64) error {
	page, err := w.read(id)
	if err != nil {
		return err
	}
	kind, count := kindAndCount(page)
	ids := page[pageHeaderSize:]
	if count == longFreelist {
		count, ids = native.Uint64(ids), ids[8:]
	}
	if kind != freelistPage || count > uint64(len(ids))/8 {
		return errors.New("its list of free pages is malformed")
	}
	for i := range count {
		if err := w.claim(native.Uint64(ids[8*i:]), 1); err != nil {
			return err
		}
	}
	return nil
}

var errBadPage = errors.New("one of its pages is malformed")

// tree checks a page and all below it. Its first key must be the one that its parent has for it, if it has a parent.
func (w *pageWalk) tree(id uint64, firstKey []byte) error {
	page, err := w.read(id)
	if err != nil {
		return err
	}
	return w.elements(page, firstKey)
}

func (w *pageWalk) elements(page, firstKey []byte) error {
	if len(page) < pageHeaderSize {
		return errBadPage
	}
	kind, count := kindAndCount(page)
	if kind != leafPage && (kind != branchPage || count == 0) || pageHeaderSize+count*elementSize > uint64(len(page)) {
		return errBadPage
	}
	for i := range count {
		element := page[pageHeaderSize+i*elementSize:]
		field := func(n int) uint64 { return uint64(native.Uint32(element[4*n:])) }
		flags, at, keySize, valueSize := field(0), field(1), field(2), field(3)
		if kind == branchPage {
			flags, at, keySize, valueSize = 0, field(0), field(1), 0
		}
		if keySize == 0 || at+keySize+valueSize > uint64(len(element)) {
			return errBadPage
		}
		key, value := element[at:][:keySize], element[at+keySize:][:valueSize]
		var err error
		switch {
		case i == 0 && firstKey != nil && !bytes.Equal(key, firstKey):
			err = errBadPage
		case kind == branchPage:
			err = w.tree(native.Uint64(element[8:]), key)
		case flags&bucketElement == 0:
			if w.visit != nil {
				err = w.visit(Record{w.table, string(key)}, value)
			}
		case w.only.has(Table(key)) || bytes.Equal(key, meta):
			w.table = Table(key)
			err = w.bucket(value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// bucket follows one to its root, or else reads the page that a small one has inside it.
func (w *pageWalk) bucket(value []byte) error {
	if len(value) < bucketHeaderSize {
		return errBadPage
	}
	if root := native.Uint64(value); root != 0 {
		return w.tree(root, nil)
	}
	return w.elements(value[bucketHeaderSize:], nil)
}
