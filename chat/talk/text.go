package talk

import (
	"fmt"
	"unicode/utf8"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/limits"
)

// CheckText says why a text may not be sent, or shown.
func CheckText(text string) error {
	if len(text) > limits.Text {
		return fmt.Errorf("%w: the text has %d bytes, and the limit is %d", failure.ErrTooLarge, len(text), limits.Text)
	}
	if !utf8.ValidString(text) {
		return fmt.Errorf("%w: the text %.40q is not UTF-8", failure.ErrInvalid, text)
	}
	return nil
}
