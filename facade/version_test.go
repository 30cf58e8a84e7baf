package facade_test

import (
	"testing"
	"time"

	"github.com/throng/throng/facade"
)

func TestCompatibleVersionsPlayTogether(t *testing.T) {
	s := newStage(t)
	enter := func(version string, compatible func(string) bool, seeds ...string) person {
		g := s.joinAs(facade.Config{World: "versions", Version: version, Compatible: compatible, Seeds: seeds})
		return person{g, g.spawn(facade.EntityConfig{Interest: 100})}
	}
	family := facade.Versions("1.*", "beta")
	c := crowd{enter("1.0", family), enter("1.1", family), enter("beta", family)}
	next := crowd{enter("10.0", nil), enter("10.0", nil)}
	strict, eager := enter("1.2", nil, c[0].Addr()), enter("2.0", facade.Versions("*"), c[0].Addr())
	s.run(10 * time.Second)
	if version, _ := c[0].VersionOf(c[1].ID()); !c.acquainted() || !next.acquainted() || countOf(c[0].Replicas()) != 2 || version != "1.1" {
		t.Errorf("the family lists %d, and one of it is %q", countOf(c[0].Replicas()), version)
	}
	s.refused(strict.status().Err, facade.ErrVersion)
	s.refused(eager.status().Err, facade.ErrVersion)
}
