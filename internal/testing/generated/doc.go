// Package generated is the output of zeoffload gen for sources with every shape of type that it can express.
// Its tests run that Go. A script in internal/toolchain checks that both releases of clang still write it.
package generated

//go:generate go tool zeoffload gen testdata/shapes.cl testdata/classes.cpp
