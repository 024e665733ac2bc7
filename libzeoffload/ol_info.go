package libzeoffload

// #include "ol_bridge.h"
import "C"

import (
	"unsafe"

	ol "github.com/zeoffload/zeoffload/internal/offload/liboffload"
)

func olInfo(query ol.Query, of word, property C.uint32_t, size word, out unsafe.Pointer) olResult {
	return olCall(func(s *ol.Session) error {
		return s.GetInfo(query, ol.Handle(of), uint32(property), uint64(size), (*byte)(out))
	})
}

func olInfoSize(query ol.Query, of word, property C.uint32_t, out unsafe.Pointer) olResult {
	return olCall(func(s *ol.Session) error {
		return s.GetInfoSize(query, ol.Handle(of), uint32(property), (*uint64)(out))
	})
}

//export zeo_olGetPlatformInfo
func zeo_olGetPlatformInfo(of C.zeo_word, property C.uint32_t, size C.zeo_word, out unsafe.Pointer) *C.zeo_ol_error {
	return olInfo((*ol.Session).PlatformInfo, of, property, size, out)
}

//export zeo_olGetPlatformInfoSize
func zeo_olGetPlatformInfoSize(of C.zeo_word, property C.uint32_t, out unsafe.Pointer) *C.zeo_ol_error {
	return olInfoSize((*ol.Session).PlatformInfo, of, property, out)
}

//export zeo_olGetDeviceInfo
func zeo_olGetDeviceInfo(of C.zeo_word, property C.uint32_t, size C.zeo_word, out unsafe.Pointer) *C.zeo_ol_error {
	return olInfo((*ol.Session).DeviceInfo, of, property, size, out)
}

//export zeo_olGetDeviceInfoSize
func zeo_olGetDeviceInfoSize(of C.zeo_word, property C.uint32_t, out unsafe.Pointer) *C.zeo_ol_error {
	return olInfoSize((*ol.Session).DeviceInfo, of, property, out)
}

//export zeo_olGetMemInfo
func zeo_olGetMemInfo(of C.zeo_word, property C.uint32_t, size C.zeo_word, out unsafe.Pointer) *C.zeo_ol_error {
	return olInfo((*ol.Session).MemInfo, of, property, size, out)
}

//export zeo_olGetMemInfoSize
func zeo_olGetMemInfoSize(of C.zeo_word, property C.uint32_t, out unsafe.Pointer) *C.zeo_ol_error {
	return olInfoSize((*ol.Session).MemInfo, of, property, out)
}

//export zeo_olGetQueueInfo
func zeo_olGetQueueInfo(of C.zeo_word, property C.uint32_t, size C.zeo_word, out unsafe.Pointer) *C.zeo_ol_error {
	return olInfo((*ol.Session).QueueInfo, of, property, size, out)
}

//export zeo_olGetQueueInfoSize
func zeo_olGetQueueInfoSize(of C.zeo_word, property C.uint32_t, out unsafe.Pointer) *C.zeo_ol_error {
	return olInfoSize((*ol.Session).QueueInfo, of, property, out)
}

//export zeo_olGetEventInfo
func zeo_olGetEventInfo(of C.zeo_word, property C.uint32_t, size C.zeo_word, out unsafe.Pointer) *C.zeo_ol_error {
	return olInfo((*ol.Session).EventInfo, of, property, size, out)
}

//export zeo_olGetEventInfoSize
func zeo_olGetEventInfoSize(of C.zeo_word, property C.uint32_t, out unsafe.Pointer) *C.zeo_ol_error {
	return olInfoSize((*ol.Session).EventInfo, of, property, out)
}

//export zeo_olGetSymbolInfo
func zeo_olGetSymbolInfo(of C.zeo_word, property C.uint32_t, size C.zeo_word, out unsafe.Pointer) *C.zeo_ol_error {
	return olInfo((*ol.Session).SymbolInfo, of, property, size, out)
}

//export zeo_olGetSymbolInfoSize
func zeo_olGetSymbolInfoSize(of C.zeo_word, property C.uint32_t, out unsafe.Pointer) *C.zeo_ol_error {
	return olInfoSize((*ol.Session).SymbolInfo, of, property, out)
}
