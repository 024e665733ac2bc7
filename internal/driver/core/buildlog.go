package core

import "github.com/zeoffload/zeoffload/internal/ze/spec"

// ModuleBuildLog is a ze_module_build_log_handle_t.
type ModuleBuildLog struct {
	handle spec.ModuleBuildLogHandle
	text   string
}

// giveLog stores a new log in out, if the client asked for one. After a failure the log is the reason.
func giveLog(out *spec.ModuleBuildLogHandle, text string, failure error) {
	if out == nil {
		return
	}
	if failure != nil {
		text = failure.Error()
	}
	log := &ModuleBuildLog{text: text}
	log.handle = buildLogs.add(log)
	*out = log.handle
}

// GetString is zeModuleBuildLogGetString.
func (l *ModuleBuildLog) GetString(size *uintptr, out *byte) error {
	Enumerate(size, out, cString(l.text))
	return nil
}

// Destroy is zeModuleBuildLogDestroy.
func (l *ModuleBuildLog) Destroy() error { return buildLogs.remove(l.handle) }
