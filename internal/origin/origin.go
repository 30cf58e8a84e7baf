// Package origin reads lists of the web sites whose pages may connect. It imports only from internal.
package origin

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/throng/throng/internal/failure"
)

// A List has origins as browsers write them: in lower case, with no path and no default port.
type List []string

// Parse takes origins as users write them, and "*" for any.
func Parse(given []string) (parsed List, err error) {
	for _, text := range given {
		if text == "*" {
			return List{text}, nil
		}
		u, err := url.Parse(strings.ToLower(strings.TrimSuffix(text, "/")))
		if err != nil || u.Host == "" || strings.Contains(u.Host, "*") || *u != (url.URL{Scheme: u.Scheme, Host: u.Host}) || u.Scheme == "" {
			return nil, fmt.Errorf("%w origin %.80q: write a scheme and a host, such as https://game.example.org", failure.ErrInvalid, text)
		}
		if u.Scheme == "http" && u.Port() == "80" || u.Scheme == "https" && u.Port() == "443" {
			u.Host = strings.TrimSuffix(u.Host, ":"+u.Port())
		}
		parsed = append(parsed, u.String())
	}
	return parsed, nil
}

// Has takes the Origin header of a request.
func (l List) Has(origin string) bool {
	return slices.Contains(l, "*") || slices.Contains(l, strings.ToLower(origin))
}
