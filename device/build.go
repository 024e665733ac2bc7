package device

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeoffload/zeoffload/image"
	"github.com/zeoffload/zeoffload/internal/spirv"
	"github.com/zeoffload/zeoffload/internal/spirv/repair"
	"github.com/zeoffload/zeoffload/internal/support/cache"
	"github.com/zeoffload/zeoffload/internal/support/settings"
	"github.com/zeoffload/zeoffload/internal/ze"
	"github.com/zeoffload/zeoffload/internal/ze/spec"
)

// baseOptions come before all others. Intel's compiler needs the second to let
// the host look globals up; a driver ignores options that it doesn't know.
const baseOptions = "-cl-std=CL2.0 -cl-take-global-address"

// implicitArguments passes a kernel's implicit arguments, such as printf's buffer, to functions
// that are called through a pointer, as every constructor is. For GPUs before Xe-HPG, Intel's
// older compilers don't do that by default, and crash on a function that needs one.
const implicitArguments = "-igc_opts 'EnableGlobalStateBuffer=1'"

// largeBuffers makes kernels use 64-bit offsets. For GPUs before Xe-HPC, Intel's
// compiler otherwise assumes that an argument's buffer is under 4 GiB.
const largeBuffers = "-ze-opt-greater-than-4GB-buffer-required"

// driverSpelling translates the clang options that an image records into the driver's options.
var driverSpelling = strings.NewReplacer(
	"-foffload-fp32-prec-div", "-ze-fp32-correctly-rounded-divide-sqrt",
	"-foffload-fp32-prec-sqrt", "-ze-fp32-correctly-rounded-divide-sqrt",
	"-ftarget-compile-fast", "", // only a hint, and drivers have no common option for it
)

// source returns an image in the form that the device's driver takes.
func (a *Adapter) source(img *image.Image, code *adapted, config *loadConfig) (ze.Source, error) {
	options := []string{baseOptions, driverSpelling.Replace(img.CompileOptions + " " + img.LinkOptions), settings.Current().BuildOptions}
	options = append(options, config.options...)
	old := a.limits.SPIRV != 0 && a.limits.SPIRV < spec.Version(4)
	if old && a.limits.VendorID == intel {
		options = append(options, implicitArguments)
	}
	if a.isLikeGPU() && (a.limits.RelaxedLimits || a.limits.MaxAlloc > 4<<30) {
		options = append(options, largeBuffers)
	}
	options = slices.DeleteFunc(options, func(s string) bool { return strings.TrimSpace(s) == "" })
	s := ze.Source{Code: code.code, Native: code.native, Options: strings.Join(options, " "), Constants: config.constants}
	needsRepair := old || a.limits.Type == spec.DeviceTypeGpu
	switch {
	case strings.ContainsRune(s.Options, 0):
		return s, invalidf("build: the options hold a NUL")
	case img.Format == image.Native && len(s.Constants) > 0:
		return s, invalidf("build: a native binary's specialisation constants were set when it was built")
	case s.Native || !needsRepair && len(s.Constants) == 0:
		return s, nil
	}
	m, err := spirv.Parse(s.Code)
	if err == nil {
		err = checkConstants(m, s.Constants)
	}
	if err == nil && needsRepair {
		s.Code, err = repair.ForDriver(m, old)
	}
	return s, during("build", err)
}

// checkConstants checks the ids and sizes of specialisation constants. The driver can't,
// because Level Zero passes their values without sizes.
func checkConstants(m *spirv.Module, constants []ze.Constant) error {
	sizes := m.SpecConstants()
	for _, c := range constants {
		switch size, ok := sizes[c.ID]; {
		case !ok:
			return invalidf("the image has no specialisation constant %d", c.ID)
		case size != c.Size:
			return invalidf("specialisation constant %d has %d bytes, but got %d", c.ID, size, c.Size)
		}
	}
	return nil
}

// create has the driver build a module, and returns it with the build log.
func (d *Device) create(s ze.Source) (ze.Module, string, error) {
	handle, log, err := d.context.NewModule(s)
	if err != nil {
		return handle, log, &BuildError{Log: log, Err: err}
	}
	return handle, log, nil
}

// build is create with a cache on disk for GPUs. A CPU's binary depends on details of the
// processor that Level Zero doesn't report, so caching it is left to its driver.
func (d *Device) build(img *image.Image, code *adapted, config *loadConfig) (ze.Module, string, error) {
	s, err := d.adapter.source(img, code, config)
	if err != nil {
		return ze.Module{}, "", err
	}
	if s.Native || d.adapter.limits.Type != spec.DeviceTypeGpu {
		return d.create(s)
	}
	store, cacheErr := cache.Open()
	key := d.adapter.cacheKey(s)
	if cacheErr == nil {
		if binary, found := store.Get(key); found {
			if handle, _, err := d.create(ze.Source{Code: binary, Native: true, Options: s.Options}); err == nil {
				return handle, "loaded from the cache", nil
			}
		}
	}
	handle, log, err := d.create(s)
	if err != nil {
		return handle, log, err
	}
	var binary []byte
	if cacheErr == nil {
		binary, cacheErr = handle.NativeBinary()
	}
	if cacheErr == nil {
		cacheErr = store.Put(key, binary)
	}
	if cacheErr != nil {
		log = strings.TrimSpace(log + "\nnot cached: " + cacheErr.Error())
	}
	return handle, log, nil
}

// cacheKey covers everything that is known to affect the binary.
func (a *Adapter) cacheKey(s ze.Source) cache.Key {
	p := &a.limits
	build := fmt.Appendf(nil, "%x %d %d %x %x %q %q %v", p.DriverUUID, p.DriverVersion, p.API, p.VendorID, p.DeviceID, p.Name, s.Options, s.Constants)
	return cache.KeyOf(build, compilerState(), s.Code)
}

// compilerState returns what can change the output of Intel's compiler while the driver's
// version stays the same: its environment variables, and its library, which is packaged separately.
func compilerState() (state []byte) {
	debugging := os.Getenv("NEOReadDebugKeys") != ""
	for _, setting := range slices.Sorted(slices.Values(os.Environ())) {
		name, _, _ := strings.Cut(setting, "=")
		prefixed := strings.HasPrefix(name, "IGC_") || strings.HasPrefix(name, "NEO") || strings.HasPrefix(name, "ZET_")
		// The driver's debug keys have no prefix, but unlike most variables they are in mixed case.
		if prefixed || debugging && name != strings.ToUpper(name) {
			state = fmt.Appendf(state, "%q", setting)
		}
	}
	for _, folder := range append(filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")), "/usr/local/lib", "/usr/lib*", "/usr/lib/*-linux-gnu") {
		paths, _ := filepath.Glob(filepath.Join(folder, "libigc.so.?")) // a malformed pattern just has no match
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil {
				state = fmt.Appendf(state, "%q %d %d", path, info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	return state
}
