// Package layers holds the test that imports point one way, as docs/design.md draws them.
package layers

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

const module = "github.com/zeoffload/zeoffload/"

// api is package plugin and the packages whose types it uses.
const api = "plugin backend device image ctordtor elfscan "

// mayImport gives what each layer may import, besides its own subfolders. "C" is cgo.
// Any other internal package is a helper, whose imports count as its importer's.
var mayImport = map[string]string{
	"internal/spirv":              "elfscan",
	"internal/openmp":             "elfscan internal/spirv",
	"internal/prepare":            "image elfscan ctordtor internal/spirv internal/openmp",
	"internal/toolchain":          "C image elfscan internal/spirv internal/prepare",
	"internal/ze":                 "C",
	"internal/compiler":           "internal/spirv",
	"internal/driver":             "C backend internal/spirv internal/ze internal/backend/cpu internal/backend/opencl",
	"internal/backend/cpu":        "C backend internal/spirv internal/compiler internal/openmp",
	"internal/backend/opencl":     "C backend elfscan internal/spirv",
	"backend":                     "",
	"elfscan":                     "",
	"image":                       "elfscan internal/spirv",
	"ctordtor":                    "elfscan",
	"device":                      "image elfscan internal/spirv internal/ze",
	"plugin":                      api + "internal/spirv internal/prepare internal/openmp internal/ze internal/driver",
	"backendtest":                 api + "internal/spirv internal/ze internal/driver",
	"plugintest":                  api,
	"internal/cli":                api + "internal/spirv internal/toolchain internal/prepare",
	"harness":                     api + "C internal/cli internal/prepare internal/toolchain",
	"internal/offload/omptarget":  api + "internal/spirv internal/prepare internal/openmp",
	"internal/offload/liboffload": api + "internal/spirv",
	"cmd/zeoffload":               "harness",
	"libzeoffload":                api + "C internal/offload/omptarget internal/offload/liboffload internal/driver internal/backend/cpu",
	"cmd/libzeoffload":            "libzeoffload",
	"cmd/libzeoffload_clang":      "C internal/toolchain",
	"cmd/zeoffload-clang-tools":   "internal/toolchain",
	"examples":                    api + "C harness",
}

// forTests are the folders that nothing of the product may import.
var forTests = []string{"bench", "internal/testing"}

func within(pkg, folder string) bool { return strings.HasPrefix(pkg+"/", folder+"/") }

func isForTests(pkg string) bool {
	return slices.ContainsFunc(forTests, func(folder string) bool { return within(pkg, folder) })
}

// layerOf returns "" for a helper.
func layerOf(pkg string) string {
	for layer := range mayImport {
		if within(pkg, layer) {
			return layer
		}
	}
	if within(pkg, "internal") {
		return ""
	}
	return pkg
}

// graph is the imports of each package, within the module.
type graph map[string][]string

func (g graph) violations() (found []string) {
	for pkg := range g {
		layer := layerOf(pkg)
		if _, known := mayImport[layer]; !known && layer != "" && !isForTests(pkg) {
			found = append(found, pkg+" is in no layer")
		} else if known && !isForTests(pkg) {
			found = append(found, g.follow(layer, pkg, pkg)...)
		}
	}
	slices.Sort(found)
	return found
}

func (g graph) follow(layer, pkg, route string) (found []string) {
	for _, next := range g[pkg] {
		switch to := layerOf(next); {
		case isForTests(next), layer == "examples" && within(next, "internal"):
			found = append(found, route+" imports "+next)
		case layer == "internal/compiler" && within(next, "internal/backend"): // even a helper there
			found = append(found, route+" imports "+next)
		case to == "":
			found = append(found, g.follow(layer, next, route+" imports "+next+", which")...)
		case to != layer && !slices.Contains(strings.Fields(mayImport[layer]), to):
			found = append(found, route+" imports "+next)
		}
	}
	return found
}

func TestImportsPointAsTheDesignDrawsThem(t *testing.T) {
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	list.Dir = testenv.Path()
	out, err := list.Output()
	testenv.Check(t, err)
	g := graph{}
	for line := range strings.Lines(string(out)) {
		var ours []string
		for _, path := range strings.Fields(line) {
			if pkg, ok := strings.CutPrefix(path, module); ok || path == "C" {
				ours = append(ours, pkg)
			}
		}
		g[ours[0]] = ours[1:]
	}
	if !slices.Contains(g["plugin"], "device") {
		t.Fatalf("go list gave %s", out)
	}
	for _, violation := range g.violations() {
		t.Error(violation)
	}
}

// Another back end is to reuse lowering and optimisation, so they may know of none.
func TestTheCompilerMayImportNoBackEnd(t *testing.T) {
	for _, backEnd := range []string{"backend", "internal/backend/full", "internal/backend/cpu/abi", "internal/backend/opencl"} {
		found := graph{"internal/compiler/lower": {backEnd}}.violations()
		if !slices.Equal(found, []string{"internal/compiler/lower imports " + backEnd}) {
			t.Errorf("%s: got %q", backEnd, found)
		}
	}
}

func TestAWrongImportIsFound(t *testing.T) {
	got := graph{
		"image": {"internal/helper", "internal/spirv"}, "internal/helper": {"device", "C"},
		"device": {"internal/backend/cpu/exec", "internal/testing/testenv"}, "examples/x": {"internal/support/errkind"}, "novelty": nil,
	}.violations()
	want := []string{
		"device imports internal/backend/cpu/exec", "device imports internal/testing/testenv", "examples/x imports internal/support/errkind",
		"image imports internal/helper, which imports C", "image imports internal/helper, which imports device", "novelty is in no layer",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
