package pass

func (u *unit) expandIntrinsics() {}
