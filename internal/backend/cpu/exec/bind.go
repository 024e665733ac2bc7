package exec

/*
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>

static char *zecpu_base(void *library) {
  struct link_map *map;
  return dlinfo(library, RTLD_DI_LINKMAP, &map) ? NULL : (char *)map->l_addr;
}
*/
import "C"

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/zeoffload/zeoffload/internal/binfmt/elffile"
)

// Base returns the address at which the binary is loaded.
func (l *Library) Base() unsafe.Pointer { return unsafe.Pointer(C.zecpu_base(l.handle)) }

// Bind resolves the loaded binary's undefined weak symbols, which the dynamic loader has left null. It is
// separate from Load so that two binaries can refer to each other. address returns nil for a symbol that it
// doesn't know.
func (l *Library) Bind(data []byte, address func(symbol string) unsafe.Pointer) error {
	f, err := elffile.Open(data)
	if err != nil {
		return err
	}
	var raw []byte
	for _, table := range f.Sections {
		if table.Type != elf.SHT_RELA { //nolint:misspell // it is ELF's name
			continue
		}
		contents, err := f.Contents(table)
		if err != nil {
			return err
		}
		raw = append(raw, contents...)
	}
	if len(raw) == 0 {
		return nil
	}
	symbols, err := f.DynamicSymbols()
	if err != nil {
		return err
	}
	relocations := make([]elf.Rela64, len(raw)/binary.Size(elf.Rela64{}))
	if _, err := binary.Decode(raw, f.ByteOrder, relocations); err != nil {
		return err
	}
	base := l.Base()
	if base == nil {
		return errors.New("dlinfo failed")
	}
	if err := protectRelocated(f, base, unix.PROT_READ|unix.PROT_WRITE); err != nil {
		return err
	}
	// Every kind of relocation that an undefined symbol can have here computes the symbol's address plus the
	// addend.
	for _, r := range relocations {
		if i := int(elf.R_SYM64(r.Info)) - 1; i >= 0 && i < len(symbols) && symbols[i].Section == elf.SHN_UNDEF {
			if to := address(symbols[i].Name); to != nil {
				slot := unsafe.Slice((*byte)(unsafe.Add(base, r.Off)), 8)
				binary.NativeEndian.PutUint64(slot, uint64(uintptr(to))+uint64(r.Addend))
			}
		}
	}
	return protectRelocated(f, base, unix.PROT_READ)
}

// protectRelocated sets the protection of the RELRO pages, which the dynamic loader makes read-only after
// relocating them.
func protectRelocated(f *elffile.File, base unsafe.Pointer, protection int) error {
	mask := ^uint64(os.Getpagesize() - 1)
	for _, p := range f.Progs {
		if start, end := p.Vaddr&mask, (p.Vaddr+p.Memsz)&mask; p.Type == elf.PT_GNU_RELRO && start < end {
			return unix.Mprotect(unsafe.Slice((*byte)(unsafe.Add(base, start)), end-start), protection)
		}
	}
	return nil
}
