// Package tools implements the three programs that clang runs after compiling OpenMP offload code, so that a
// user needs no part of LLVM but clang:
//
//	llvm-offload-binary    Package       embeds a file's device code in its host object
//	spirv-link             LinkDevice    links device code into one image
//	clang-linker-wrapper   LinkProgram   links a host program together with its image
package tools

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/zeoffload/zeoffload/internal/spirv"
)

// Package implements llvm-offload-binary, which clang calls like this to wrap device code for a host object:
//
//	-o OUTPUT --image=file=FILE,triple=spirv64-intel,arch=generic,kind=openmp
func Package(args []string) error {
	var output string
	var packed []byte
	for i := 0; i < len(args); i++ {
		if args[i] == "-o" && i+1 < len(args) {
			i++
			output = args[i]
			continue
		}
		file, triple, arch, ok := readImageOption(args[i])
		if !ok {
			return delegate("llvm-offload-binary", "code for another device", args)
		}
		code, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		if !spirv.Is(code) && filepath.Ext(file) != ".s" { // with -S the code is text; a later link refuses it
			return fmt.Errorf("the device code in %s is not SPIR-V; compile without -foffload-lto", file)
		}
		packed = append(packed, offloadBinary(code, triple, arch)...)
	}
	if output == "" {
		return errors.New("expected -o FILE")
	}
	return renameio.WriteFile(output, packed, 0o666)
}

// readImageOption parses an --image option. It reports false unless the image is OpenMP code for spirv64. The
// file's name may contain commas.
func readImageOption(option string) (file, triple, arch string, ok bool) {
	rest, isImage := strings.CutPrefix(option, "--image=file=")
	rest, isOpenMP := strings.CutSuffix(rest, ",kind=openmp")
	at := strings.LastIndex(rest, ",triple=spirv64")
	if !isImage || !isOpenMP || at < 0 {
		return "", "", "", false
	}
	triple, arch, _ = strings.Cut(rest[at+len(",triple="):], ",arch=")
	return rest[:at], triple, arch, !strings.HasPrefix(triple, "spirv64-amd")
}

// codeOffset is where offloadBinary puts the code: after the header, the entry, and the table of two strings.
const codeOffset = 32 + 40 + 2*16

// offloadBinary wraps OpenMP code in version 1 of LLVM's OffloadBinary container, which the tools of both clang
// 22 and clang 23 read.
func offloadBinary(code []byte, triple, arch string) []byte {
	const version, entryOffset, entrySize, kindObject, kindOpenMP = 1, 32, 40, 1, 1
	body := append([]byte{}, code...)
	var table []uint64
	for _, text := range []string{"triple", triple, "arch", arch} {
		table = append(table, uint64(codeOffset+len(body)))
		body = append(append(body, text...), 0)
	}
	body = append(body, make([]byte, -len(body)&7)...)
	words := append([]uint64{
		0xad10ff10 | version<<32, uint64(codeOffset + len(body)), entryOffset, entrySize,
		kindObject | kindOpenMP<<16, entryOffset + entrySize, uint64(len(table) / 2), codeOffset, uint64(len(code)),
	}, table...)
	head, _ := binary.Append(nil, binary.LittleEndian, words) // it can't fail on a slice of uint64
	return append(head, body...)
}
