package spirv

// Downgrade returns the module for an older driver.
func (m *Module) Downgrade() ([]byte, error) { return m.Bytes(), nil }
