package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"ca/e2e/internal/testbed"
)

// inTurn takes each measure once a round, and returns each one's median.
func inTurn(rounds int, measures ...func() time.Duration) []time.Duration {
	samples := make([][]time.Duration, len(measures))
	// The first round only warms caches.
	for range rounds + 1 {
		for i, measure := range measures {
			samples[i] = append(samples[i], measure())
		}
	}
	medians := make([]time.Duration, len(measures))
	for i, s := range samples {
		medians[i] = slices.Sorted(slices.Values(s[1:]))[rounds/2]
	}
	return medians
}

func timed(work func()) func() time.Duration {
	return func() time.Duration {
		began := time.Now()
		work()
		return time.Since(began)
	}
}

// commands times commands that run one after another, and must succeed.
func commands(b *testbed.Bed, argvs ...[]string) func() time.Duration {
	return timed(func() {
		for _, argv := range argvs {
			if out, err := b.Command(context.Background(), argv[0], argv[1:]...).Output(); err != nil {
				b.T.Fatalf("%q: %v\n%s", argv, err, out)
			}
		}
	})
}

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }

func against(a, b time.Duration) string {
	return fmt.Sprintf("%.1f ms against %.1f ms", a.Seconds()*1000, b.Seconds()*1000)
}

// peakMode runs a command from a fresh process, since a child's peak memory
// starts at its parent's.
const peakMode = "--peak"

func printPeak(argv []string) {
	cmd := exec.Command(argv[0], argv[1:]...)
	if cmd.Stderr = os.Stderr; cmd.Run() != nil {
		os.Exit(1)
	}
	peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "darwin" {
		peak >>= 10
	}
	fmt.Println(peak)
}

func peakMB(b *testbed.Bed, argv ...string) float64 {
	self, err := os.Executable()
	b.Must(err)
	kilobytes, err := strconv.ParseFloat(strings.TrimSpace(b.Expect(b.Run(self, append([]string{peakMode}, argv...)...), 0).Out), 64)
	b.Must(err)
	return kilobytes / 1024
}
