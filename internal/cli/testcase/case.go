// Package testcase handles the TOML files of `zeoffload test`, which let a user test a
// kernel without writing a host program. It reads a file into jobs, judges their results
// against the file's expectations, and can record results in the file. This is a whole case:
//
//	version = 1
//	images = ["kernels.spv"]
//	buffers = { out = "i32[2]" }
//	launch = [{ kernel = "answer", groups = 2, args = ["out"] }]
//	expect = [{ buffer = "out", values = [42, 42] }]
//
// docs/testing.md describes the format.
package testcase

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/zeoffload/zeoffload/internal/cli/job"
	"github.com/zeoffload/zeoffload/internal/cli/values"
	"github.com/zeoffload/zeoffload/internal/support/infile"
)

const (
	version     = 1
	maxFileSize = 1 << 20 // larger data belongs in binary files
)

// Case is one file.
type Case struct {
	// Timeout is nil if the case sets none.
	Timeout *time.Duration
	// CompileFlags are for the source files among its images and libraries. Paths in them are relative to Folder.
	CompileFlags []string

	doc       *document
	job       job.Job
	eachImage []string       // the case is run once with each of these
	buffers   map[string]int // for each named buffer, its index in the job's Buffers
	types     values.Types
	expects   []expect

	output, error *node // nil if absent
	anyOrder      bool  // the output's lines may come in any order
}

// expect is what a buffer or a global should hold.
type expect struct {
	at        *node // its table in the file
	slot      slot
	want      values.Array // it has no Data if the values are in a file, or are not recorded yet
	file      values.File
	tolerance values.Tolerance
}

// slot identifies a job.Value: a buffer or a watched global, by its index in the job.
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

// Jobs returns the case's job. With each_image, it returns a job for each of those
// images, which comes last in that job's list of images.
func (c *Case) Jobs() []job.Job {
	jobs := slices.Repeat([]job.Job{c.job}, max(len(c.eachImage), 1))
	for i, path := range c.eachImage {
		jobs[i].Images = append(slices.Clip(c.job.Images), job.Image{Path: path, Index: job.Any})
	}
	return jobs
}

// Folder returns the case's folder, as it starts the paths in its jobs. It may be "".
func (c *Case) Folder() string {
	folder, _ := filepath.Split(c.doc.path)
	return folder
}

// inputs lists the files that go into the case's jobs.
func (c *Case) inputs() []string {
	return slices.Concat([]string{c.doc.path}, c.eachImage, c.job.Inputs())
}
