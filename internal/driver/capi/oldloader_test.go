package capi

import (
	"fmt"
	"strings"
	"testing"
)

// DPC++ 2025.3 crashes under loaders 1.8, 1.9 and 1.16, and runs under 1.18, 1.21 and 1.33.
func TestOnlySYCLIsRefusedUnderAnOldLoader(t *testing.T) {
	const line = "7f00-7f01 r-xp 00000000 fe:00 12    %s\n"
	adapter := fmt.Sprintf(line, "/opt/lib/libur_adapter_level_zero_v2.so.0.12.0")
	for version, tooOld := range map[string]bool{"1.8.0": true, "1.16.0": true, "1.18.5": false, "1.33.1": false} {
		path := "/my libs/libze_loader.so." + version
		loader := fmt.Sprintf(line, path)
		if err := checkMappedLoader(adapter + loader); tooOld != strings.Contains(fmt.Sprint(err), "loader "+path+" is too old") {
			t.Errorf("with SYCL under %s: %v", version, err)
		}
		if err := checkMappedLoader(loader); err != nil {
			t.Errorf("with no SYCL: %v", err)
		}
	}
}
