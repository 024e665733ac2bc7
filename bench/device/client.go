package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/zeoffload/zeoffload/internal/testing/bench"
)

// client is client/client.c, running on libze_cpu.so behind the system's loader.
type client struct {
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

func startClient(program, driver string) *client {
	c := &client{cmd: exec.Command(program, "bench/device/kernels.spv")}
	c.cmd.Env, c.cmd.Stderr = append(os.Environ(), "ZE_ENABLE_ALT_DRIVERS="+bench.Must(filepath.Abs(driver))), os.Stderr
	c.in, c.out = bench.Must(c.cmd.StdinPipe()), bufio.NewReader(bench.Must(c.cmd.StdoutPipe()))
	bench.Check(c.cmd.Start())
	return c
}

// do returns the CPU time that the client has used in all.
func (c *client) do(work string, count int) (time.Duration, error) {
	var microseconds time.Duration
	_, err := fmt.Fprintln(c.in, work, count)
	if err == nil {
		_, err = fmt.Fscanln(c.out, &microseconds)
	}
	return microseconds * time.Microsecond, err
}

func (c *client) contender(name, work string) bench.Contender {
	return bench.Contender{Name: name, Run: func() error {
		_, err := c.do(work, batch)
		return err
	}}
}

func (c *client) close() error { return errors.Join(c.in.Close(), c.cmd.Wait()) }
