// Command openmp times one OpenMP program on lib/libomptarget.so and on LLVM's
// x86 host plugin. Run it from the repository's root, after make build.
package main

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/zeoffload/zeoffload/internal/testing/bench"
	"github.com/zeoffload/zeoffload/internal/testing/clang"
)

// server is a running copy of program/regions.c, which takes orders on its standard input.
type server struct {
	name    string
	cmd     *exec.Cmd
	orders  io.WriteCloser
	answers *bufio.Reader
}

func start(name, program string) *server {
	s := &server{name: name, cmd: exec.Command(program)}
	// Without KMP_BLOCKTIME, libomp's idle threads would keep spinning while the other contenders run.
	s.cmd.Env = append(os.Environ(), "OMP_TARGET_OFFLOAD=mandatory", "KMP_BLOCKTIME=5")
	s.cmd.Stderr = os.Stderr
	s.orders = bench.Must(s.cmd.StdinPipe())
	s.answers = bufio.NewReader(bench.Must(s.cmd.StdoutPipe()))
	bench.Check(s.cmd.Start())
	return s
}

func (s *server) do(work string, count int) error {
	if _, err := fmt.Fprintln(s.orders, work, count); err != nil {
		return err
	}
	_, err := s.answers.ReadString('\n')
	return err
}

func main() {
	budget := flag.Duration("budget", 2*time.Second, "the time for each row")
	flag.Parse()
	lib := bench.Must(filepath.Abs("lib"))
	dir := bench.Must(os.MkdirTemp("", "zeoffload-bench-"))
	build := func(c clang.Compiler, name string) string {
		program := filepath.Join(dir, name)
		bench.Check(c.Build(lib, "bench/openmp/program/regions.c", program))
		return program
	}
	peer := build(clang.HostPlugin, "peer")
	for _, c := range []clang.Compiler{clang.V22, clang.V23} {
		if err := c.Find(); err != nil {
			fmt.Printf("%s is left out: %v\n", c.Name, err)
			continue
		}
		compare(*budget, start("zeoffload, "+c.Name, build(c, c.Name)), start("LLVM 22 x86", peer))
	}
	bench.Check(os.RemoveAll(dir))
}

func compare(budget time.Duration, servers ...*server) {
	var table bench.Table
	// Each batch is long enough to make the cost of the pipe negligible.
	row := func(title, work string, batch int) {
		var contenders []bench.Contender
		for _, s := range servers {
			contenders = append(contenders, bench.Contender{Name: s.name, Run: func() error { return s.do(work, batch) }})
		}
		results := bench.Must(bench.Compare(budget, contenders...))
		for i := range results {
			results[i].Median /= time.Duration(batch)
		}
		table.Add(title, results)
	}
	row("empty region", "empty", 2000)
	row("region with 4 KiB mapped", "page", 1000)
	row("triad, 4 Mi doubles", "triad", 2)
	row("dot product, 4 Mi doubles", "dot", 2)
	row("checksum of 1 MiB, read by bytes", "bytes", 10)
	for ranges := 100; ranges <= 100_000; ranges *= 10 {
		for _, s := range servers {
			bench.Check(s.do("map", ranges))
		}
		row(fmt.Sprintf("look-up in %d ranges", ranges), "look", 10_000)
	}
	for _, s := range servers {
		bench.Check(s.orders.Close())
		bench.Check(s.cmd.Wait())
	}
	bench.Check(table.Print(os.Stdout))
	fmt.Println()
}
