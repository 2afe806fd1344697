// Package contract holds ca to what it has released. Each file in testdata/v1
// lists, a line each, what the first release had; a later ca may only add.
//
// The lists must not be edited by hand. To list a new release, run these tests
// on it with -record.
package contract

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"ca/e2e/internal/testbed"
)

var (
	record = flag.String("record", "", "write the lists into this folder under testdata, and check nothing")

	tools testbed.Tools
)

func TestMain(m *testing.M) {
	os.Exit(testbed.WithTools(func(built testbed.Tools) int {
		tools = built
		return m.Run()
	}))
}

// keeps fails for each released line of a list that is not among today's.
func keeps(t *testing.T, list string, today []string) {
	t.Helper()
	today = slices.Compact(slices.Sorted(slices.Values(today)))
	if *record != "" {
		if err := os.WriteFile("testdata/"+*record+"/"+list, []byte(strings.Join(today, "\n")+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		return
	}
	released, err := os.ReadFile("testdata/v1/" + list)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(released)) {
		if line = strings.TrimSpace(line); !slices.Contains(today, line) {
			t.Errorf("released, and now gone or changed: %s", line)
		}
	}
}
