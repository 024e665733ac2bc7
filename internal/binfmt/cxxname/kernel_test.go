package cxxname_test

import (
	"strings"
	"testing"

	"github.com/zeoffload/zeoffload/internal/binfmt/cxxname"
)

// The C++ forms are those of binutils' c++filt.
func TestAKernelIsNamedAsInItsSource(t *testing.T) {
	for name, want := range map[string]string{
		"scale":               "scale",
		"_Z5scalePfi":         "scale(float*, int)",
		"_ZTS5Scale":          "Scale",
		"_ZTSN4blas4AxpyIfEE": "blas::Axpy<float>",
		"_ZTSZ4mainEUlvE_":    "main::{lambda()#1}",
		"_ZTSN4sycl3_V16detail19__pf_kernel_wrapperI5ScaleEE":                                           "Scale",
		"_ZTSN4sycl3_V16detail18RoundedRangeKernelINS0_4itemILi1ELb1EEELi1EZ4mainEUlNS0_2idILi1EEEE_EE": "main::{lambda(sycl::id<1>)#1}",
		"_ZTSN4sycl3_V16detail4FillI250" + strings.Repeat("x", 250) + "EE":                              "sycl::detail::Fill",
		"_ZTS9Cut":                             "_ZTS9Cut",
		"__omp_offloading_802_5f1__Z4stepi_l7": "target region in step(int) at line 7",
	} {
		if got := cxxname.Kernel(name); got != want {
			t.Errorf("%s is %q; want %q", name, got, want)
		}
	}
}
