package main

import (
	"io/fs"
	"net/http"
	"os"
	"path"
	"strings"
)

// withPages serves a folder beside a bridge. An empty name serves the bridge alone.
func withPages(bridge http.Handler, folder string) (http.Handler, error) {
	routes := http.NewServeMux()
	for _, route := range []string{"/peer", "/throng.js", "/throng.d.ts"} {
		routes.Handle(route, bridge)
	}
	if folder == "" {
		routes.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write([]byte("This is a Throng bridge. A page imports /throng.js from here, and --serve names a folder of pages.\n"))
		})
		return routes, nil
	}
	// A root lets no link lead out of the folder. It lasts as long as the program.
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, invalid("--serve: %v", err)
	}
	files := http.FileServerFS(publicFiles{root.FS()})
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-cache") // An edit shows at the next load.
		files.ServeHTTP(w, r)
	})
	return routes, nil
}

// publicFiles hides what is easily left in a folder and should not be published, such as .git and keys. It lists no folder.
type publicFiles struct{ fs.FS }

func (p publicFiles) Open(name string) (fs.File, error) {
	// Some file systems ignore case, and dots and spaces at the end.
	kind := path.Ext(strings.ToLower(strings.TrimRight(name, ". ")))
	if name != "." && strings.Contains("/"+name, "/.") || kind == ".key" || kind == ".pem" {
		return nil, fs.ErrNotExist
	}
	if info, err := fs.Stat(p.FS, name); err == nil && info.IsDir() {
		if _, err := fs.Stat(p.FS, path.Join(name, "index.html")); err != nil {
			return nil, fs.ErrNotExist
		}
	}
	return p.FS.Open(name)
}
