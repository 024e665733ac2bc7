package image

import (
	"fmt"

	"github.com/zeoffload/zeoffload/internal/binfmt/archive"
)

func (p *parser) visitArchive(data []byte, outer scope) error {
	thin := archive.IsThin(data)
	switch {
	case outer.isWholeFile():
		p.subject = "a static library"
	case thin: // its members' paths have no folder to start from
		return p.refuse(finding{what: "a thin archive", advice: "open the thin archive by its own path"}, outer)
	}
	members, err := archive.Parse(data, p.path)
	if err != nil {
		return err
	}
	for _, m := range members {
		if thin {
			p.admit(len(m.Data))
		}
		inner := outer.inside("archive member " + m.Name)
		inner.Member, inner.isMember = m.Name, true
		if err := p.visit(m.Data, inner); err != nil {
			return fmt.Errorf("archive member %q: %w", m.Name, err)
		}
	}
	return nil
}
