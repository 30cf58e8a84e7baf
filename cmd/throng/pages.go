package main

import (
	"log/slog"
	"net/http"

	"github.com/throng/throng/gateway/web"
)

// withPages serves a folder beside a bridge. An empty name serves the bridge alone.
func withPages(bridge http.Handler, folder string, moreKinds []string, log *slog.Logger) (http.Handler, error) {
	routes := http.NewServeMux()
	for _, route := range append([]string{"/peer"}, web.ModuleRoutes...) {
		routes.Handle(route, bridge)
	}
	if folder == "" {
		routes.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write([]byte("This is a Throng bridge. A page imports /throng.js from here, and --serve names a folder of pages.\n"))
		})
		return routes, nil
	}
	public, err := openPageFiles(folder, moreKinds, log)
	if err != nil {
		return nil, err
	}
	files := http.FileServerFS(public)
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-cache") // An edit shows at the next load.
		files.ServeHTTP(w, r)
	})
	return routes, nil
}
