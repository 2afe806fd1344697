package contract

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// checkedCgo are the modules whose C code may be in a Mac build, each at a version
// that is known to be sound. go-m1cpu v0.1.6 crashes at the start on an M5.
var checkedCgo = map[string]string{
	"github.com/shirou/gopsutil/v3": "v3.24.5",
	"github.com/shoenig/go-m1cpu":   "v0.2.4",
}

// `go install` on a Mac has cgo on, and so links code that no cross-build does.
func TestMacBuildWithCgoHasOnlyCheckedCode(t *testing.T) {
	t.Parallel()
	for _, arch := range []string{"arm64", "amd64"} {
		list := exec.Command("go", "list", "-deps", "-f", "{{if and .CgoFiles .Module}}{{.Module.Path}} {{.Module.Version}}{{end}}", "ca/cmd/ca")
		list.Env, list.Stderr = append(os.Environ(), "GOOS=darwin", "GOARCH="+arch, "CGO_ENABLED=1"), os.Stderr
		out, err := list.Output()
		if err != nil || len(out) == 0 {
			t.Fatalf("%s: got %q, %v", arch, out, err)
		}
		for line := range strings.Lines(string(out)) {
			if module, version, _ := strings.Cut(strings.TrimSpace(line), " "); checkedCgo[module] != version {
				t.Errorf("on darwin/%s, ca links the C code of %s %s; read what it runs at the start, and list it in checkedCgo", arch, module, version)
			}
		}
	}
}
