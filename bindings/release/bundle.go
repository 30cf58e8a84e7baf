package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing/fstest"
	"time"
)

// A bundle is the content of one archive. It keeps its first error until it is written.
type bundle struct {
	release *release
	name    string
	files   fstest.MapFS
	err     error
}

func (r *release) newBundle(name string) *bundle {
	return &bundle{release: r, name: name, files: fstest.MapFS{}}
}

func (b *bundle) fail(err error) { b.err = cmp.Or(b.err, err) }

func (b *bundle) add(name string, content []byte) {
	b.files[name] = &fstest.MapFile{Data: content, Mode: 0o644, ModTime: time.Now()}
}

func (b *bundle) addFile(name, from string) {
	content, err := os.ReadFile(from)
	b.fail(err)
	b.add(name, content)
}

// addFolder takes one of the source's, without what an editor has hidden in it.
func (b *bundle) addFolder(name, from string) {
	from = filepath.Join(b.release.source, from)
	b.fail(fs.WalkDir(os.DirFS(from), ".", func(file string, entry fs.DirEntry, err error) error {
		switch hidden := file != "." && strings.HasPrefix(path.Base(file), "."); {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir():
			b.addFile(path.Join(name, file), filepath.Join(from, file))
		}
		return nil
	}))
}

// under puts the files into one folder. Those that a MapFS makes up could not be written to once unpacked.
func (b *bundle) under(top string) fstest.MapFS {
	all := fstest.MapFS{}
	for name, file := range b.files {
		name = path.Join(top, name)
		all[name] = file
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			all[folder] = &fstest.MapFile{Mode: fs.ModeDir | 0o755, ModTime: file.ModTime}
		}
	}
	return all
}

func (b *bundle) zip() error {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	b.fail(errors.Join(w.AddFS(b.under(b.name)), w.Close()))
	return b.write(".zip", archive.Bytes())
}

// tarball has the form that Unity's package manager takes.
func (b *bundle) tarball() error {
	var archive bytes.Buffer
	packed := gzip.NewWriter(&archive)
	w := tar.NewWriter(packed)
	b.fail(errors.Join(w.AddFS(b.under("package")), w.Close(), packed.Close()))
	return b.write(".tgz", archive.Bytes())
}

// write replaces the files of an earlier run, and leaves any that the user has put beside them.
func (b *bundle) write(extension string, archive []byte) error {
	if b.err != nil {
		return b.err
	}
	folder := filepath.Join(b.release.out, b.name)
	for name, file := range b.files {
		if err := replace(filepath.Join(folder, name), file.Data); err != nil {
			return err
		}
	}
	fmt.Println(folder + extension)
	return replace(folder+extension, archive)
}

// replace does not write into the old file, which a running game may have mapped.
func replace(file string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(file+".new", content, 0o644); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}
