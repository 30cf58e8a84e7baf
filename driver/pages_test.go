package driver

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/throng/throng/internal/origin"
)

func TestASiteOnTheInternetDoesNotReachAPrivateNodeThroughItsVisitors(t *testing.T) {
	for _, c := range []struct {
		from, site    string
		pages, wanted bool
	}{
		{"203.0.113.9:1", "https://any.example", true, true},
		{"203.0.113.9:1", "https://any.example", false, false},
		{"127.0.0.1:1", "https://any.example", true, false},
		{"192.168.1.2:1", "http://203.0.113.9", true, false},
		{"192.168.1.2:1", "http://localhost.any.example", true, false},
		{"192.168.1.2:1", "null", true, false},
		{"192.168.1.2:1", "https://game.example", true, true},
		{"192.168.1.2:1", "http://192.168.1.3:8000", true, true},
		{"[::1]:1", "http://localhost:5173", true, true},
	} {
		request := httptest.NewRequest(http.MethodGet, peerListPath, nil)
		request.RemoteAddr = c.from
		request.Header.Set("Origin", c.site)
		d := &Driver{config: Config{Pages: c.pages, Origins: origin.List{"https://game.example"}}}
		if d.takesPage(request) != c.wanted {
			t.Errorf("%+v", c)
		}
	}
}

func TestTakingPagesNeedsTheirPackage(t *testing.T) {
	if _, err := Listen(Config{Key: make([]byte, 64), Pages: true}); !errors.Is(err, errNoChannels) {
		t.Error(err)
	}
}
