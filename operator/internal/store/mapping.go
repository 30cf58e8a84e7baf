package store

import (
	"bytes"
	"slices"

	"go.etcd.io/bbolt"
)

// These end a walk through pages that have not been checked yet, and bound what one Gather has read ahead.
const deepestTree, mostReadAhead = 16, 1 << 14

// prefetch asks for all the pages of a Gather at once. bbolt turns the system's read-ahead off, so each page that is not in the
// cache would otherwise be a wait for the disk of its own, and a town has hundreds.
func (s *File) prefetch(bucket *bbolt.Bucket, prefixes [][]byte) {
	s.walkTowards(uint64(bucket.Root()), prefixes, func(pages []uint64) {
		slices.Sort(pages)
		for len(pages) > 0 {
			count := 1
			for count < len(pages) && pages[count] == pages[0]+uint64(count) {
				count++
			}
			readAhead(s.db.Info().Data+uintptr(pages[0]*s.pageSize), uint64(count)*s.pageSize)
			pages = pages[count:]
		}
	})
}

// A subtree has the keys from low to below high. A nil high is no bound.
type subtree struct {
	page      uint64
	low, high []byte
}

// mayHold takes sorted prefixes, of which none begins another.
func (t subtree) mayHold(prefixes [][]byte) bool {
	i, _ := slices.BinarySearchFunc(prefixes, t.low, bytes.Compare)
	return i > 0 && bytes.HasPrefix(t.low, prefixes[i-1]) || i < len(prefixes) && (t.high == nil || bytes.Compare(prefixes[i], t.high) < 0)
}

// walkTowards tells of the pages that may have keys with some prefixes, a level at a time and before it reads them. Of the
// leaves it reads only one.
func (s *File) walkTowards(root uint64, prefixes [][]byte, tell func(pages []uint64)) {
	prefixes = slices.SortedFunc(slices.Values(prefixes), bytes.Compare)
	level := []subtree{{page: root}}
	for range deepestTree {
		var below []subtree
		var pages []uint64
		for _, parent := range level {
			children := s.childrenOf(parent)
			if children == nil {
				return
			}
			for _, child := range children {
				if child.mayHold(prefixes) && len(below) < mostReadAhead {
					below, pages = append(below, child), append(pages, child.page)
				}
			}
		}
		tell(pages)
		level = below
	}
}

// childrenOf returns nil for any page but a sound branch.
func (s *File) childrenOf(parent subtree) (children []subtree) {
	page := make([]byte, s.pageSize)
	if _, err := s.file.ReadAt(page, int64(parent.page*s.pageSize)); err != nil {
		return nil
	}
	kind, count := kindAndCount(page)
	if kind != branchPage || pageHeaderSize+count*elementSize > s.pageSize {
		return nil
	}
	for i := range count {
		element := page[pageHeaderSize+i*elementSize:]
		at, keySize := uint64(native.Uint32(element)), uint64(native.Uint32(element[4:]))
		if at+keySize > uint64(len(element)) {
			return nil
		}
		key := element[at:][:keySize]
		if i > 0 {
			children[i-1].high = key
		}
		children = append(children, subtree{native.Uint64(element[8:]), key, parent.high})
	}
	return children
}

// unmap keeps a large file from becoming the process's memory. The system maps the neighbours of each page that is read too.
func (s *File) unmap(tx *bbolt.Tx) {
	if s.Size() > largeSize {
		unmapPages(s.db.Info().Data, tx.Size())
	}
}
