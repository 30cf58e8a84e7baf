package session

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/throng/throng/facade"
)

// A page gives and gets typed values as JSON, and they travel as every language's do. JSON lacks two things: bytes are an
// object with only this key, and a vector's fields are in lower case, as those of a page's poses.
const bytesKey = "$bytes"

const typed facade.Property[any] = "value"

// A vector has the first two, three or four of these.
var axes = []string{"x", "y", "z", "w"}

func (m *call) encodeValues() (err error) {
	if m.Value != nil {
		if m.Data, err = encodeValue(m.Value); err != nil {
			return err
		}
	}
	for name, value := range m.Values {
		if m.Properties == nil {
			m.Properties = map[string][]byte{}
		}
		if m.Properties[name], err = encodeValue(value); err != nil {
			return err
		}
	}
	return nil
}

func encodeValue(text json.RawMessage) ([]byte, error) {
	var value any
	if err := json.Unmarshal(text, &value); err != nil {
		return nil, errors.New("a value has a number that is too large")
	}
	return typed.Encode(fromJSON(value))
}

func fromJSON(value any) any {
	switch v := value.(type) {
	case float64:
		if v == math.Trunc(v) && math.Abs(v) < math.MaxInt64 {
			return int64(v)
		}
	case []any:
		for i := range v {
			v[i] = fromJSON(v[i])
		}
	case map[string]any:
		if text, ok := v[bytesKey].(string); ok && len(v) == 1 {
			if bytes, err := base64.StdEncoding.DecodeString(text); err == nil {
				return bytes
			}
		}
		if vector, ok := vectorIn(v, strings.ToLower, strings.ToUpper); ok {
			return vector
		}
		for key := range v {
			v[key] = fromJSON(v[key])
		}
	}
	return value
}

// vectorIn returns a vector with its fields in the other case.
func vectorIn(fields map[string]any, from, to func(string) string) (map[string]any, bool) {
	if len(fields) < 2 || len(fields) > len(axes) {
		return nil, false
	}
	vector := map[string]any{}
	for _, axis := range axes[:len(fields)] {
		number, ok := fields[from(axis)].(float64)
		if vector[to(axis)] = number; !ok {
			return nil, false
		}
	}
	return vector, true
}

func (n *Notice) decodeValues() {
	if !n.blob {
		n.Value = decodeValue(n.Data)
	}
	for name, data := range n.Properties {
		if value := decodeValue(data); value != nil {
			if n.Values == nil {
				n.Values = map[string]json.RawMessage{}
			}
			n.Values[name] = value
		}
	}
}

// decodeValue returns nil for what is no value, or none that JSON can hold, such as NaN.
func decodeValue(data []byte) json.RawMessage {
	value, ok := typed.Decode(data)
	if !ok {
		return nil
	}
	text, _ := json.Marshal(toJSON(value))
	return text
}

func toJSON(value any) any {
	switch v := value.(type) {
	case []byte:
		return map[string]any{bytesKey: v}
	case []any:
		for i := range v {
			v[i] = toJSON(v[i])
		}
	case map[any]any:
		fields := make(map[string]any, len(v))
		for key, item := range v {
			fields[fmt.Sprint(key)] = toJSON(item)
		}
		if vector, ok := vectorIn(fields, strings.ToUpper, strings.ToLower); ok {
			return vector
		}
		return fields
	}
	return value
}
