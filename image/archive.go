package image

import (
	"fmt"

	"github.com/zeoffload/zeoffload/internal/binfmt/archive"
)

// visitArchive visits each member of a static library.
func (p *parser) visitArchive(data []byte, outer scope) error {
	thin := archive.IsThin(data)
	switch {
	case outer.isWholeFile():
		p.subject = "a static library"
	case thin: // inside another file, there is no folder to resolve its members' paths against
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
		inner.Member = m.Name
		inner.isMember = true
		if err := p.visit(m.Data, inner); err != nil {
			return fmt.Errorf("archive member %q: %w", m.Name, err)
		}
	}
	return nil
}
