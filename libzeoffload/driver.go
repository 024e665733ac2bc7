package libzeoffload

import _ "github.com/zeoffload/zeoffload/internal/driver/capi" // which exports the look-up that libze_cpu.so calls
