package static

import (
	"slices"
	"testing"

	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/proto"
)

func TestListsKeepTheOrderOfTilesInLessThanAByteEach(t *testing.T) {
	keys := slices.Collect(around(7, geom.Vec{X: -1e6, Y: 30, Z: 500}, 600, keptWithin, 0, 1000))[:followSize]
	m := &proto.Follow{Add: listsOf(keys)}
	if got, ok := keysOf(m.GetAdd()); !ok || !slices.Equal(got, keys) || proto.Size(m) > len(keys) {
		t.Errorf("%d tiles take %d bytes, and come back as %d", len(keys), proto.Size(m), len(got))
	}
}

func FuzzTileLists(f *testing.F) {
	for _, steps := range [][]int64{{0, 0, 1, 3, 1, 0, -3, 0}, {0, 0, 0, followSize}, {0, 0, 0, -1}, {0, 0, 0, 1 << 62}, {1, 2, 3}} {
		f.Add(proto.Encode(&proto.Follow{Add: []*proto.TileList{{Steps: steps}}}))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m := &proto.Follow{}
		proto.Decode(data, m)
		keys, _ := keysOf(m.GetAdd())
		if again, ok := keysOf(listsOf(keys)); !ok || len(keys) > followSize || !slices.Equal(again, keys) {
			t.Errorf("%d tiles come back as %d", len(keys), len(again))
		}
	})
}
