package omptarget

// exit plans a target exit data directive, or the end of a target data region.
func (c *construct) exit() error {
	for i := range c.parts {
		p := &c.parts[i]
		if !p.maps() {
			continue
		}
		m := c.table.find(&p.Item)
		if m != nil && (p.size == 0 || p.is(mapImplicit) || m.holdsAll(p.begin, p.end())) {
			p.mapping = m
		} else if p.is(mapPresent) && !c.sharesMemory() {
			return errAbsent(&p.Item)
		}
	}
	return c.release()
}

// release drops the parts' references. It plans the copies back for the mappings that are left
// with none, and for items with the always modifier.
func (c *construct) release() error {
	for i := range c.parts {
		p := &c.parts[i]
		m := p.mapping
		if m == nil {
			continue
		}
		if m.unreferenced() && m.owner != c { // another thread deleted it while the region ran
			p.mapping = nil
			continue
		}
		counter, stamp := m.counter(p.is(mapHold))
		switch {
		case m.origin != mapped || *counter == 0:
			continue
		case p.is(mapDelete):
			*counter = 0
		case *stamp != c.step:
			*counter--
		default:
			continue
		}
		*stamp = c.step
		c.traceExists(&p.Item, m, "decremented")
		if m.unreferenced() {
			c.own(m)
			c.dead = append(c.dead, m)
		}
	}
	for i := range c.parts {
		p := &c.parts[i]
		if m := p.mapping; m != nil && p.is(mapFrom) && (m.unreferenced() || p.is(mapAlways)) {
			c.own(m)
			c.plan(false, m, p.begin, p.end(), p.name)
		}
	}
	return nil
}
