package engine

import (
	"bytes"
	"crypto/sha256"
	"slices"
	"testing"
	"time"

	"github.com/throng/throng/proto"
	"github.com/throng/throng/replication/blob"
	"github.com/throng/throng/replication/view"
)

// serve has a peer answer all that it has been asked about a blob of some chunks, each of which it may alter.
func (p *scripted) serve(data []byte, alter func(index uint32, piece []byte)) {
	pieces := [][]byte{nil}
	for chunk := range slices.Chunk(data, 8<<10) {
		sum := sha256.Sum256(chunk)
		pieces[0] = append(pieces[0], sum[:]...)
		pieces = append(pieces, chunk)
	}
	asked := p.messages
	p.messages = nil
	for _, m := range asked {
		answer := &proto.BlobMessage{Reference: m.GetBlob().GetReference()}
		switch body := m.GetBlob().GetBody().(type) {
		case *proto.BlobMessage_Have:
			answer.Body = &proto.BlobMessage_Have{Have: &proto.Pieces{Bitmap: []byte{1<<len(pieces) - 1}}}
		case *proto.BlobMessage_Get:
			piece := bytes.Clone(pieces[body.Get])
			alter(body.Get, piece)
			answer.Body = &proto.BlobMessage_Piece{Piece: &proto.Piece{Index: body.Get, Data: piece}}
		default:
			continue
		}
		p.send(&proto.Message{Body: &proto.Message_Blob{Blob: answer}})
	}
}

func TestAWrongByteOfABlobIsCaught(t *testing.T) {
	data := bytes.Repeat([]byte("avatar"), 3000)
	reference := blob.Of(data).Reference()
	for wrong := range uint32(4) {
		s := newStage(t)
		owner, liar := s.greet(1), s.greet(2)
		owner.send(owner.update(1, spawnAt(owner.entity(1), 10)))
		owner.send(owner.update(1, firstProperty("face", reference[:])))
		liar.send(liar.update(1, spawnAt(liar.entity(1), 20)))
		s.run(200 * time.Millisecond)
		s.shown(owner.entity(1))
		if err := s.Fetch(s.clock, owner.entity(1), "face"); err != nil {
			t.Fatal(err)
		}
		var results []*blob.Result
		play := func(answer func()) {
			for range 10 {
				s.run(100 * time.Millisecond)
				answer()
				s.Replicator().View().Poll(s.clock, func(n view.Notice, _ view.Snapshot) {
					if result, ok := n.Content.(*blob.Result); ok {
						results = append(results, result)
					}
				})
			}
		}
		play(func() {
			liar.serve(data, func(index uint32, piece []byte) {
				if index == wrong {
					piece[len(piece)-1]++
				}
			})
		})
		if len(results) > 0 || s.Counters().Rejected != 1 {
			t.Fatalf("with piece %d wrong, there are %d results and %d rejections", wrong, len(results), s.Counters().Rejected)
		}
		play(func() { owner.serve(data, func(uint32, []byte) {}) })
		if len(results) != 1 || !bytes.Equal(results[0].Data, data) {
			t.Errorf("with piece %d wrong, the owner has not made up for it: %d results", wrong, len(results))
		}
	}
}
