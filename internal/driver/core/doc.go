// Package core is zeoffload's Level Zero driver, in plain Go and for any kind of device. It has the
// handles, the checks of arguments, command lists and queues, events and fences, the resolution of
// imports, and strict mode. It leaves the device's own work to a back end (package backend).
//
// Each call of the API is a method of the object that its first handle stands for:
//
//	zeCommandListClose(list)        (*CommandList).Close
//	zeMemFree(context, pointer)     (*Context).MemFree
//
// Those methods follow the specification, so their comments say only what it leaves open. Package
// capi calls them, after the checks that internal/ze/table/calls.txt describes. A method's error is
// a spec.Result, or one that Explain turns into a result and a description.
package core
