package demo

import (
	"embed"
	"encoding/json"
	"io/fs"
	"net/http"

	"github.com/throng/throng/gateway/web"
)

const longestAction = 1 << 10

//go:embed page
var page embed.FS

// Handler serves the page, its bridge, the truth and the buttons.
func (d *Demo) Handler() http.Handler {
	files, _ := fs.Sub(page, "page") // It is embedded.
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServerFS(files))
	for _, route := range web.ModuleRoutes {
		routes.Handle("GET "+route, d.bridge)
	}
	routes.Handle("GET /peer", d.bridge)
	routes.HandleFunc("GET /truth", d.serveTruth)
	routes.HandleFunc("POST /actions/{name}", d.serveAction)
	guarded := http.NewCrossOriginProtection().Handler(routes)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !web.IsLiteralHost(r.Host) {
			http.Error(w, "open the demo by its IP address, or as localhost", http.StatusForbidden)
			return
		}
		w.Header().Set("Content-Security-Policy", "default-src 'self'; connect-src 'self' ws:; frame-ancestors 'none'")
		w.Header().Set("Cache-Control", "no-cache")
		guarded.ServeHTTP(w, r)
	})
}

func (d *Demo) serveTruth(w http.ResponseWriter, _ *http.Request) {
	picture, err := d.pictureJSON()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(picture) // The page has gone.
}

func (d *Demo) serveAction(w http.ResponseWriter, r *http.Request) {
	var action struct {
		On   bool
		X, Y float64
	}
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, longestAction)).Decode(&action); err != nil {
		http.Error(w, `an action is JSON, such as {"on": true}`, http.StatusBadRequest)
		return
	}
	switch r.PathValue("name") {
	case "crowd":
		d.setCrowd(action.On, point{action.X, action.Y})
	case "lag":
		d.setLag(action.On)
	case "crash":
		if err := d.crash(); err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
		}
	default:
		http.NotFound(w, r)
	}
}
