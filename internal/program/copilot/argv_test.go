package copilot

import (
	"slices"
	"strings"
	"testing"
)

const (
	idA = "aaaaaaaa-0000-4000-8000-000000000000"
	idB = "bbbbbbbb-0000-4000-8000-000000000000"
)

func TestParseArgv(t *testing.T) {
	for argv, want := range map[string]string{
		"/x/copilot --session-id=" + idA:                        "interactive " + idA,
		"node /usr/bin/copilot --yolo --session-id " + idA:      "interactive " + idA,
		"node --no-warnings /x/@github/copilot/npm-loader.js":   "interactive ",
		"copilot --resume " + strings.ToUpper(idA):              "interactive " + idA,
		"copilot --resume aaaa":                                 "interactive ",
		"copilot -i --session-id=" + idA:                        "interactive ",
		"my-launcher --model m":                                 "interactive ",
		"copilot -p hello --session-id " + idA:                  "batch " + idA,
		"copilot --headless --stdio":                            "batch ",
		"/sdk/copilot-runtime":                                  "batch ",
		"copilot mcp list":                                      "batch ",
		"vim copilot":                                           "",
		"tmux new-session copilot --session-id=" + idA:          "",
		"bash -c copilot":                                       "",
		"node /app/index.js":                                    "",
		"copilot-language-server --stdio":                       "",
		"tail -f /home/me/.copilot/logs/process-1-2.log --yolo": "",
	} {
		got := ""
		if c, ok := ParseArgv(strings.Fields(argv), "my-launcher"); ok && c.Interactive() {
			got = "interactive " + c.Session()
		} else if ok {
			got = "batch " + c.Session()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", argv, got, want)
		}
	}
}

func TestStartArgs(t *testing.T) {
	for extra, want := range map[string]string{
		"":                                    "--log-level=info",
		"--log-level none --model m":          "--log-level=info --model m",
		"--log-level=debug":                   "--log-level=debug",
		"--name x -r --yolo -C /old -i hello": "--log-level=info --yolo",
	} {
		if got := strings.Join(StartArgs(idA, "/ws", strings.Fields(extra), ""), " "); got != "--session-id="+idA+" -C /ws "+want {
			t.Errorf("%q: got %q, want it to end in %q", extra, got, want)
		}
	}
}

func TestFlagsPlus(t *testing.T) {
	config, own := ParseFlags(strings.Fields("--model a --allow-all --add-dir /x")), ParseFlags(strings.Fields("--yolo --model=b --add-dir /y"))
	if got, want := strings.Join(config.Plus(own).Args(), " "), "--allow-all --add-dir /x --model=b --add-dir /y"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzArgv(f *testing.F) {
	f.Add("node\x00/bin/copilot\x00--session-id=" + idA + "\x00-i\x00-p")
	f.Add("copilot\x00\x00--resume")
	f.Fuzz(func(t *testing.T, text string) {
		c, ok := ParseArgv(strings.Split(text, "\x00"))
		if !ok {
			return
		}
		if !slices.Equal(c.Flags().Args(), c.Args) {
			t.Fatalf("%q came back as %q", c.Args, c.Flags().Args())
		}
		if got := (Command{Args: StartArgs(idB, "/ws", c.Args, "")}).Session(); got != idB {
			t.Fatalf("with the flags %q a start is on session %q", c.Args, got)
		}
	})
}
