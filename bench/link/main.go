// Command link compares the speed of zeoffload link and spirv-link, on programs of 10 and 100 files.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/zeoffload/zeoffload/internal/testing/bench"
	"github.com/zeoffload/zeoffload/internal/testing/testenv"
)

// functions is the number of functions that each file defines.
const functions = 100

func main() {
	command := flag.String("zeoffload", "bin/zeoffload", "the command")
	flag.Parse()
	dir := bench.Must(os.MkdirTemp("", "zeoffload-bench-"))
	defer func() { bench.Check(os.RemoveAll(dir)) }()
	var files []string
	for i := range 100 {
		files = append(files, compile(dir, i))
	}
	linkers := []struct {
		name  string
		words []string
	}{
		{"zeoffload", []string{*command, "link"}},
		{"Debian's spirv-link", []string{"/usr/bin/spirv-link", "--create-library"}},
		{"conda-forge's", []string{testenv.ToolPath("clang23", "bin", "spirv-link"), "--create-library"}},
	}
	var table bench.Table
	var memory strings.Builder
	for _, count := range []int{10, 100} {
		var contenders []bench.Contender
		peaks := make([]int64, len(linkers))
		for i, linker := range linkers {
			contenders = append(contenders, bench.Contender{Name: linker.name, Run: func() error {
				cmd := exec.Command(linker.words[0], linker.words[1:]...)
				cmd.Args = append(append(cmd.Args, files[:count]...), "-o", filepath.Join(dir, "linked.spv"))
				if log, err := cmd.CombinedOutput(); err != nil {
					return fmt.Errorf("%w\n%s", err, log)
				}
				peaks[i] = max(peaks[i], cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
				return nil
			}})
		}
		title := fmt.Sprintf("%d files of %d KiB", count, bench.Must(os.Stat(files[1])).Size()>>10)
		table.Add(title, bench.Must(bench.Compare(3*time.Second, contenders...)))
		fmt.Fprintf(&memory, "peak memory, %d files:", count)
		for i, linker := range linkers {
			fmt.Fprintf(&memory, "  %s %d MiB", linker.name, peaks[i]>>10)
		}
		memory.WriteString("\n")
	}
	bench.Check(table.Print(os.Stdout))
	fmt.Print(memory.String())
}

// compile builds one file, and returns the path of its image. Each of its functions calls one in the previous
// file. It is built by plain clang, and its functions take no pointers, so that spirv-link accepts it.
func compile(dir string, file int) string {
	var source strings.Builder
	for f := range functions {
		earlier := "x"
		if file > 0 {
			fmt.Fprintf(&source, "float f%d_%d(float);\n", file-1, f)
			earlier = fmt.Sprintf("f%d_%d(x)", file-1, f)
		}
		fmt.Fprintf(&source, "global float total%[1]d_%[2]d;\n"+
			"float f%[1]d_%[2]d(float x) {\n"+
			"  for (int i = 0; i < x; i++) x = x > %[2]d ? sqrt(x + i) : (i + %[1]d) * total%[1]d_%[2]d;\n"+
			"  return total%[1]d_%[2]d += %[3]s;\n}\n", file, f, earlier)
	}
	fmt.Fprintf(&source, "kernel void k%[1]d(global float *p) { p[0] = f%[1]d_0(p[1]); }\n", file)
	path := filepath.Join(dir, fmt.Sprint(file, ".spv"))
	cmd := exec.Command(testenv.ToolPath("clang23", "bin", "clang"), "-O1", "-cl-std=CL2.0", "--target=spirv64", "-x", "cl", "-c", "-", "-o", path)
	cmd.Stdin, cmd.Stderr = strings.NewReader(source.String()), os.Stderr
	bench.Check(cmd.Run())
	return path
}
