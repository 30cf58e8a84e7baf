package main

import (
	"io/fs"
	"net/http"
	"os"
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
	routes.Handle("/", http.FileServerFS(publicFiles{root.FS()}))
	return routes, nil
}

// publicFiles hides what is easily left in a folder and should not be published, such as .git and keys.
type publicFiles struct{ fs.FS }

func (p publicFiles) Open(name string) (fs.File, error) {
	if name != "." && strings.Contains("/"+name, "/.") || strings.HasSuffix(name, ".key") || strings.HasSuffix(name, ".pem") {
		return nil, fs.ErrNotExist
	}
	return p.FS.Open(name)
}
