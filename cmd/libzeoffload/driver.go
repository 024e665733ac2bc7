package main

import _ "github.com/zeoffload/zeoffload/internal/backend/cpu" // which exports the look-up that libze_cpu.so calls
