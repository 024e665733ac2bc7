// Package testcase reads, judges and updates the TOML files of `zeoffload
// test`. docs/testing.md describes the format.
package testcase

import (
	"slices"
	"time"

	"github.com/zeoffload/zeoffload/internal/cli/job"
	"github.com/zeoffload/zeoffload/internal/cli/values"
	"github.com/zeoffload/zeoffload/internal/support/infile"
)

const (
	version     = 1
	maxFileSize = 1 << 20 // more numbers than that belong in binary files
)

// Case is one file.
type Case struct {
	// Timeout is nil if the case sets none.
	Timeout *time.Duration

	doc       *document
	job       job.Job
	eachImage []string
	buffers   map[string]int // the named ones, as indexes into the job's
	expects   []expect

	output, error *node // nil if absent
	anyOrder      bool
}

// expect is what a buffer or a global should hold.
type expect struct {
	at        *node
	slot      slot
	want      values.Array // without Data if it is in a file, or not recorded yet
	file      string
	tolerance values.Tolerance
}

// slot identifies a job.Value.
type slot struct {
	buffer bool
	index  int
}

// Read reads a case. An error starts with the file and the line.
func Read(path string) (*Case, error) {
	data, err := infile.Read(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	return parse(path, data)
}

// Jobs returns one job, or one for each of each_image. That image is the job's last.
func (c *Case) Jobs() []job.Job {
	jobs := slices.Repeat([]job.Job{c.job}, max(len(c.eachImage), 1))
	for i, path := range c.eachImage {
		jobs[i].Images = append(slices.Clip(c.job.Images), job.Image{Path: path, Index: job.Any})
	}
	return jobs
}

// inputs lists the files that go into the case's jobs.
func (c *Case) inputs() []string {
	paths := slices.Concat([]string{c.doc.path}, c.job.Libraries, c.eachImage)
	for _, img := range c.job.Images {
		paths = append(paths, img.Path)
	}
	for _, b := range c.job.Buffers {
		if b.File != "" {
			paths = append(paths, b.File)
		}
	}
	return paths
}
