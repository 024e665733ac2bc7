// Package private lets a public package offer an API to the rest of this module
// without exporting it. Go has no such visibility of its own.
//
// The public package puts the API's methods on an unexported type, and embeds a
// Key to that type in one of its exported types:
//
//	type extras struct{}
//	func (extras) Reset(w *Widget) { ... }
//
//	type key struct{ private.Key[extras] }
//	type Widget struct{ key; ... }
//
// Code that may import this package then calls private.API(widget).Reset(widget).
// The calls are type-checked, and neither go doc nor another module sees them.
package private

// Key marks the type that embeds it as the way to an API of type T.
type Key[T ~struct{}] struct{}

func (Key[T]) api() T { return T{} }

// API returns the API whose Key the holder embeds.
func API[T ~struct{}](holder interface{ api() T }) T { return holder.api() }
