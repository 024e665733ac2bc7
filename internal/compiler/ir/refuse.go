package ir

// Refuse makes k a kernel that the device can't run, for a reason. It keeps its place in the module, with no code.
func (m *Module) Refuse(k *Kernel, reason error) {
	f := m.AddFunc(&Func{})
	f.NewBlock().Exit = Exit{Kind: Trap, Text: "the device can't run this kernel"}
	*k = Kernel{Name: k.Name, Func: f, SubgroupSize: 1, Refusal: reason}
}
