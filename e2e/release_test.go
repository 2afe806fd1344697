package e2e

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

var dist = flag.String("dist", "", "the folder of release archives for TestReleaseInstalls")

func TestReleaseInstalls(t *testing.T) {
	if *dist == "" {
		t.Skip("run by scripts/release")
	}
	starts := func(t *testing.T, b *bed, bin string) {
		b.Must(os.Remove(b.Root + "/bin/ca"))
		b.Must(os.Rename(bin, b.Root+"/bin/ca"))
		b.CA("alpha")
		equal(t, "reply", b.Ask("alpha", "hello"), "echo: hello\n")
	}
	t.Run("archive", func(t *testing.T) {
		each(t, func(t *testing.T, b *bed) {
			all, _ := filepath.Glob(*dist + "/*.tar.gz")
			equal(t, "archives", len(all), 4)
			for _, path := range all {
				contains(t, b.Read(*dist+"/checksums.txt"), fmt.Sprintf("%x  %s", sha256.Sum256([]byte(b.Read(path))), filepath.Base(path)))
			}
			own, _ := filepath.Glob(fmt.Sprintf("%s/*_%s_%s.tar.gz", *dist, runtime.GOOS, runtime.GOARCH))
			b.Expect(b.Run("tar", "-xvzf", own[0]), 0, "man/ca.1", "completions/ca.bash", "completions/_ca", "completions/ca.fish", "README.md")
			starts(t, b, b.Root+"/ca")
		})
	})
	t.Run("go-install", func(t *testing.T) {
		each(t, func(t *testing.T, b *bed) {
			install := exec.Command("sh", "-c", `git clone -q "file://$0" "$1/clone" && cd "$1/clone" && GOBIN="$1" go install ./cmd/ca && rm -rf "$1/clone"`, tools.Source, b.Root)
			if out, err := install.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			starts(t, b, b.Root+"/ca")
		})
	})
}
