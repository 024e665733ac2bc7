// Package conformance holds the one suite of tests that every back end must pass.
//
// The tests call the driver's C functions, as a Level Zero program does, and expect what the
// specification says. A last test fails if any entry point was left without a call.
// To run them on a new back end, add a row to targets in suite_test.go.
package conformance
