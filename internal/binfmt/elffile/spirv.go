package elffile

// EmbeddedSPIRV returns the SPIR-V that a driver's native binary holds, or nil.
func EmbeddedSPIRV(binary []byte) []byte {
	f, err := Open(binary)
	if err != nil {
		return nil
	}
	section := f.SectionByType(SectionSPIRV)
	if section == nil {
		return nil
	}
	code, _ := f.Contents(section) // Open has checked every section
	return code
}
